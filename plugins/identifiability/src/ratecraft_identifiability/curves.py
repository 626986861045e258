"""Quantities to follow in time, and their solution by batch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.courses import grouped
from ratecraft.dataset import Dataset
from ratecraft.experiment import Experiment
from ratecraft.expression import Expr
from ratecraft.plan import Plan, Readings
from ratecraft.problem import Problem


class Curve(NamedTuple):
    name: str
    formula: Expr
    experiment: int
    times: Floats
    rows: Ints
    """Its measurements, if it is an observable."""


def measured(dataset: Dataset) -> list[Curve]:
    """Each observable in each experiment, at the times of its measurements."""
    names, times = [one.name for one in dataset.observables], dataset.measurements.time
    found = sorted(grouped(dataset, np.arange(len(times))), key=lambda course: course[:2])
    return [
        Curve(names[observable], formula, experiment, np.unique(times[rows]), rows)
        for observable, experiment, formula, rows in found
    ]


def spread(start: float, times: Floats, count: int) -> Floats:
    """Times up to the last of these, half evenly and half where these crowd. `inf` stays."""
    knots = np.union1d(times[np.isfinite(times)], [start])
    shares = np.linspace(0, 1, count)
    blend = (np.quantile(knots, shares) + start + shares * np.ptp(knots)) / 2
    rounded = start + np.array([float(f"{one - start:.3g}") for one in blend])
    return np.union1d(rounded if np.isfinite(times).any() else [], times[np.isinf(times)])


class Tracer:
    """Solves curves by batch. A reading is one time of one curve."""

    def __init__(
        self, problem: Problem, curves: Sequence[Curve], experiments: Sequence[Experiment]
    ) -> None:
        self.curves, self.experiments, self.options = curves, experiments, problem.options
        self.curve = np.repeat(np.arange(len(curves)), [len(one.times) for one in curves])
        """Of each reading."""
        readings = Readings.of_curves((one.formula, one.experiment, one.times) for one in curves)
        self.times = readings.time
        plan = Plan(problem.study.model, problem.parameter_names, experiments, readings)
        self._simulation = problem.simulator.prepare(plan)

    def values(self, sets: Floats, rtol: float | None = None) -> Floats:
        options = replace(self.options, rtol=rtol or self.options.rtol)
        return self._simulation.run(sets, options).values

    def slopes(self, sets: Floats, rtol: float | None = None) -> tuple[Floats, Floats]:
        """The values, and their derivatives as (sets, parameters, readings)."""
        options = replace(self.options, rtol=rtol or self.options.rtol)
        solution, slopes = self._simulation.sensitivities(sets, options)
        return solution.values, slopes

    def peaks(self, values: Floats) -> Floats:
        """For each reading of one set, the greatest size on its curve."""
        peaks = np.zeros(len(self.curves))
        np.fmax.at(peaks, self.curve, abs(values))
        return peaks[self.curve]
