"""Wide bounds for parameters that were given none, from their values and the data's scales."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from ratecraft.dataset import Observable
from ratecraft.editing import start_values
from ratecraft.errors import InputError, UnsupportedError
from ratecraft.expression import (
    QUANTITIES,
    TIME,
    Expr,
    evaluate,
    gradients,
    postorder,
    symbol,
    symbols,
)
from ratecraft.model import Model
from ratecraft.plan import target_name
from ratecraft.priors import Prior
from ratecraft.study import Study
from ratecraft_likelihood.densities import log_mass
from ratecraft_likelihood.matching.rest import Rates
from ratecraft_likelihood.matching.starts import variables

WIDTH = 1e3
LARGEST_ORDER = 3.0
NEGLIGIBLE = math.log(1e-4)


def guess_bounds(study: Study, names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """`WIDTH` times beyond each parameter's value, if it has one, and the sizes that suit it."""
    scales, parameters = _Scales(study), {one.name: one for one in study.parameters}
    bounds = {}
    for name in names:
        own = scales.stands_for.get(name, name)
        value = parameters[name].start or scales.values.get(own, 0.0)
        sizes = scales.of_factors.get(name) or scales.of_factors.get(own, [])
        if own in scales.orders:
            reach = max(2 * abs(value), LARGEST_ORDER)
            bounds[name] = (-reach, reach)
        elif own in scales.exponents:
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
        if prior := parameters[name].prior:
            bounds[name] = _covering(prior, *bounds[name])
    return bounds


def _covering(prior: Prior, lower: float, upper: float) -> tuple[float, float]:
    """A prior's own limits if it has both, and else the bounds widened to hold its tails."""
    if all(map(math.isfinite, prior.support)):
        return prior.support

    def matters(*ends: float) -> bool:
        with np.errstate(all="ignore"):
            scaled = {"log": np.log, "log10": np.log10}.get(prior.variable, np.array)(ends)
            return log_mass(prior, *scaled) > NEGLIGIBLE

    while upper < 1e100 and matters(upper, math.inf):
        upper *= 10
    while lower > 1e-100 and matters(0, lower):
        lower /= 10
    while -1e100 < lower < 0 and matters(-math.inf, lower):
        lower *= 10
    return lower, upper


def _kinetic_orders(formulas: list[Expr], positive: set[str]) -> set[str]:
    """The names that only ever are the order of a positive variable in a product of powers.

    Unlike a Hill coefficient, such an order may well be negative.
    """
    orders: set[str] = set()
    others: list[Expr] = []
    seen, front = set(), list(formulas)
    while front:
        if (node := front.pop()) in seen:
            continue
        seen.add(node)
        if node.op in ("add", "neg", "mul"):
            front += node.args
        elif node.op == "div":
            front.append(node.args[0])
            others.append(node.args[1])
        elif node.op == "pow" and node.args[1].name and {*symbols(node.args[0])} <= positive:
            orders.add(node.args[1].name)
        else:
            others.append(node)
    return orders.difference(symbols(*others))


def _decade(size: float, rounding: Callable[[float], int]) -> float:
    return float(f"1e{rounding(round(math.log10(size), 6))}")


class _Scales:
    """How large each factor of a rate or an observable must be to matter to the data."""

    def __init__(self, study: Study) -> None:
        model, dataset, rows = study.model, study.dataset, study.dataset.measurements
        starts = np.array([experiment.start for experiment in dataset.experiments])
        elapsed = rows.time - starts[rows.experiment]
        self.span = float(elapsed[np.isfinite(elapsed)].max(initial=0)) or 1.0
        peaks = np.zeros(len(dataset.observables))
        np.maximum.at(peaks, rows.observable, np.abs(rows.value))
        columns = list(zip(dataset.observables, peaks.tolist(), strict=True))
        self.variables = set(variables(model))
        self.values = start_values(model)
        known = {name: abs(value) for name, value in self.values.items() if value}
        known |= {one.formula.name: peak for one, peak in columns if peak and one.formula.name}
        level = max((known[n] for n in self.variables & known.keys()), default=peaks.max() or 1.0)
        self.general = [level, self.span, 1 / self.span, 1.0]
        self.typical = dict.fromkeys(self.variables, level) | known
        settings = [*model.starts.items()]
        settings += [(target_name(t), v) for one in dataset.experiments for t, v in one.settings]
        self.stands_for = {value.name: name for name, value in settings if value and value.name}
        terms = (term for one, _ in columns if one.formula.op == "add" for term in one.formula.args)
        self.offsets = {term.name for term in terms} - set(model.names)

        goals = list(self._goals(model, columns))
        nodes = postorder(formula for formula, _ in goals)
        self.exponents = set(symbols(*(n.args[1] for n in nodes if n.op == "pow"))) - self.variables
        lows = np.full(len(peaks), np.inf)
        np.minimum.at(lows, rows.observable, rows.value)
        at_least = self.values | {one.formula.name: lows[at] for at, (one, _) in enumerate(columns)}
        positive = {
            name for name, low in at_least.items() if min(low, self.values.get(name, 1)) > 0
        }
        self.orders = _kinetic_orders([formula for formula, _ in goals], positive & self.variables)
        slopes = [(name, slope, goal) for one, goal in goals for name, slope in self._slopes(one)]
        # What is neither a factor nor an exponent is mostly a level, such as a Michaelis constant.
        levels = {name for name, slope, _ in slopes if name in symbols(slope)} - self.exponents
        sizes = dict.fromkeys(levels, level) | self.typical
        named = (node for node in nodes if node.op in QUANTITIES)
        point = {node: sizes.get(target_name(node), 1.0) for node in named} | {TIME: self.span / 2}
        self.of_factors: dict[str, list[float]] = defaultdict(list)
        for name, slope, goal in slopes:
            with suppress(InputError), np.errstate(all="ignore"):  # a delay has no value at a point
                size = float(goal / abs(evaluate(slope, point)))
                if name not in levels and 1e-100 < size < 1e100:
                    self.of_factors[name].append(size)

    def _goals(
        self, model: Model, columns: list[tuple[Observable, float]]
    ) -> Iterator[tuple[Expr, float]]:
        """Each rate, observable and noise formula, with the size that it should have."""
        rates = Rates(model)
        for name, rate in rates.by_name.items():
            yield rate, self.typical[name] / self.span
        for one, peak in columns:
            yield rates.expanded(one.formula), peak
            if one.noise:
                yield one.noise, peak / 10 if one.transformation == "linear" else 0.1

    def _slopes(self, formula: Expr) -> Iterator[tuple[str, Expr]]:
        free = [symbol(name) for name in symbols(formula) if name not in self.variables]
        with suppress(UnsupportedError):
            yield from ((by.name, one) for by, one in gradients([formula], free)[0].items())
