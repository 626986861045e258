"""A decay with a closed form, and a third party's simulator for it, to test objectives on."""

from typing import ClassVar

import numpy as np

from ratecraft import registry
from ratecraft.dataset import Dataset
from ratecraft.expression import TIME, ZERO, evaluate, gradients, substitute, symbol, symbols
from ratecraft.model import Model
from ratecraft.objective import Objective
from ratecraft.problem import Problem
from ratecraft.simulator import Simulation, Simulator, Solution
from ratecraft.study import Study

TIMES = np.linspace(0.5, 4, 8)
MODEL = Model(
    parameters=[{"name": "k", "value": 0.5}, {"name": "A0", "value": 3}, {"name": "A"}],
    rules=[{"kind": "assignment", "target": "A", "formula": "A0*exp(-sqrt(k)^2*time)"}],
)
"""It fails for a negative `k`."""


def decay(k, times=TIMES):
    return 3 * np.exp(-k * times)


class Formulas(Simulator):
    """Solves models that are only assignment rules, with exact sensitivities."""

    name: ClassVar[str] = "formulas"

    def prepare(self, plan):
        return _Evaluation(plan)


class _Evaluation(Simulation):
    def __init__(self, plan):
        self.plan, readings = plan, plan.readings
        given = plan.model.starts | plan.model.definitions
        meanings = {symbol(n): f for n, f in given.items() if f and n not in plan.parameters}
        self.unknowns = [symbol(name) for name in plan.parameters]
        self.parts = []
        for index, experiment in set(zip(readings.formula, readings.experiment, strict=True)):
            formula, own = readings.formulas[index], meanings | plan.experiments[experiment].initial
            while any(symbol(name) in own for name in symbols(formula)):
                formula = substitute(formula, own)
            slopes = gradients([formula], self.unknowns)[0]
            rows = np.flatnonzero((readings.formula == index) & (readings.experiment == experiment))
            self.parts.append((rows, [formula, *(slopes.get(x, ZERO) for x in self.unknowns)]))

    def table(self, sets, depth):
        readings = self.plan.readings
        table = np.empty((len(sets), depth, len(readings.time)))
        for rows, formulas in self.parts:
            known = dict(zip(self.unknowns, sets.T[:, :, None], strict=True))
            known |= {symbol(name): column[rows] for name, column in readings.constants.items()}
            for at, formula in enumerate(formulas[:depth]):
                table[:, at, rows] = evaluate(formula, known | {TIME: readings.time[rows]})
        failed = np.isnan(table[:, 0]).any(axis=1)
        table[failed] = np.nan
        return Solution(table[:, 0], failed, lambda _: "the formula has no value"), table[:, 1:]

    def run(self, sets, options):
        return self.table(sets, 1)[0]

    def sensitivities(self, sets, options):
        return self.table(sets, 1 + len(self.unknowns))


def study(observables, parameters, columns=None, model=MODEL, **dataset):
    """Each observable, a formula or its fields, is measured at `TIMES` unless `columns` differ.

    `parameters` has names, or a dict of the fields that are not the usual ones by name.
    """
    fields = [one if isinstance(one, dict) else {"formula": one} for one in observables]
    time = np.tile(TIMES, len(fields))
    noisy = (2 * decay(0.5, time) + 1) * np.random.default_rng(0).lognormal(0, 0.1, len(time))
    usual = {"observable": np.arange(len(time)) // len(TIMES), "time": time, "value": noisy}
    options = parameters if isinstance(parameters, dict) else {name: {} for name in parameters}
    return Study(
        model=model,
        dataset=Dataset(
            observables=[{"name": f"y{at}"} | one for at, one in enumerate(fields)],
            measurements=usual | (columns or {}),
            **dataset,
        ),
        parameters=[
            {"name": name, "lower": 1e-3, "upper": 1e3, "scale": "linear"} | own
            for name, own in options.items()
        ],
    )


def problem(*args, objective="gaussian", **kwargs):
    chosen = registry.create(Objective, objective) if isinstance(objective, str) else objective
    return Problem(study(*args, **kwargs), chosen, Formulas())


def slopes(function, x, step=1e-6):
    """Central differences of a function of batches, as (parameters, ...)."""
    shifts = step * np.eye(len(x))
    return (function(x + shifts) - function(x - shifts)) / (2 * step)
