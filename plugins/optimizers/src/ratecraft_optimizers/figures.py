"""A fit's figures: data beside the model, and how the search went."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.dataset import Dataset
from ratecraft.expression import Expr, substitute, symbol
from ratecraft.plan import Plan, Readings
from ratecraft.problem import Problem
from ratecraft.result import Figure, Panel, Series
from ratecraft.search import Search
from ratecraft_optimizers.optima import ranked


class Course(NamedTuple):
    """Measurements that lie on one curve in time."""

    observable: int
    experiment: int
    formula: Expr
    rows: Ints


def of_search(search: Search) -> dict[str, Figure]:
    """Both show the excess over the best value, which a log scale needs to be positive."""
    least = search.resolution or np.finfo(float).eps

    def figure(title: str, x_label: str, x: list[int], values: list[float], style: str) -> Figure:
        excess = np.maximum(np.subtract(values, search.best.value), least)
        series = Series(label="objective", x=x, y=excess, style=style)
        panel = Panel(
            x_label=x_label,
            y_label="objective above the best",
            x_scale="log" if style == "steps" else "linear",
            y_scale="log",
            series=(series,),
        )
        return Figure(title=title, panels=(panel,))

    ends = [end.value for end in ranked(search.ends)] or [search.best.value]
    counts = [step.evaluations for step in search.history] + [search.evaluations]
    bests = [step.best.value for step in search.history] + [search.best.value]
    return {
        "waterfall": figure("Waterfall", "start", [*range(1, len(ends) + 1)], ends, "points"),
        "convergence": figure("Convergence", "evaluations", counts, bests, "steps"),
    }


def of_fit(problem: Problem, estimates: Floats) -> Figure:
    """For each observable its time courses, and its other rows against their predictions."""
    data, predictions = problem.study.dataset, problem.predict(estimates)
    rows, courses = data.measurements, _courses(data)
    in_time: dict[int, list[Series]] = defaultdict(list)
    left_over = np.ones(len(rows), dtype=bool)
    for course, (times, values) in zip(courses, _curves(problem, estimates, courses), strict=True):
        label = data.experiments[course.experiment].name or data.observables[course.observable].name
        sd = rows.sd[course.rows]
        in_time[course.observable] += [
            Series(
                label=label,
                x=rows.time[course.rows],
                y=rows.value[course.rows],
                error=sd if np.isfinite(sd).all() else None,
                style="points",
            ),
            Series(label=label, x=times, y=values),
        ]
        left_over[course.rows] = False

    panels = []
    for index, observable in enumerate(data.observables):
        name = observable.name
        scale = "linear" if observable.transformation == "linear" else "log"
        if series := tuple(in_time[index]):
            panels.append(Panel(title=name, x_label="time", y_label=name, series=series))
        if (single := left_over & (rows.observable == index)).any():
            x, y = predictions[single], rows.value[single]
            span = [min(x.min(), y.min()), max(x.max(), y.max())]
            series = (
                Series(label=name, x=x, y=y, style="points"),
                Series(label=name, x=span, y=span),
            )
            panels.append(
                Panel(
                    title=name,
                    x_label="model",
                    y_label="measured",
                    x_scale=scale,
                    y_scale=scale,
                    series=series,
                )
            )
    return Figure(title="Data and fit", panels=tuple(panels))


def _courses(data: Dataset) -> list[Course]:
    rows = data.measurements
    timed = np.flatnonzero(np.isfinite(rows.time))
    keys = np.column_stack([rows.observable, rows.experiment, rows.placeholders])[timed]
    by_key = defaultdict(list)
    by_curve: dict[tuple[int, int, Expr], list[int]] = defaultdict(list)
    for row, key in zip(timed.tolist(), keys.tolist(), strict=True):
        by_key[tuple(key)].append(row)
    for (observable, experiment, placeholders), members in by_key.items():
        meanings = {symbol(name): value for name, value in data.placeholders[placeholders].items()}
        formula = substitute(data.observables[observable].formula, meanings)
        by_curve[observable, experiment, formula] += members
    return [
        Course(*curve, np.array(members))
        for curve, members in by_curve.items()
        if np.ptp(rows.time[members]) > 0
    ]


def _curves(
    problem: Problem, estimates: Floats, courses: list[Course]
) -> list[tuple[Floats, Floats]]:
    """Each course on a grid that is fine overall, and finer where the measurements crowd."""
    if not courses:
        return []
    study, grids = problem.study, []
    fractions = np.linspace(0, 1, np.clip(10_000 // len(courses), 10, 100))
    for course in courses:
        start = study.dataset.experiments[course.experiment].start
        knots = np.union1d(study.dataset.measurements.time[course.rows], [start])
        even = start + (knots[-1] - start) * fractions[:-1]
        grids.append(np.union1d(np.quantile(knots, fractions), even))
    sizes = [len(grid) for grid in grids]
    formulas = {formula: index for index, formula in enumerate({c.formula: 0 for c in courses})}
    readings = Readings(
        tuple(formulas),
        np.repeat([formulas[course.formula] for course in courses], sizes),
        np.concatenate(grids),
        np.repeat([course.experiment for course in courses], sizes),
    )
    plan = Plan(study.model, problem.parameter_names, study.dataset.experiments, readings)
    values = problem.simulator.prepare(plan).run(estimates[None], problem.options).values[0]
    return list(zip(grids, np.split(values, np.cumsum(sizes)[:-1]), strict=True))
