"""Every step and command, on a small study and on one ten times its size."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import ratecraft as rc
from measure import duration, header, row
from ratecraft.run_folder import csv_text

COMMAND = Path(sys.executable).with_name("ratecraft")
SIZES = (3, 30)
GOAL = {"specification": "eventually[0, 3](X1 > 5)"}
AFTER_A_FIT = {
    "profile": {},
    "bootstrap": {},
    "predict": {"select": ["X1"]},
    "design": {"select": ["X1"]},
    "compare": {"rivals": {"fixed": {"parameters.k0": 1}}},
    "sample": {},
}
OF_THE_DATA = {"fit": {}, "ranges": {}, "structure": {}}
OF_THE_MODEL = {
    "control": {},
    "robustness": GOAL,
    "synthesis": GOAL,
    "sensitivity": {"output": "X1", "time": 2},
    "scan": {"output": "X1", "time": 2},
}
COMMANDS = {
    "check": "check chain.kin chain.csv",
    "simulate": "simulate chain.kin --end 10",
    "convert": "convert chain.kin chain.xml --force",
    "init": "init chain.kin chain.csv --force",
    "report": "report fitted",
    "schema": "schema",
    "plugins": "plugins",
}


def write_inputs(size):
    """A chain of `size` species measured at 20 times, and a network of five times as many genes."""
    rng = np.random.default_rng(size)
    lines = [" -> X0 : 1", f"X{size - 1} -> : k{size - 1}"]
    lines += [f"X{at} -> X{at + 1} : k{at}" for at in range(size - 1)]
    lines += [f"k{at} = {rate:.3f}" for at, rate in enumerate(rng.lognormal(0, 0.5, size))]
    lines += [f"X{at} = {10 - 7 * (at % 2)}" for at in range(size)]
    Path("chain.kin").write_text("\n".join(lines))
    course = rc.simulate(rc.load_model("chain.kin"), np.linspace(0.25, 5, 20))
    values = np.column_stack([course.times, rng.normal(course.values, 0.1)])
    Path("chain.csv").write_text(csv_text(["time", *course.names], values.tolist()))

    genes = [f"g{at}" for at in range(5 * size)]
    states = rng.integers(2, size=(100, len(genes)))
    first, second = rng.integers(len(genes), size=(2, len(genes)))
    later = states[:, first] & ~states[:, second]
    rows = [[t, f"s{n}", *both[n]] for n in range(100) for t, both in enumerate([states, later])]
    Path("genes.csv").write_text(csv_text(["time", "condition", *genes], rows))

    model = {"model": "chain.kin"}
    data = model | {"data": "chain.csv"}
    ranges = model | {"parameters": {f"k{at}": [0.1, 10] for at in range(size)}}
    studies = {name: data | {"steps": [{name: one}]} for name, one in OF_THE_DATA.items()}
    studies |= {name: data | {"steps": ["fit", {name: one}]} for name, one in AFTER_A_FIT.items()}
    studies |= {name: ranges | {"steps": [{name: one}]} for name, one in OF_THE_MODEL.items()}
    studies["discretise"] = model | {"steps": [{"discretise": {"end": 5}}]}
    studies["infer-network"] = {"data": "genes.csv", "steps": ["infer-network"]}
    studies["dynamics"] = {"data": "genes.csv", "steps": ["infer-network", "dynamics"]}
    return studies


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def command(line):
    return seconds(subprocess.run, [COMMAND, *line.split()], check=True, capture_output=True)


def measure(size, words):
    """By name: the seconds from the command line, and from Python with everything imported."""
    times = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        studies = write_inputs(size)
        rc.run(studies["fit"], "fitted")
        for name, study in studies.items():
            if words and name not in words:
                continue
            Path("study.json").write_text(json.dumps(study))
            for copy in ("command", "python") * (name in AFTER_A_FIT):
                shutil.copytree("fitted", f"{copy}-{name}")
            cold = command(f"run study.json -o command-{name} --resume")
            times[name] = cold, seconds(rc.run, study, f"python-{name}", resume=True)
            print(size, name, times[name], file=sys.stderr)
        for name, line in COMMANDS.items():
            if not words or name in words:
                times[f"ratecraft {name}"] = (command(line),)
    return times


def main(words=()):
    small, large = (measure(size, words) for size in SIZES)
    header(
        "Every step and command",
        *("what", "small, command line", "small, Python", "large, command line", "large, Python"),
    )
    for name in small:
        cells = ([*map(duration, times[name]), ""][:2] for times in (small, large))
        row(f"`{name}`", *(cell for pair in cells for cell in pair))
