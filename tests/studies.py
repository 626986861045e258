"""Small studies on disk, for the tests of the configuration, the runner and the command line."""

import contextlib
import math
from pathlib import Path
from types import ModuleType

from ratecraft import registry
from ratecraft.hooks import hookimpl

EXAMPLES = Path(__file__).parent.parent / "examples"
DECAY = "A -> B : k"
TIMES = (0, 1, 2, 4, 8)


def table(header, row, times=TIMES):
    lines = [header, *(",".join(map(str, (time, *row(time)))) for time in times)]
    return "\n".join(lines) + "\n"


def decay(time, start=10, rate=0.3):
    return start * math.exp(-rate * time)


DECAY_DATA = table("time,A", lambda t: [decay(t)])


def write_study(folder, settings="", model=DECAY, data=DECAY_DATA, suffix="kin"):
    """`settings` begin on line 3 of the configuration."""
    (folder / f"model.{suffix}").write_text(model)
    (folder / "data.csv").write_text(data)
    (folder / "run.yaml").write_text(f"model: model.{suffix}\ndata: data.csv\n{settings}\n")
    return folder / "run.yaml"


def at(problem, **values):
    """A parameter vector by name."""
    assert set(values) == set(problem.parameter_names)
    return [values[name] for name in problem.parameter_names]


@contextlib.contextmanager
def plugin(*components, **hooks):
    hooks["ratecraft_components"] = lambda: components
    supplier = ModuleType("trial")
    vars(supplier).update({name: hookimpl(hook) for name, hook in hooks.items()})
    registry.plugin_manager().register(supplier, "trial")
    try:
        yield
    finally:
        registry.plugin_manager().unregister(name="trial")
