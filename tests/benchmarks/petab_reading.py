"""Prints the time to read each published problem in a new process: first, and when validated."""

import sys
import tempfile
from pathlib import Path

from measure import duration, header, in_new_process, row

sys.path.insert(0, str(Path(__file__).parents[1]))
from conformance.petab_suite import PROBLEMS, problems

READ = """
import pathlib, sys, time
started = time.perf_counter()
from ratecraft_petab.components import PetabSource
PetabSource().read(pathlib.Path(sys.argv[1]))
print(time.perf_counter() - started)
"""

if __name__ == "__main__":
    header("Reading PEtab, imports included", "problem", "first read", "later reads")
    for name, reference in problems().items():
        with tempfile.TemporaryDirectory() as cache:
            times = [in_new_process(READ, PROBLEMS / reference["file"], cache=cache) for _ in "12"]
        row(name, *map(duration, times))
