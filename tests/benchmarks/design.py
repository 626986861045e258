"""A study of 100,000 repressilator simulations, end to end, beside the same loop in tellurium.

A word that is a number replaces the 100,000. Tellurium runs a fiftieth of the sets.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import ratecraft as rc
from measure import duration, header, row
from ratecraft.formats import ModelWriter
from ratecraft.search.box import Box

MODEL = Path(__file__).parents[2] / "examples/oscillator/repressilator.ode"
SPECIFICATION = "always[100, 160](eventually[0, 40](p1 > 20) and eventually[0, 40](p1 < 10))"
STUDY = {
    "model": str(MODEL),
    "parameters": {"alpha": [1, 1000], "beta": [0.05, 5], "leak": [0.001, 1], "n": [1, 3]},
    "objective": {"temporal-logic": {"specification": SPECIFICATION}},
}
TIMES = np.linspace(0, 200, 201)

RUN = """
import json, resource, sys
import ratecraft as rc
found = rc.run(json.loads(sys.argv[1]), sys.argv[2]).summary["robustness"]
print(found["fraction"], found["evaluations"], found["rtol"])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def ours(draws, workers):
    """A new process, with its report and plots."""
    given = STUDY | {"workers": workers, "steps": [{"robustness": {"draws": draws}}]}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, "-c", RUN, json.dumps(given), f"{folder}/run"]
        words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
        return time.perf_counter() - started, *map(float, words)


def holds(course):
    windows = sliding_window_view(course[100:], 41)
    return windows.max(axis=1).min() > 20 and windows.min(axis=1).max() < 10


def theirs(names, sets):
    """At tellurium's default tolerances, with neither its import nor its compilation counted."""
    import tellurium

    antimony = rc.registry.create(ModelWriter, "antimony").write(rc.load_model(MODEL))
    runner, courses, verdicts = tellurium.loada(antimony), [], []
    started = time.perf_counter()
    for values in sets.tolist():
        runner.reset()
        for name, value in zip(names, values, strict=True):
            runner[name] = value
        courses.append(np.array(runner.simulate(0, TIMES[-1], len(TIMES), ["p1"]))[:, 0])
        verdicts.append(holds(courses[-1]))
    return time.perf_counter() - started, np.array(courses), np.array(verdicts)


def main(words=()):
    draws = int(words[0]) if words else 100_000
    problem = rc.load_problem(STUDY)
    names, count = problem.parameter_names, draws // 50
    sets = Box(problem.parameters).natural(np.random.default_rng(0).random((count, len(names))))
    runs = {"one core": ours(draws, 1), "every core": ours(draws, None)}
    seconds, courses, verdicts = theirs(names, sets)
    seconds *= draws / count

    def solved(rtol):
        values = dict(zip(names, sets.T, strict=True))
        return rc.simulate(problem.study.model, TIMES, values, select=["p1"], rtol=rtol)["p1"]

    exact = solved(1e-11)

    def error(found):
        return f"{np.median(abs(found - exact).max(axis=1) / exact.max(axis=1)):.0e}"

    columns = ("simulations", "time", "ratio", "peak memory", "share", "median error")
    header(f"A study of {draws:,} repressilator designs", "tool", *columns)
    share = f"{verdicts.mean():.3f}"
    row("tellurium, scaled", f"{count:,}", duration(seconds), "", "", share, error(courses))
    for label, (own, fraction, evaluations, rtol, kilobytes) in runs.items():
        ratio, memory = f"{seconds / own:.1f}x", f"{kilobytes / 1e3:.0f} MB"
        cells = (duration(own), ratio, memory, f"{fraction:.3f}", error(solved(rtol)))
        row(f"Ratecraft, {label}", f"{evaluations:,.0f}", *cells)
    agreed = ((problem.objective(sets, rtol) <= 0) == verdicts).sum()
    print(f"\nThe verdicts agree on {agreed:,} of tellurium's {count:,} sets.")
