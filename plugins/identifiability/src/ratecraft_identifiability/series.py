"""The outputs' power series in time, with their derivatives by the unknowns, modulo a prime."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ratecraft.arrays import Ints
from ratecraft.editing import applied, in_order
from ratecraft.equations import rate_equations
from ratecraft.errors import UnsupportedError
from ratecraft.experiment import Experiment
from ratecraft.expression import (
    TIME,
    ZERO,
    Expr,
    apply,
    call,
    postorder,
    rewrite,
    symbol,
    symbols,
)
from ratecraft.expression.operations import COMPARISONS
from ratecraft.inputs import Input
from ratecraft.model import Model
from ratecraft.naming import as_named, by_name
from ratecraft.plan import target_name
from ratecraft_identifiability.fields import PRIME, Residues

MOST_ORDERS = 400
_HALF = (PRIME + 1) // 2
_RESIDUES = Residues()


class RationalSystem:
    """One experiment as sums, products and quotients. Anything else is an `UnsupportedError`."""

    def __init__(
        self, model: Model, experiment: Experiment, outputs: Sequence[Expr], unknowns: Sequence[str]
    ) -> None:
        _refuse_jumps(model, experiment)
        self.start, self.unknowns = experiment.start, unknowns
        own = set(map(target_name, experiment.initial))
        model = applied(model, experiment.initial, experiment.inputs)
        self._species = {one.name: one for one in model.species}
        signals = {one.name: _level(one) for one in model.inputs}
        self.signals = {name for name, level in signals.items() if level is None}
        rates = rate_equations(model)
        if not all(state.name for state in rates):
            raise UnsupportedError("a compartment changes its size")
        starts = model.starts | {
            one.name: as_named(one, one.initial_as, one.initial) if one.initial else ZERO
            for one in model.species
        }
        self.defined = model.definitions | {name: one for name, one in signals.items() if one}
        free = self.signals | set(unknowns) - own
        self._done: dict[Expr, Expr] = {}
        given = {name: one for name, one in (starts | self.defined).items() if name not in free}
        self.sources: dict[Expr, Expr] = {}
        """What gives each name its value at the start, in the order of their use."""
        for name, formula in in_order({n: f and self._plain(f) for n, f in given.items()}):
            formula = self.sources[symbol(name)] = self._folded(formula)
            if formula.value is not None and symbol(name) not in rates:
                self._done[symbol(name)] = formula
        self.rates = {state: self._folded(self._plain(rate)) for state, rate in rates.items()}
        self.outputs = [self._folded(self._plain(one)) for one in outputs]
        self.nodes = self._needed()
        self.size = len(self.rates.keys() & self.nodes)

    def _plain(self, formula: Expr) -> Expr:
        def named(node: Expr, args: list[Expr]) -> Expr:
            if node.op not in ("amount", "concentration"):
                return Expr(node.op, tuple(args)) if args else node
            return by_name(self._species[args[0].name], node.op)

        return rewrite(formula, named)

    def _folded(self, formula: Expr) -> Expr:
        """With known constants computed, and with products of two factors only."""

        def fold(node: Expr, args: list[Expr]) -> Expr:
            node = apply(node.op, *args) if args else node
            if node.op == "mul":
                return functools.reduce(_times, node.args)
            if node.op == "pow" and float(power := node.args[1].value or math.nan).is_integer():
                return _power(node.args[0], int(power))
            return node

        return rewrite(formula, fold, self._done)

    def _needed(self) -> list[Expr]:
        """What the outputs depend on, each node after those that give its first coefficient."""
        needed: set[Expr] = set()
        front = self.outputs
        while new := set(map(symbol, symbols(*front))) - needed:
            needed |= new
            front = [by[name] for name in new for by in (self.sources, self.rates) if name in by]
        roots = [
            part for name, one in self.sources.items() if name in needed for part in (one, name)
        ]
        rates = [rate for state, rate in self.rates.items() if state in needed]
        nodes = postorder([*roots, *rates, *self.outputs])
        for node in nodes:
            if node.args and node.op not in ("add", "mul", "div", "neg"):
                kinds = dict.fromkeys(COMPARISONS, "a comparison") | {"pow": "a real power"}
                raise UnsupportedError(f"a formula has {kinds.get(node.op, f'`{node.op}`')}")
            if not math.isfinite(node.value or 0):
                raise UnsupportedError("a formula has a number that is not finite")
        return nodes

    def sensitivities(self, point: Ints, rng: np.random.Generator) -> Iterator[Ints]:
        """For one order after another, (outputs, unknowns) by relative changes of the unknowns.

        A coefficient is a row: its value, and then its derivatives.
        """
        table = {node: np.zeros((MOST_ORDERS, 1 + len(point)), np.int64) for node in self.nodes}
        moving, changing = set[Expr](), []
        for node in self.nodes:
            rule = self._rule(node, table, point, rng)
            table[node][0] = rule(0) % PRIME
            follows = [self.sources[node]] if node.name in self.defined else node.args
            is_moved = node is TIME or node in self.rates or node.name in self.signals
            if is_moved or not moving.isdisjoint(follows):
                moving.add(node)
                changing.append((table[node], rule))
        for order in range(1, MOST_ORDERS):
            yield np.array([table[one][order - 1, 1:] for one in self.outputs])
            for series, rule in changing:
                series[order] = rule(order) % PRIME

    def _rule(
        self, node: Expr, table: Mapping[Expr, Ints], point: Ints, rng: np.random.Generator
    ) -> Callable[[int], Ints]:
        """What gives a node's coefficient of an order."""
        own, args = table[node], [table[arg] for arg in node.args]
        if node in self.sources:
            own[0] = (source := table[self.sources[node]])[0]
            if node not in self.rates:
                return source.__getitem__
        elif node.name in self.signals:
            own[:, 0] = rng.integers(1, PRIME, MOST_ORDERS)
        elif node.name:
            at = self.unknowns.index(node.name)
            own[0, [0, 1 + at]] = point[at]
        elif node is TIME:
            own[:2, 0] = _RESIDUES.of(self.start), 1
        elif node.value is not None:
            own[0, 0] = _RESIDUES.of(node.value)
        if node in self.rates:
            rate = table[self.rates[node]]
            return lambda k: rate[k - 1] * _RESIDUES.inverse(k) if k else own[0]
        if node.op == "add":
            return lambda k: functools.reduce(np.add, (arg[k] for arg in args))
        if node.op == "neg":
            return lambda k: -args[0][k]
        if node.op == "mul":
            return lambda k: _convolved(args[0], args[1], k)
        if node.op == "div":
            if not args[1][0, 0]:
                raise UnsupportedError("a denominator is 0 at the start")
            reciprocal = _RESIDUES.inverse(args[1][0, 0])
            inverse = -args[1][:1] * (reciprocal**2 % PRIME) % PRIME
            inverse[0, 0] = reciprocal
            return lambda k: _convolved(
                (args[0][k] - _convolved(own, args[1], k))[None] % PRIME, inverse, 0
            )
        return own.__getitem__


def _convolved(first: Ints, second: Ints, order: int) -> Ints:
    """A coefficient of a product. The product rule counts the value itself twice."""
    a, b = first[: order + 1], second[order::-1]
    total: Ints = ((a[:, :1] * b + a * b[:, :1]) % PRIME).sum(axis=0) % PRIME
    total[0] = total[0] * _HALF % PRIME
    return total


def _times(first: Expr, second: Expr) -> Expr:
    return call("mul", first, second)


def _power(base: Expr, exponent: int) -> Expr:
    if exponent < 0:
        return call("div", 1, _power(base, -exponent))
    if exponent == 1:
        return base
    half = _power(base, exponent // 2)
    return _times(_times(half, half), base) if exponent % 2 else _times(half, half)


def _level(signal: Input) -> Expr | None:
    """A constant input's value. None for a measured curve, which counts as an arbitrary one."""
    values = set(signal.values)
    if len(values) == 1:
        return values.pop()
    if signal.interpolation == "hold" or len(values) < 4 or symbols(*values):
        raise UnsupportedError(f"the input '{signal.name}' has steps")
    return None


def _refuse_jumps(model: Model, experiment: Experiment) -> None:
    if model.events:
        raise UnsupportedError("the model has events")
    if any(rule.kind == "algebraic" for rule in model.rules):
        raise UnsupportedError("the model has algebraic rules")
    if len(experiment.periods) > 1 or experiment.periods[0].changes:
        raise UnsupportedError("an experiment has a pre-equilibration or later changes")
