"""The swarm and the genetic algorithm beside COPASI's, and how often fits reach known optima."""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np

import ratecraft as rc
from measure import duration, header, row
from problems import chosen

PINENE = Path(__file__).parents[2] / "examples/pinene/run.yaml"
BOEHM = chosen(["Boehm"])["Boehm"]
COPASI_METHODS = {
    "pso": ("Particle Swarm", {"Iteration Limit": 200, "Swarm Size": 50, "Std. Deviation": 1e-30}),
    "ga": ("Genetic Algorithm", {"Number of Generations": 200, "Population Size": 50}),
}


def fit(source, seed, workers=None, **options):
    """The fit's summary, and the time of the whole run: reading, search, plots and files."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        overrides = {"steps": [{"fit": options}]}
        result = rc.run(source, folder, seed=seed, workers=workers, overrides=overrides)
        return result.summary["fit"], time.perf_counter() - started


def copasi_seconds_per_evaluation(optimizer):
    import basico
    import basico.petab

    logging.disable(logging.CRITICAL)
    method, settings = COPASI_METHODS[optimizer]
    with tempfile.TemporaryDirectory() as folder:
        basico.petab.load_petab(str(BOEHM), folder)
        basico.set_task_settings(
            basico.T.PARAMETER_ESTIMATION,
            {"method": {"name": method, "Seed": 1} | settings}
            | {"problem": {"Randomize Start Values": True, "Calculate Statistics": False}},
        )
        started = time.perf_counter()
        basico.run_parameter_estimation()
        elapsed = time.perf_counter() - started
        return elapsed / basico.get_fit_statistic()["f_evals"]


def main():
    header("Boehm: time for one evaluation on one core", "method", "COPASI", "Ratecraft", "ratio")
    fit(BOEHM, 0, optimizer="pso", max_evaluations=1000)  # compiles
    for optimizer in COPASI_METHODS:
        theirs = copasi_seconds_per_evaluation(optimizer)
        summary, seconds = fit(BOEHM, 1, workers=1, optimizer=optimizer, refine=False)
        ours = seconds / summary["evaluations"]
        row(f"`{optimizer}`", duration(theirs), duration(ours), f"{theirs / ours:.1f}x")

    header("Fits with ten seeds, on two cores", "fit", "optimum", "reached", "median time")
    for label, source, optimum, options in (
        *((f"α-pinene, `{o}`", PINENE, 19.872, {"optimizer": o}) for o in ("ga", "pso", "sa")),
        ("Boehm, default settings", BOEHM, 138.222, {}),
    ):
        runs = [fit(source, seed, **options) for seed in range(1, 11)]
        reached = sum(abs(summary["objective"] - optimum) < 1e-3 for summary, _ in runs)
        row(label, optimum, f"{reached} of 10", duration(np.median([time for _, time in runs])))
