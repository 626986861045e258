"""A model's equations written out in its states, and the totals that they conserve."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.editing import in_order
from ratecraft.equations import rate_equations
from ratecraft.errors import InputError
from ratecraft.expression import (
    ONE,
    TIME,
    ZERO,
    Expr,
    amount,
    concentration,
    evaluate,
    postorder,
    rewrite,
    substitute,
    symbol,
    symbols,
)
from ratecraft.expression import apply as computed
from ratecraft.model import Model
from ratecraft.naming import as_named
from ratecraft.plan import target_name

_NEGLIGIBLE = 1e-10


class Network:
    """Constants become their numbers, but for the `free` ones."""

    def __init__(self, model: Model, free: Collection[str] = ()) -> None:
        self.model = model
        equations = {target_name(state): rate for state, rate in rate_equations(model).items()}
        self.states = list(equations)
        self._forms: dict[Expr, Expr] = {}
        starts = model.starts
        for one in model.species:
            own, size = symbol(one.name), symbol(one.compartment) if one.compartment else ONE
            self._forms[amount(one.name)] = own if one.as_amount else own * size
            self._forms[concentration(one.name)] = own / size if one.as_amount else own
            starts[one.name] = as_named(one, one.initial_as, one.initial or ZERO)

        changing = {*equations, *(rule.target for rule in model.rules if rule.kind == "algebraic")}
        changing |= {target for event in model.events for target in event.assignments}
        changing |= {signal.name for signal in model.inputs}
        self._has_fixed_sizes = changing.isdisjoint(one.name for one in model.compartments)
        defined = model.definitions
        formulas = {
            name: substitute(formula, self._forms)
            for name, formula in (starts | defined).items()
            if formula is not None and name not in free
        }
        self._at_start: dict[Expr, Expr] = {}
        self._later: dict[Expr, Expr] = {}
        for name, formula in in_order(formulas):
            self._at_start[symbol(name)] = start = self.at_start(formula)
            if name in defined:
                self._later[symbol(name)] = self.written_out(formula)
            elif name not in changing:
                self._later[symbol(name)] = start
        self.rates = [self.written_out(rate) for rate in equations.values()]

    def written_out(self, formula: Expr) -> Expr:
        """In terms of the states and the free names."""
        return _resolved(substitute(formula, self._forms), self._later)

    def at_start(self, formula: Expr) -> Expr:
        """In terms of the free names."""
        return _resolved(substitute(formula, self._forms), self._at_start)

    def is_plain(self, formulas: list[Expr]) -> bool:
        """Whether the states alone decide the rates, and these written-out formulas."""
        model = self.model
        if model.events or model.inputs or any(one.kind == "algebraic" for one in model.rules):
            return False
        nodes = postorder([*self.rates, *formulas])
        has_memory = any(node is TIME or node.op in ("delay", "rateOf") for node in nodes)
        return self._has_fixed_sizes and not has_memory

    def content(self, state: str) -> Expr:
        """What a conservation law counts of a state: its amount, if it is a species."""
        return self._forms.get(amount(state), symbol(state))

    @cached_property
    def laws(self) -> dict[str, dict[str, float]]:
        """The weights of the contents in each conserved total, by a state that is in no other."""
        moves = np.vstack([np.zeros(len(self.states)), *self._moves()])
        sizes = np.abs(moves).max(axis=1, keepdims=True, initial=0)
        _, values, axes = np.linalg.svd(moves / np.where(sizes > 0, sizes, 1))
        pivots, rows = _echelon(axes[np.count_nonzero(values > _NEGLIGIBLE) :])
        return {
            self.states[pivot]: {
                state: float(f"{weight:.13g}")
                for state, weight in zip(self.states, row, strict=True)
                if abs(weight) > _NEGLIGIBLE
            }
            for pivot, row in zip(pivots, rows, strict=True)
        }

    def _moves(self) -> Iterator[Floats]:
        """Directions in which the contents can change. Formulas give theirs at random points."""
        column = {state: index for index, state in enumerate(self.states)}
        moved = {one.name: one.conversion_factor for one in self.model.species if not one.boundary}
        groups = [
            [
                (part.species, sign * part.stoichiometry * moved[part.species])
                for sign, side in ((-1, reaction.reactants), (1, reaction.products))
                for part in side
                if part.species in moved
            ]
            for reaction in self.model.reactions
        ]
        ruled = (rule for rule in self.model.rules if rule.kind == "rate")
        groups.append(
            [
                (
                    one.target,
                    substitute(self.content(one.target), {symbol(one.target): one.formula}),
                )
                for one in ruled
            ]
        )
        rng = np.random.default_rng(0)
        for group in groups:
            changes = [self.written_out(change) for _, change in group]
            count = 1 if all(one.value is not None for one in changes) else 2 * len(changes) + 8
            names = [TIME, *map(symbol, symbols(*changes))]
            points = dict(zip(names, rng.lognormal(size=(len(names), count)), strict=True))
            moves = np.zeros((count, len(column)))
            for (state, _), change in zip(group, changes, strict=True):
                values = np.full(count, np.nan)
                with suppress(InputError):  # a delay has no value at a point
                    values = evaluate(change, points)
                moves[:, column[state]] += np.where(np.isfinite(values), values, rng.random(count))
            yield moves


def _resolved(formula: Expr, meanings: dict[Expr, Expr]) -> Expr:
    """With the meanings written in, and numbers computed. `meanings` remembers the work."""
    return rewrite(formula, lambda node, args: computed(node.op, *args) if args else node, meanings)


def _echelon(rows: Floats) -> tuple[list[int], Floats]:
    """The pivot columns and the reduced row echelon form of independent rows."""
    rows = rows.copy()
    pivots: list[int] = []
    for done in range(len(rows)):
        sizes = np.abs(rows[done:]).max(axis=0)
        column = int(np.argmax(sizes > 1e-3 * sizes.max()))
        best = done + int(np.argmax(np.abs(rows[done:, column])))
        leading = rows[best] / rows[best, column]
        rows[best] = rows[done]
        rows -= np.outer(rows[:, column], leading)
        rows[done] = leading
        pivots.append(column)
    return pivots, rows
