"""Simulation-based calibration of the default sampler on A -> B -> 0, with only B measured.

Truths come from the prior and data from the closed form, so a right posterior ranks each truth
uniformly. With A's start unknown too, the two rates can trade places: there are often two modes.
"""

import tempfile
from pathlib import Path

import numpy as np

from ratecraft.assembly import Assembly
from ratecraft.configuration import load_configuration
from ratecraft.step import Context

TIMES = np.array([0.5, 1, 2, 3, 5, 8])
PARAMETERS = {
    "k1": {"bounds": [1e-3, 1e3], "prior": {"log-normal": [0, 0.7]}},
    "k2": {"bounds": [0.1, 2]},
    "A": {"bounds": [2, 10], "scale": "linear"},
    "sigma_B": {"bounds": [0.05, 0.5]},
}


def ranks(seed):
    """The share of the draws below each true value, and whether the chains converged."""
    rng = np.random.default_rng(seed)
    k1, start = rng.lognormal(0, 0.7), rng.uniform(2, 10)
    k2, sigma = np.exp(rng.uniform(np.log([0.1, 0.05]), np.log([2, 0.5])))
    exact = start * k1 / (k2 - k1) * (np.exp(-k1 * TIMES) - np.exp(-k2 * TIMES))
    rows = "".join(f"{t},{b}\n" for t, b in zip(TIMES, rng.normal(exact, sigma), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        model, data = Path(folder, "chain.kin"), Path(folder, "chain.csv")
        model.write_text("A -> B : k1\nB -> 0 : k2\nB = 0\n")
        data.write_text("time,B\n" + rows)
        given = {"model": model, "data": data, "parameters": PARAMETERS, "seed": seed}
        context = Context(Assembly(load_configuration(given | {"workers": 1})), "sample", {})
        draws = context.sample(context.problem, context.estimates())
    columns = [draws.names.index(name) for name in PARAMETERS]
    return (draws.pooled[:, columns] < [k1, k2, start, sigma]).mean(axis=0), draws.converged
