"""How often 95 % intervals hold the truth, over synthetic data sets. A word sets their number."""

import tempfile
from pathlib import Path

import numpy as np

import ratecraft as rc
from measure import header, row
from ratecraft.dataset import Dataset
from ratecraft_identifiability.asymptotic import Asymptotic
from ratecraft_identifiability.curvature import Curvature
from ratecraft_identifiability.profiler import Profiler

MODEL = "S -> P : V*S/(K + S)\nP -> : k\nP = 0"
TRUTH = {"V": 3.0, "K": 4.0, "k": 0.25, "S": 10.0}
TIMES = np.arange(1.0, 11)
NOISE = 0.3
CASES = {
    "known": {"objective": "gaussian", "sd": NOISE},
    "estimated": {"objective": "gaussian", "sd": np.nan},
    "least-squares": {"objective": "least-squares", "sd": np.nan},
}


def covered(model, values, objective, sd):
    """By parameter, whether the profile interval holds the truth, and whether the asymptotic."""
    data = Dataset(
        observables=[{"name": name, "formula": name} for name in "SP"],
        measurements={
            "observable": np.repeat([0, 1], len(TIMES)),
            "time": np.tile(TIMES, 2),
            "value": values,
            "sd": np.full(len(values), sd),
        },
    )
    bounds = {name: [1e-2, 1e3] for name in TRUTH}
    problem = rc.load_problem(
        {"model": model, "data": data, "parameters": bounds, "objective": objective, "workers": 1}
    )
    profiler = Profiler(problem, list(TRUTH))
    sides = profiler.run(np.ones(len(problem.parameters)))  # it descends to the optimum first
    asymptotic = Asymptotic(Curvature(problem, profiler.optimum), profiler.evidence, 0.95)
    columns = [problem.parameter_names.index(name) for name in TRUTH]
    ends = [
        np.reshape([side.end for side in sides], (-1, 2)).T,
        (asymptotic.lower[columns], asymptotic.upper[columns]),
    ]
    truth = np.array(list(TRUTH.values()))
    return [(lower <= truth) & (truth <= upper) for lower, upper in ends]


def main(words=()):
    count = next((int(word) for word in words if word.isdecimal()), 1000)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.kin")).write_text(MODEL)
        model = rc.load_model(path)
    exact = np.asarray(rc.simulate(model.with_values(TRUTH), TIMES, select=["S", "P"], rtol=1e-10))
    header(f"Coverage over {count:,} data sets, in %", "noise", "interval", *TRUTH)
    for name in [word for word in words if word in CASES] or CASES:
        noise = np.random.default_rng(0).normal(0, NOISE, (count, exact.size))
        hits = [covered(model, values, **CASES[name]) for values in exact.T.ravel() + noise]
        for kind, shares in zip(("profile", "asymptotic"), np.mean(hits, axis=0), strict=True):
            row(name, kind, *(f"{100 * share:.1f}" for share in shares))
