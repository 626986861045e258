"""Sites of perturbation in two published pathways, from samples that libRoadRunner simulates.

A word is a scenario, or SCENARIO:SEED for other samples. `calibration` repeats a small one.
Two scenarios run at once, so on two cores each has only one.
"""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import ratecraft as rc
from measure import duration, header, row
from pathways import EXAMPLE, LACTIS, LACTIS_FLUXES, YEAST, YEAST_FLUXES, measure, peer, sheet
from ratecraft import registry
from ratecraft.formats import ModelWriter

SCENARIOS = {
    "yeast-a": {"PFK_Vmax_4": 0.5},
    "yeast-b": {"HXT_Vmax_1": 1.5},
    "yeast-c": {"ALD_Vmax_5": 2, "PDC_Vmax_12": 0.5},
    "yeast-d": {"HK_Vmax_2": 2, "PYK_Vmax_11": 0.5, "ADH_Vmax_13": 2},
    "yeast-e": {"PGI_Vmax_3": 0.3, "ENO_Vmax_10": 2, "G3PDH_Vmax_16": 0.5},
    "yeast-nothing": {},
    "lactis-ldh": {"R2_V_2": 0},
    "lactis-nox": {"R13_V_13": 40},
    "lactis-nothing": {},
}
REPEATS = 20


def analysed(model, normal, changed, seed, **sampling):
    configuration = {"model": model, "data": sheet(normal=normal, changed=changed), "seed": seed}
    configuration["steps"] = [{"perturbation": {"sample": sampling}}]
    with tempfile.TemporaryDirectory() as folder:
        result = rc.run(configuration, Path(folder) / "run")
    return result.summary["perturbation"], result.summary["perturbation"]["conditions"]["changed"]


def scenario(word):
    name, _, seed = word.partition(":")
    path, fluxes = (YEAST, YEAST_FLUXES) if name.startswith("yeast") else (LACTIS, LACTIS_FLUXES)
    runner, rng = peer(path), np.random.default_rng([int(seed or 0), *name.encode()])
    samples = [measure(runner, fluxes, folds, rng) for folds in ({}, SCENARIOS[name])]
    started, used = time.perf_counter(), time.process_time()
    summary, found = analysed(path, *samples, int(seed or 0))
    seconds, used = time.perf_counter() - started, time.process_time() - used
    truth = {key.split("_")[0]: fold for key, fold in SCENARIOS[name].items()}
    changes = [
        "{} ×{:g}: rank {}, ×{fold:.3g} ({lower:.3g} to {upper:.3g})".format(
            enzyme, fold, 1 + list(found["enzymes"]).index(enzyme), **found["enzymes"][enzyme]
        )
        for enzyme, fold in truth.items()
    ]
    return (
        *(word, "; ".join(changes) or "none", ", ".join(found["sites"]) or "none"),
        ", ".join(one for one, own in found["enzymes"].items() if own["verdict"] == "undetermined"),
        *(summary["converged"], f"{summary['evaluations']:,}", duration(seconds), duration(used)),
    )


def calibration():
    """The example's reductase is halved, and its other five enzymes are left as they are."""
    model = rc.load_model(EXAMPLE / "pathway.kin")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pathway.xml"
        path.write_text(registry.create(ModelWriter, "sbml").write(model))
        runner = peer(path)
    covered, found_site, false_sites = [], 0, 0
    for seed in range(REPEATS):
        rng = np.random.default_rng(seed)
        samples = [
            measure(runner, ("uptake", "export"), folds, rng, spread=0.2)
            for folds in ({}, {"V_reductase": 0.5})
        ]
        _, found = analysed(model, *samples, seed, ess=100, r_hat=1.1)
        for enzyme, own in found["enzymes"].items():
            covered.append(own["lower"] <= (0.5 if enzyme == "reductase" else 1) <= own["upper"])
        found_site += "reductase" in found["sites"]
        false_sites += len(set(found["sites"]) - {"reductase"})
    header("Calibration", "data sets", "site found", "false sites", "95 % intervals that cover")
    row(REPEATS, found_site, false_sites, f"{sum(covered)} of {len(covered)}")


def main(words=()):
    if chosen := [word for word in words or SCENARIOS if word != "calibration"]:
        header(
            "Sites of perturbation",
            *("scenario", "changed", "called", "undetermined"),
            *("converged", "evaluations", "time", "CPU time"),
        )
    with ProcessPoolExecutor(2) as pool:
        for cells in pool.map(scenario, chosen):
            row(*cells)
    if "calibration" in words:
        calibration()
