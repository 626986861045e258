"""`rc.steady_state` beside libRoadRunner's ways to a steady state, on the same parameter sets."""

import contextlib
import re

import numpy as np

import ratecraft as rc
from measure import duration, fastest, header, row
from pathways import LACTIS, TEUSINK, YEAST, peer

MODELS = {"yeast": YEAST, "teusink": TEUSINK, "lactis": LACTIS}
SETS, SPREAD, AGREEMENT = 512, 0.1, 1e-6
TOLERANCES = (1e-2, 1e-3, 1e-5)  # each side gets the fastest of those with the fewest wrong sets


class Peer:
    """Each way returns (sets, species), NaN where it found nothing."""

    def __init__(self, path, values):
        self.runner = runner = peer(path)
        runner.conservedMoietyAnalysis = True
        self.species = runner.steadyStateSelections = runner.model.getFloatingSpeciesIds()
        known = runner.model.getGlobalParameterIds()
        self.indices = np.array([known.index(name) for name in values], dtype=np.int32)
        self.sets = np.column_stack(list(values.values()))

    def solve(self, presimulation=False, until=None, rtol=1e-3):
        runner, results = self.runner, np.full((len(self.sets), len(self.species)), np.nan)
        runner.steadyStateSolver.allow_presimulation = presimulation
        runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = rtol, rtol**2
        for result, values in zip(results, self.sets, strict=True):
            runner.reset()
            runner.model.setGlobalParameterValues(self.indices, values)
            with contextlib.suppress(RuntimeError):
                if until:
                    runner.oneStep(0, until)
                reached = [runner[name] for name in self.species] if rtol < 1e-6 else None
                found = runner.getSteadyStateValues()
                if reached is None or np.allclose(reached, found, rtol=1e-3, atol=1e-9):
                    result[:] = found
        return results


def measure(name, path):
    model, rng = rc.load_model(path), np.random.default_rng(0)
    values = {
        one.name: one.value.value * rng.lognormal(0, SPREAD, SETS)
        for one in model.parameters
        if re.search(r"_V(m|_)", one.name)
    }
    other = Peer(path, values)
    truth = other.solve(until=1e4, rtol=1e-7)
    other.sets, settles = other.sets[~np.isnan(truth[:, 0])], ~np.isnan(truth[:, 0])
    values, truth = {key: one[settles] for key, one in values.items()}, truth[settles]

    def timed(work):
        wrong = ~np.isclose(work(), truth, rtol=AGREEMENT, atol=1e-12).all(axis=1)
        return int(wrong.sum()), fastest(work, at_least=2) / len(truth)

    def own(rtol, workers):
        found = rc.steady_state(model, values, select=other.species, rtol=rtol, workers=workers)
        return np.asarray(found)

    ways = {
        "Newton alone": timed(other.solve),
        "with presimulation": timed(lambda: other.solve(presimulation=True)),
        "integration, then Newton": min(
            timed(lambda until=until, rtol=rtol: other.solve(until=until, rtol=rtol))
            for until in (1, 100)
            for rtol in TOLERANCES
        ),
    }
    wrong, seconds, rtol = min((*timed(lambda r=r: own(r, 1)), r) for r in TOLERANCES)
    for way, (missed, theirs) in ways.items():
        ratio = f"{theirs / seconds:.1f}"
        row(f"{name} ({len(truth)} sets)", f"libRoadRunner, {way}", duration(theirs), missed, ratio)
    row("", f"Ratecraft, rtol {rtol:g}", duration(seconds), wrong, "")
    for label, workers in (("one core", 1), ("every core", None)):
        wrong, seconds = timed(lambda workers=workers: own(1e-6, workers))
        row("", f"Ratecraft by default, {label}", duration(seconds), wrong, "")


def main(words=()):
    """A set is wrong if it fails, or is 1e-6 off the state that a long integration nears."""
    header("Steady states", "model", "method", "a set", "wrong sets", "ratio")
    for name in words or MODELS:
        measure(name, MODELS[name])
