"""Posterior predictive bands: where the model lies, and where a new measurement would."""

import math
from collections import defaultdict

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.courses import courses, curves
from ratecraft.dataset import Observable
from ratecraft.problem import Problem
from ratecraft.result import Figure, Panel, Series, StepResult

_MOST_SETS, _LEAST_SETS = 1000, 100
_MOST_NUMBERS = 4_000_000


def predictive(
    problem: Problem, values: Floats, is_measured: Bools, level: float, rng: np.random.Generator
) -> StepResult:
    """Every row gets limits, but only those that are measured tell the noise and the coverage."""
    data, pooled = problem.study.dataset, values.reshape(-1, values.shape[2])
    rows, shares = data.measurements, [(1 - level) / 2, 0.5, (1 + level) / 2]
    if not len(rows):
        return StepResult(summary={})
    count = min(max(_MOST_NUMBERS // (len(rows) + problem.bulk), _LEAST_SETS), _MOST_SETS)
    sets = pooled[rng.choice(len(pooled), count, replace=count > len(pooled))]
    replicas, noise = _predictions_and_noise(problem, sets, is_measured, rng)
    for index, observable in enumerate(data.observables):
        own = rows.observable == index
        replicas[:, own] = _with_noise(observable, replicas[:, own], noise[:, own], rng)
    limits = np.quantile(replicas, shares, axis=0)

    in_time: dict[int, list[Series]] = defaultdict(list)
    is_single, timed = np.ones(len(rows), dtype=bool), courses(data)
    for course, (times, model) in zip(timed, curves(problem, timed)(sets), strict=True):
        observable, own = data.observables[course.observable], course.rows
        label = data.experiments[course.experiment].name or observable.name
        knots, first = np.unique(rows.time[own], return_index=True)
        spread = np.array([np.interp(times, knots, one) for one in noise[:, own[first]]])
        measured = _with_noise(observable, model, spread, rng)
        lower, upper = np.quantile(measured, shares[::2], axis=0)
        inner = np.quantile(model, shares, axis=0)
        in_time[course.observable] += [
            _with_limits(label, times, np.array([lower, inner[1], upper]), "band"),
            _with_limits(label, times, inner, "band"),
            Series(label=label, x=rows.time[own], y=rows.value[own], style="points"),
        ]
        is_single[own] = False

    panels = []
    for index, observable in enumerate(data.observables):
        name = observable.name
        if series := tuple(in_time[index]):
            panels.append(Panel(title=name, x_label="time", y_label=name, series=series))
        if (own := is_single & (rows.observable == index)).any():
            x = np.sort(rows.value[own])
            series = (
                _with_limits(name, rows.value[own], limits[:, own], "points"),
                Series(label="", x=x, y=x, style="dashes"),
            )
            panels.append(Panel(title=name, x_label="measured", y_label="predicted", series=series))
    title = f"{100 * level:g} % bands of the model (inner) and of new measurements (outer)"
    is_covered = (limits[0] <= rows.value) & (rows.value <= limits[2])
    return StepResult(
        summary={"predictive_coverage": float(is_covered[is_measured].mean())},
        figures={"predictive": Figure(title=title, panels=tuple(panels))},
        arrays={"predictive": limits},
    )


def _predictions_and_noise(
    problem: Problem, sets: Floats, is_measured: Bools, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Least squares leaves rows with no noise. Their one level is drawn given the residuals."""
    is_bare = problem.study.dataset.lacks_noise
    predictions, noise, residuals = problem.score.compare(sets, problem.options)
    if freedom := np.count_nonzero(is_bare & is_measured):
        variance = (residuals[:, is_bare] ** 2).sum(axis=1) / rng.chisquare(freedom, len(sets))
        noise = np.where(is_bare, noise * np.sqrt(variance)[:, None], noise)
    return predictions.copy(), noise


def _with_noise(
    observable: Observable, model: Floats, noise: Floats, rng: np.random.Generator
) -> Floats:
    """A set has one error for all times, which keeps the band's edges smooth."""
    errors: Floats = noise * getattr(rng, observable.distribution)(size=(len(model), 1))
    if observable.transformation == "linear":
        return model + errors
    return model * (10.0 if observable.transformation == "log10" else math.e) ** errors


def _with_limits(label: str, x: Floats, limits: Floats, style: str) -> Series:
    below, above = np.diff(limits, axis=0).clip(0)
    return Series(label=label, x=x, y=limits[1], error=below, error_above=above, style=style)
