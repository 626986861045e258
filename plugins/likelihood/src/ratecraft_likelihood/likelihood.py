"""Minus the log-likelihood of independent measurements, by batch."""

import copy
import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.batches import in_chunks, row_sums
from ratecraft.objective import Comparison, Expansion, Score
from ratecraft.simulator import Simulator, SolveOptions
from ratecraft.study import Study
from ratecraft_likelihood.closed_form import ClosedForm
from ratecraft_likelihood.combination import Combination
from ratecraft_likelihood.layout import Layout

_READINGS_AT_ONCE = 1 << 21
_SLOPES_AT_ONCE = 1 << 23
_READINGS_IN_CACHE = 1 << 16
_LANES = 16


class Fit(NamedTuple):
    """The model against the data, for a chunk of sets."""

    parameters: Floats
    """All the study's, and then a 1."""
    readings: Floats
    predictions: Floats
    errors: Floats
    """Prediction minus data, transformed, and divided by the noise but for its level."""
    spread: Floats | None
    sums: Floats
    """By group: of the squared errors, or the absolute ones for Laplace noise."""


class Force(NamedTuple):
    """How some rows act on the value.

    Its derivative by each row is `weights * pulls`, and its curvature `weights**2`.
    """

    rows: Combination
    weights: Floats
    pulls: Floats


class Likelihood(Score):
    """Sums over rows are by `reduceat`, whose order is the same in any batch."""

    def __init__(self, layout: Layout, simulator: Simulator) -> None:
        self.layout = layout
        self._simulation = simulator.prepare(layout.plan)
        self._closed_form: ClosedForm | None = None
        self._given = np.arange(len(layout.study.parameters))

        self._levels = layout.level[layout.starts]
        self._is_laplace = layout.is_laplace[layout.starts]
        self._first_laplace = len(layout.order) - np.count_nonzero(layout.is_laplace)
        self._has_laplace = bool(layout.is_laplace.any())
        self._logged = layout.is_logged if not layout.is_logged.all() else True
        self._has_logs = bool(layout.is_logged.any())
        self._inverse_known = None if (layout.known == 1).all() else 1 / layout.known
        # A density of log y is one of y when it is divided by y.
        normalisers = np.where(layout.is_laplace, 2, math.sqrt(2 * math.pi)) * layout.known
        logarithms = layout.targets[0, layout.is_logged]
        self.constant = float(np.log(normalisers).sum() + logarithms.sum())

        width = max(len(layout.plan.readings.time), len(layout.order), len(self._given))
        self._chunk = _whole_lanes(_READINGS_AT_ONCE // width)
        self._cache_chunk = max(_READINGS_IN_CACHE // width, 1)
        self._slope_chunk = _whole_lanes(_SLOPES_AT_ONCE // (width * (len(self._given) + 1)))

    @property
    def has_cheap_gradient(self) -> bool:
        return self._simulation.has_cheap_gradient

    def value(self, sets: Floats, options: SolveOptions) -> Floats:
        return self.over_fits(lambda fit: [_or_inf(self.total(fit))], sets, options)[0]

    def log_likelihood(self, sets: Floats, options: SolveOptions) -> Floats:
        return -self.over_fits(lambda fit: [_or_inf(self.surprise(fit))], sets, options)[0]

    def completed(self, sets: Floats, options: SolveOptions) -> Floats:
        if not self.solved:
            return sets
        return self.over_fits(lambda fit: [fit.parameters[:, :-1]], sets, options)[0]

    def compare(self, sets: Floats, options: SolveOptions) -> Comparison:
        layout, unsort = self.layout, np.argsort(self.layout.order)

        def compare(fit: Fit) -> list[Floats]:
            noise = layout.noise.values(fit.parameters, fit.readings) * layout.known
            residuals = -fit.errors / fit.parameters.take(layout.level, axis=1)
            parts = (fit.predictions, noise / layout.log_base, residuals)
            return [part.take(unsort, axis=1) for part in parts]

        return Comparison(*self.over_fits(compare, sets, options))

    def gradient(self, sets: Floats, options: SolveOptions) -> tuple[Floats, Floats]:
        compute = functools.partial(self._gradient, options)
        size = self._chunk if self.has_cheap_gradient else self._slope_chunk
        value, gradient = in_chunks(compute, size, sets)
        return value, gradient

    def expand(self, sets: Floats, options: SolveOptions) -> Expansion:
        compute = functools.partial(self._expand, options)
        return Expansion(*in_chunks(compute, self._slope_chunk, sets))

    def reduced(self, keep: Collection[str]) -> Score:
        closed_form = ClosedForm(self.layout, keep)
        if closed_form.names == self.solved:
            return self
        score = copy.copy(self)
        score._closed_form, score.solved = closed_form, closed_form.names
        names = self.layout.study.parameter_names
        score._given = np.flatnonzero([name not in score.solved for name in names])
        return score

    def against(self, study: Study, simulator: Simulator, values: Floats) -> Score:
        return type(self)(Layout(study, values), simulator)

    def explain_failure(self, parameters: Floats, options: SolveOptions) -> str:
        layout, padded = self.layout, self._padded(parameters[None])
        for column in np.flatnonzero(np.isnan(padded[0]))[:1]:
            return f"'{layout.study.parameter_names[column]}' has no value"
        solution = self._simulation.run(padded.take(layout.planned, axis=1), options)
        if solution.failed[0]:
            return solution.explain(0)
        with np.errstate(all="ignore"):
            fit = self._fit(padded, solution.values)
            noise = layout.noise.values(fit.parameters, fit.readings)[0] * layout.known
        predictions, noise = fit.predictions[0], noise / layout.log_base
        for is_bad, what, values, why in (
            (~np.isfinite(predictions), "prediction", predictions, "is not finite"),
            (layout.is_logged & (predictions <= 0), "prediction", predictions, "has no logarithm"),
            (~((noise > 0) & (noise < np.inf)), "noise", noise, "is not a positive number"),
        ):
            for row in np.flatnonzero(is_bad)[:1]:
                return f"the {what} of {layout.describe(row)} is {values[row]:g}, which {why}"
        return super().explain_failure(parameters, options)

    def total(self, fit: Fit) -> Floats:
        """What is minimised."""
        return self.surprise(fit)

    def surprise(self, fit: Fit) -> Floats:
        """Minus the log-likelihood."""
        level = fit.parameters.take(self._levels, axis=1)
        divisor = 2 * level * level
        if self._has_laplace:
            divisor = np.where(self._is_laplace, level, divisor)
        terms = fit.sums / divisor + self.layout.sizes * np.log(level)
        if fit.spread is not None:
            terms += np.add.reduceat(np.log(fit.spread), self.layout.starts, axis=1)
        return row_sums(terms) + self.constant

    def forces(self, fit: Fit) -> list[Force]:
        """The weights are the roots of the Fisher information of a row's location and scale."""
        layout = self.layout
        errors = pulls = fit.errors / fit.parameters.take(layout.level, axis=1)
        if self._has_laplace:
            pulls = np.where(layout.is_laplace, np.sign(errors), errors)
        scale = layout.noise.values(fit.parameters, fit.readings)
        weights = 1 / (scale * layout.known)
        if self._has_logs:
            np.divide(weights, fit.predictions, where=self._logged, out=weights)
        root = np.where(layout.is_laplace, 1, math.sqrt(2))
        return [
            Force(layout.prediction, weights, pulls),
            Force(layout.noise, root / scale, (1 - errors * pulls) / root),
        ]

    def over_fits(
        self, read: Callable[[Fit], Sequence[Floats]], sets: Floats, options: SolveOptions
    ) -> Sequence[Floats]:
        def compute(chunk: Floats) -> Sequence[Floats]:
            padded = self._padded(chunk)
            solution = self._simulation.run(padded.take(self.layout.planned, axis=1), options)
            with np.errstate(all="ignore"):
                return in_chunks(
                    lambda *part: read(self._fit(*part)), self._cache_chunk, padded, solution.values
                )

        return in_chunks(compute, self._chunk, sets)

    def _padded(self, sets: Floats) -> Floats:
        padded = np.ones((len(sets), len(self.layout.column)))
        padded[:, self._given if self.solved else slice(-1)] = sets
        return padded

    def _fit(self, parameters: Floats, readings: Floats) -> Fit:
        layout, closed_form = self.layout, self._closed_form
        if closed_form:
            closed_form.solve_linear(parameters, readings)
        predictions = layout.prediction.values(parameters, readings)
        if self._has_logs:
            errors = np.log(predictions, where=self._logged, out=predictions.copy())
            errors -= layout.target(parameters)
        else:
            errors = predictions - layout.target(parameters)
        if self._inverse_known is not None:
            errors *= self._inverse_known
        spread = layout.spread.values(parameters, readings) if layout.spread else None
        if spread is not None:
            errors /= spread
        sizes = errors * errors
        if self._has_laplace:
            np.abs(errors[:, self._first_laplace :], out=sizes[:, self._first_laplace :])
        sums = np.add.reduceat(sizes, layout.starts, axis=1)
        if closed_form and self._has_laplace:
            closed_form.solve_levels(parameters, sums * ~self._is_laplace, sums * self._is_laplace)
        elif closed_form:
            closed_form.solve_levels(parameters, sums, None)
        return Fit(parameters, readings, predictions, errors, spread, sums)

    def _gradient(self, options: SolveOptions, sets: Floats) -> tuple[Floats, Floats]:
        """Solved parameters need no term: at their optimum, the value does not change with them."""
        padded = self._padded(sets)
        value, gradient = np.full(len(sets), np.inf), np.zeros(padded.shape)

        def weigh(readings: Floats) -> Floats:
            by_readings = np.zeros(readings.shape)
            with np.errstate(all="ignore"):
                fit = self._fit(padded, readings)
                value[:] = _or_inf(self.total(fit))
                for rows, weights, pulls in self.forces(fit):
                    by_rows = weights * pulls
                    by_readings += rows.by_readings(padded, by_rows, readings.shape[1])
                    gradient[:] += rows.by_parameters(readings, by_rows)
            by_readings[np.isinf(value)] = 0
            return by_readings

        planned = self.layout.planned
        solution, through = self._simulation.gradient(padded.take(planned, axis=1), options, weigh)
        value[solution.failed] = np.inf
        gradient[np.isinf(value)] = np.nan
        gradient[:, planned] += through
        return value, gradient.take(self._given, axis=1)

    def _expand(self, options: SolveOptions, sets: Floats) -> Expansion:
        padded, given = self._padded(sets), self._given
        planned = padded.take(self.layout.planned, axis=1)
        solution, slopes = self._simulation.sensitivities(planned, options)
        gradient, curvature = np.zeros(padded.shape), np.zeros(padded.shape + padded.shape[1:])
        with np.errstate(all="ignore"):
            fit = self._fit(padded, solution.values)
            value = _or_inf(self.total(fit))
            for rows, weights, pulls in self.forces(fit):
                rows.add_expansion(
                    padded, fit.readings, slopes, weights, pulls, gradient, curvature
                )
            if self._closed_form:
                self._closed_form.eliminate(padded, curvature)
        gradient[np.isinf(value)] = curvature[np.isinf(value)] = np.nan
        kept = curvature.take(given, axis=1).take(given, axis=2)
        return Expansion(value, gradient.take(given, axis=1), kept)


def _or_inf(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.inf)


def _whole_lanes(count: int) -> int:
    return count - count % _LANES or max(count, 1)
