"""Wide bounds for parameters that were given none, from their values and the data's scales."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from ratecraft.assembly.starts import variables
from ratecraft.editing import in_order, start_values
from ratecraft.equations import rate_equations
from ratecraft.errors import InputError
from ratecraft.expression import (
    TIME,
    Expr,
    evaluate,
    gradients,
    postorder,
    substitute,
    symbol,
    symbols,
)
from ratecraft.plan import target_name
from ratecraft.study import Study

WIDTH = 1e3


def guess_bounds(
    study: Study, names: Sequence[str], values: Mapping[str, float]
) -> dict[str, tuple[float, float]]:
    """`WIDTH` times beyond each parameter's value, if it has one, and the sizes that suit it."""
    if not names:
        return {}
    scales = _Scales(study)
    bounds = {}
    for name in names:
        own = scales.stands_for.get(name, name)
        value = values.get(name) or values.get(own, 0.0)
        sizes = scales.of_factors.get(name) or scales.of_factors.get(own, [])
        if own in scales.exponents:
            reach = 10 * max(abs(value), 1)
            bounds[name] = (-reach, reach) if value < 0 else (min(value or 1, 1) / 10, reach)
        elif own in scales.variables:
            reach = 10 * max(abs(value), scales.typical[own])
            bounds[name] = (-reach if value < 0 else 0.0, reach * (100 if value > 0 else 1))
        elif value < 0 or name in scales.offsets:
            reach = 10 * max([abs(value), *sizes])
            bounds[name] = (-reach, reach)
        else:
            sizes = [*sizes, value] if value else sizes or scales.general
            bounds[name] = (
                _decade(min(sizes) / WIDTH, math.floor),
                _decade(max(sizes) * WIDTH, math.ceil),
            )
    return bounds


def _decade(size: float, rounding: Callable[[float], int]) -> float:
    return float(f"1e{rounding(round(math.log10(size), 6))}")


class _Scales:
    """How large each factor of a rate or an observable must be to matter to the data."""

    def __init__(self, study: Study) -> None:
        model, dataset, rows = study.model, study.dataset, study.dataset.measurements
        starts = np.array([experiment.start for experiment in dataset.experiments])
        elapsed = rows.time - starts[rows.experiment]
        self.span = float(max(elapsed[np.isfinite(elapsed)], default=0)) or 1.0
        peaks = np.zeros(len(dataset.observables))
        np.maximum.at(peaks, rows.observable, np.abs(rows.value))
        columns = list(zip(dataset.observables, peaks.tolist(), strict=True))
        self.variables = set(variables(model))
        known = {name: abs(value) for name, value in start_values(model).items() if value}
        known |= {one.formula.name: peak for one, peak in columns if peak and one.formula.name}
        level = max((known[n] for n in self.variables & known.keys()), default=max(peaks) or 1.0)
        self.general = [level, 1 / self.span, 1.0]
        self.typical = defaultdict(lambda: 1.0, dict.fromkeys(self.variables, level) | known)

        settings = [*model.starts.items()] + [
            (target_name(target), value)
            for one in dataset.experiments
            for group in (one.initial, *(period.changes for period in one.periods))
            for target, value in group.items()
        ]
        self.stands_for = {value.name: name for name, value in settings if value and value.name}

        expanded: dict[Expr, Expr] = {}
        for name, formula in in_order(model.definitions):
            expanded[symbol(name)] = substitute(formula, expanded)
        goals = [
            (substitute(rate, expanded), self.typical[target_name(variable)] / self.span)
            for variable, rate in rate_equations(model).items()
        ]
        goals += [(substitute(one.formula, expanded), peak) for one, peak in columns]
        goals += [
            (one.noise, peak / 10 if one.transformation == "linear" else 0.1)
            for one, peak in columns
            if one.noise
        ]
        nodes = postorder(formula for formula, _ in goals)
        powers = (node.args[1] for node in nodes if node.op == "pow")
        self.exponents = set(symbols(*powers)) - self.variables
        terms = (term for one, _ in columns if one.formula.op == "add" for term in one.formula.args)
        self.offsets = {term.name for term in terms} - set(model.names)
        point = {
            node: self.typical[target_name(node)]
            for node in nodes
            if node.op in ("symbol", "amount", "concentration")
        } | {TIME: self.span / 2}
        self.of_factors: dict[str, list[float]] = defaultdict(list)
        for formula, goal in goals:
            with suppress(InputError):  # such as a delay, which has no value at one point
                self._add_factors(formula, goal, point)

    def _add_factors(self, formula: Expr, goal: float, point: dict[Expr, float]) -> None:
        free = [symbol(name) for name in symbols(formula) if name not in self.variables]
        for name, slope in gradients([formula], free)[0].items():
            if name.name not in symbols(slope):
                with np.errstate(all="ignore"):
                    size = float(goal / abs(evaluate(slope, point)))
                if 1e-100 < size < 1e100:
                    self.of_factors[name.name].append(size)
