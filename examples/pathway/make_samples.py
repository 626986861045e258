"""Simulates samples.csv: the mutant has 40 % of the reductase, and the drug triples respiration."""

from pathlib import Path

import numpy as np

import ratecraft as rc

FOLDER, COUNT = Path(__file__).parent, 12
COLUMNS = ["Sugar", "Acid", "Alcohol", "NAD", "NADH", "uptake", "export"]
CONDITIONS = {"normal": {}, "mutant": {"V_reductase": 5.6}, "drug": {"V_respiration": 15}}

model, rng = rc.load_model(FOLDER / "pathway.kin"), np.random.default_rng(1)
lines = [",".join(["condition", *COLUMNS])]
for condition, changes in CONDITIONS.items():
    pool = rng.lognormal(0, 0.15, COUNT)
    exact = rc.steady_state(model, changes, {"NAD": 1.5 * pool, "NADH": 0.5 * pool}, COLUMNS)
    noisy = np.asarray(exact) * rng.normal(1, 0.05, exact.shape)
    lines += [",".join([condition, *(f"{value:.4g}" for value in row)]) for row in noisy]
(FOLDER / "samples.csv").write_text("\n".join(lines) + "\n")
