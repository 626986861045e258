"""Steady-state samples for tests and benchmarks, simulated by libRoadRunner."""

from pathlib import Path

import numpy as np
import roadrunner

from public_data import DATA
from ratecraft import registry
from ratecraft.formats import ModelSource
from ratecraft.sheet import Column, Sheet

EXAMPLE = Path(__file__).parents[1] / "examples" / "pathway"
YEAST, TEUSINK, LACTIS = (DATA / "biomodels" / f"BIOMD{n:010}.xml" for n in (172, 64, 17))
YEAST_FLUXES = ("HXT", "G3PDH", "Succinate_Branch", "PYK", "Glycogen_Branch", "Trehalose_Branch")
LACTIS_FLUXES = ("R1", "R2", "R5", "R7", "R10", "R11", "R13")


def text_model(text):
    return registry.create(ModelSource, "kin").parse(text)


def peer(path):
    """With local parameters made global, as REACTION_name."""
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    return roadrunner.RoadRunner(roadrunner.RoadRunner().getParamPromotedSBML(path.read_text()))


def measure(runner, fluxes, folds, rng, count=30, noise=0.05, spread=0.1):
    """Every species and those fluxes. Each start of each sample is off by a log-normal factor."""
    species = runner.model.getFloatingSpeciesIds()
    runner.integrator.relative_tolerance, runner.integrator.maximum_num_steps = 1e-8, 100_000
    rows = []
    for _ in range(count):
        runner.resetAll()
        for name, fold in folds.items():
            runner[name] *= fold
        for name in species:
            runner[name] *= rng.lognormal(0, spread)
        earlier, last = runner.simulate(0, 20_000, 3, [*species, *fluxes])[1:]
        assert np.allclose(earlier, last, rtol=1e-4, atol=1e-8), f"no steady state with {folds}"
        rows.append(last)
    values = np.array(rows) * rng.normal(1, noise, np.shape(rows))
    return dict(zip([*species, *fluxes], values.T, strict=True))


def sheet(**conditions):
    """From each condition's columns by name."""
    labels = [name for name, own in conditions.items() for _ in next(iter(own.values()))]
    values = {
        name: np.concatenate([own[name] for own in conditions.values()])
        for name in next(iter(conditions.values()))
    }
    columns = [
        Column(name=name, headers=(name,), values=own, sd=values.get(f"{name}_sd"))
        for name, own in values.items()
        if not name.endswith("_sd")
    ]
    return Sheet(labels={"condition": labels}, columns=columns, lines=2 + np.arange(len(labels)))
