"""What a user waits for before anything is solved, and the memory of a very large batch."""

import subprocess
import sys
import tempfile
from pathlib import Path

import ratecraft as rc
from measure import duration, fastest, header, in_new_process, row
from simulation import path_of

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("ratecraft")

LOAD = """
import sys, time
import ratecraft as rc
for path in sys.argv[1:]:
    started = time.perf_counter()
    rc.simulate(rc.load_model(path), [0, 1e-3])
print(time.perf_counter() - started)
"""
MEMORY = """
import resource, sys
import numpy as np
import ratecraft as rc
sets = {"n": np.random.default_rng(0).uniform(1.5, 2.5, 1_000_000)}
out = rc.simulate(rc.load_model(sys.argv[1]), np.linspace(0, 20, 11), sets)
assert not out.failed.any()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - out.values.nbytes)
"""


def main(numbers=(64, 613, 70, 19, 205)):
    header(
        "Loading and compiling a model, up to a first simulation",
        *("model", "species", "after another model", "new process, empty cache", "new process"),
    )
    for number in numbers:
        path = path_of(int(number))
        with tempfile.TemporaryDirectory() as cache:
            later = min(in_new_process(LOAD, path_of(3), path) for _ in range(3))
            times = [in_new_process(LOAD, path, cache=cache) for _ in range(2)]
        row(f"BIOMD{number}", len(rc.load_model(path).species), *map(duration, [later, *times]))

    header("Commands and memory", "what", "measured")
    with tempfile.TemporaryDirectory() as folder:
        for label, arguments in (
            ("`ratecraft --help`", ["--help"]),
            ("The α-pinene example, with its plots", ["run", ROOT / "examples/pinene/run.yaml"]),
        ):
            row(label, duration(fastest(lambda a=arguments: _run(a, folder))))
    peak = in_new_process(MEMORY, path_of(12))
    row("Peak memory of a million sets of BIOMD12, beyond the output", f"{peak / 1e6:.0f} MB")


def _run(arguments, folder):
    subprocess.run([COMMAND, *arguments], cwd=folder, check=True, capture_output=True)
