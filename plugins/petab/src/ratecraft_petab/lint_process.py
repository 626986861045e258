"""A script: runs the `petab` library's checks, and prints its complaints as a JSON list.

The argument is the format's version. The problem's YAML comes on standard input.
"""

import gc
import importlib.util
import json
import logging.handlers
import os
import sys

from ruamel.yaml import YAML


def main() -> None:
    gc.disable()
    # The package's own module only makes aliases, but imports all plotting and statistics for it.
    spec = importlib.util.find_spec("petab")
    if spec is not None:
        sys.modules["petab"] = importlib.util.module_from_spec(spec)
    library = importlib.import_module(f"petab.v{sys.argv[1]}")
    log = logging.handlers.BufferingHandler(sys.maxsize)
    log.setLevel(logging.ERROR)
    logging.getLogger().addHandler(log)
    try:
        problem = library.Problem.from_yaml(YAML(typ="safe").load(sys.stdin.buffer.read()))
        if sys.argv[1] == "1":
            complaints = ["it gives no cause"] if library.lint_problem(problem) else []
        else:
            serious = library.lint.ValidationIssueSeverity.ERROR
            complaints = [one.message for one in problem.validate() if one.level >= serious]
    except Exception as error:  # the library reports many faults of its input in this way
        complaints = [str(error) or repr(error)]
    if complaints:
        complaints = [record.getMessage() for record in log.buffer] + complaints
    print(json.dumps([" ".join(complaint.split()) for complaint in complaints]), flush=True)
    os._exit(0)  # unloading the library would take a noticeable time


if __name__ == "__main__":
    main()
