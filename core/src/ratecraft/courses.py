"""The curves in time on which a dataset's measurements lie."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.dataset import Dataset
from ratecraft.expression import Expr, substitute, symbol
from ratecraft.plan import Plan, Readings
from ratecraft.problem import Problem


class Course(NamedTuple):
    """Measurements that lie on one curve in time."""

    observable: int
    experiment: int
    formula: Expr
    rows: Ints


def grouped(data: Dataset, chosen: Ints) -> list[Course]:
    """These rows by observable, experiment and what the formula's placeholders stand for."""
    rows = data.measurements
    keys = np.column_stack([rows.observable, rows.experiment, rows.placeholders])[chosen]
    by_key = defaultdict(list)
    by_curve: dict[tuple[int, int, Expr], list[int]] = defaultdict(list)
    for row, key in zip(chosen.tolist(), keys.tolist(), strict=True):
        by_key[tuple(key)].append(row)
    for (observable, experiment, placeholders), members in by_key.items():
        meanings = {symbol(name): value for name, value in data.placeholders[placeholders].items()}
        formula = substitute(data.observables[observable].formula, meanings)
        by_curve[observable, experiment, formula] += members
    return [Course(*curve, np.array(members)) for curve, members in by_curve.items()]


def courses(data: Dataset) -> list[Course]:
    """The groups that span some time, without their steady states."""
    times = data.measurements.time
    timed = grouped(data, np.flatnonzero(np.isfinite(times)))
    return [one for one in timed if np.ptp(times[one.rows]) > 0]


def curves(
    problem: Problem, courses: list[Course]
) -> Callable[[Floats], list[tuple[Floats, Floats]]]:
    """A function of sets that gives each course's times, and its values as (sets, times).

    The times are fine overall, and finer where the measurements crowd.
    """
    if not courses:
        return lambda sets: []
    study, grids = problem.study, []
    fractions = np.linspace(0, 1, np.clip(10_000 // len(courses), 10, 100))
    for course in courses:
        start = study.dataset.experiments[course.experiment].start
        knots = np.union1d(study.dataset.measurements.time[course.rows], [start])
        even, crowded = np.linspace(start, knots[-1], len(fractions)), np.quantile(knots, fractions)
        is_finer = np.diff(crowded) < (even[1] - even[0]) / 2
        grids.append(np.union1d(crowded[1:][is_finer], even))
    sizes = [len(grid) for grid in grids]
    readings = Readings.of_curves(
        (one.formula, one.experiment, grid) for one, grid in zip(courses, grids, strict=True)
    )
    plan = Plan(study.model, problem.parameter_names, study.dataset.experiments, readings)
    simulation = problem.simulator.prepare(plan)

    def solve(sets: Floats) -> list[tuple[Floats, Floats]]:
        values = simulation.run(sets, problem.options).values
        return list(zip(grids, np.split(values, np.cumsum(sizes)[:-1], axis=1), strict=True))

    return solve
