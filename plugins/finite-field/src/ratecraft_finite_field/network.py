"""A network of genes whose levels are the elements of a finite field."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, field_validator, model_validator

from ratecraft.errors import InputError, suggest
from ratecraft.expression import Expr, number, parse, postorder, substitute, symbol, symbols
from ratecraft.record import Document, Record
from ratecraft_finite_field.circuit import Gate, look_up, passed
from ratecraft_finite_field.field import LEVEL, Levels, count_states, gf, strides

T = TypeVar("T")

MAX_TABLE = 1 << 16
_SMALL_TABLE = 256
_FEW_LEVELS = 20_000  # up to which a call of NumPy for each gene costs more than its work


class Predictor(Record):
    formula: Expr
    probability: float = Field(1.0, gt=0, le=1)


class Link(NamedTuple):
    regulator: str
    target: str
    effect: Literal["activates", "inhibits", "mixed", "unknown"]


class Network(Document):
    kind: Literal["network"] = "network"
    field: int = 2
    """The number of elements."""
    rules: dict[str, tuple[Predictor, ...]]
    """By gene, in the order of a state. Also takes a formula, or formulas with probabilities."""
    levels: dict[str, int] = {}
    """Of the genes that have fewer levels than the field has elements."""
    blocks: tuple[tuple[str, ...], ...] = ()
    """Genes that update as one, with one draw for their predictors. The rest follow, singly."""
    sequential: bool = False
    """Whether each block sees the new levels of those before it."""
    initial: dict[str, int] = {}

    @cached_property
    def genes(self) -> tuple[str, ...]:
        return tuple(self.rules)

    @cached_property
    def places(self) -> dict[str, int]:
        return {gene: place for place, gene in enumerate(self.genes)}

    @cached_property
    def radices(self) -> list[int]:
        """The number of levels of each gene."""
        return [self.levels.get(gene, self.field) for gene in self.genes]

    @cached_property
    def schedule(self) -> list[tuple[str, ...]]:
        """The blocks, with the genes that are in none."""
        listed = {gene for block in self.blocks for gene in block}
        return [*self.blocks, *((gene,) for gene in self.genes if gene not in listed)]

    @property
    def is_probabilistic(self) -> bool:
        return any(len(predictors) > 1 for predictors in self.rules.values())

    def step(self, states: ArrayLike, rng: np.random.Generator | None = None) -> Levels:
        """The successors of states, as (..., genes). A probabilistic network draws from `rng`."""
        given = checked_states(states, self.radices)
        if self.is_probabilistic and rng is None:
            raise InputError("a probabilistic network needs a random generator to take a step")
        if self._packed and given.size <= _FEW_LEVELS:
            inputs, weights, offsets, entries = self._packed
            return np.asarray(entries[offsets + (given[..., inputs] * weights).sum(axis=-2)])
        old = dict(zip(self.genes, np.moveaxis(given, -1, 0), strict=True))
        following = np.empty_like(given)
        for block in self.schedule:
            chances = [one.probability for one in self.rules[block[0]]]
            drawn = rng.choice(len(chances), given.shape[:-1], p=chances) if rng else 0
            for gene in block:
                level = following[..., self.places[gene]]
                for index, one in enumerate(self.rules[gene]):
                    np.copyto(level, self.signal(one.formula, old, look_up), where=drawn == index)
            if self.sequential:
                old |= {gene: following[..., self.places[gene]] for gene in block}
        return following

    def trajectory(
        self, start: ArrayLike, steps: int, rng: np.random.Generator | None = None
    ) -> Levels:
        """As (steps + 1, ..., genes)."""
        states = [checked_states(start, self.radices)]
        for _ in range(steps):
            states.append(self.step(states[-1], rng))
        return np.stack(states)

    def signal(self, formula: Expr, inputs: Mapping[str, T], gate: Gate[T]) -> T:
        """Of one of the network's formulas, by a single gate where that is cheaper."""
        if formula not in self._small_tables:
            return passed(formula, gf(self.field), inputs, gate)
        names, table = self._small_tables[formula]
        return gate(table, *(inputs[name] for name in names))

    def table(self, formula: Expr, limit: int = MAX_TABLE) -> tuple[list[str], Levels]:
        """The genes on which a formula depends, and its values with an axis for each."""
        names = sorted(symbols(formula), key=self.places.__getitem__)
        shape = [self.radices[self.places[name]] for name in names]
        count_states(shape, limit, f"the table of a rule with {len(names)} inputs")
        grid = dict(zip(names, np.indices(shape, sparse=True), strict=True))
        return essential(names, np.asarray(self.signal(formula, grid, look_up)))

    @cached_property
    def links(self) -> list[Link]:
        """The wiring. Levels count as ordered, and a rule too large to list has unknown effects."""
        links = []
        for gene, predictors in self.rules.items():
            effects: dict[str, set[Any]] = {}
            for one in predictors:
                for name, effect in self._effects(one.formula):
                    effects.setdefault(name, set()).add(effect)
            for name in sorted(effects, key=self.places.__getitem__):
                shared: Any = effects[name].pop() if len(effects[name]) == 1 else "mixed"
                links.append(Link(name, gene, shared))
        return links

    def clamped(self, levels: Mapping[str, int]) -> Self:
        """With genes knocked out or overexpressed."""
        self.require_levels(levels)
        held = {symbol(gene): number(level) for gene, level in levels.items()}
        rules = {
            gene: [
                one.replace(formula=held.get(symbol(gene)) or substitute(one.formula, held))
                for one in predictors
            ]
            for gene, predictors in self.rules.items()
        }
        return self.replace(rules=rules, initial=self.initial | dict(levels))

    def in_order(self, genes: Sequence[str] = ()) -> Self:
        """With sequential updates: these genes first, and then the others."""
        self.require_genes(genes)
        block_of = {gene: block for block in self.schedule for gene in block}
        blocks = dict.fromkeys([*map(block_of.__getitem__, genes), *self.schedule])
        return self.replace(blocks=tuple(blocks), sequential=True)

    def require_genes(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.rules:
                raise InputError(f"the network has no gene '{name}'.{suggest(name, self.genes)}")

    def require_levels(self, levels: Mapping[str, int]) -> None:
        self.require_genes(levels)
        for gene, level in levels.items():
            if not 0 <= level < (count := self.radices[self.places[gene]]):
                raise InputError(f"'{gene}' has the levels 0 to {count - 1}, and no level {level}")

    def __str__(self) -> str:
        from ratecraft_finite_field.formats.text import write

        return write(self)

    def _effects(self, formula: Expr) -> list[tuple[str, str]]:
        try:
            names, table = self.table(formula)
        except InputError:
            return [(name, "unknown") for name in symbols(formula)]
        slopes = (np.diff(table, axis=axis) for axis in range(table.ndim))
        return [
            (name, "activates" if slope.min() >= 0 else "inhibits" if slope.max() <= 0 else "mixed")
            for name, slope in zip(names, slopes, strict=True)
        ]

    @cached_property
    def _small_tables(self) -> dict[Expr, tuple[list[str], Levels]]:
        """Making them also finds every fault of the formulas."""
        tables = {}
        for gene, predictors in self.rules.items():
            for formula in (one.formula for one in predictors):
                names = symbols(formula)
                is_small = self.field ** len(names) <= _SMALL_TABLE + len(postorder([formula]))
                grid = np.indices([self.field] * len(names) if is_small else [], sparse=True)
                inputs = dict(zip(names, grid or repeat(np.zeros((), int)), strict=False))
                try:
                    self.require_genes(names)
                    table = np.asarray(passed(formula, gf(self.field), inputs, look_up), LEVEL)
                except InputError as error:
                    raise type(error)(f"in the rule of '{gene}', {error.cause}") from None
                if is_small:
                    tables[formula] = names, table
        return tables

    @cached_property
    def _packed(self) -> tuple[Levels, Levels, Levels, Levels] | None:
        """All rules as one table, if one look-up in it can take a step."""
        found = [self._small_tables.get(rule[0].formula) for rule in self.rules.values()]
        tables = list(filter(None, found))
        if self.sequential or self.is_probabilistic or len(tables) < len(found):
            return None
        inputs, weights = np.zeros((2, max(len(names) for names, _ in tables), len(tables)), int)
        for gene, (names, table) in enumerate(tables):
            inputs[: len(names), gene] = [self.places[name] for name in names]
            weights[: len(names), gene] = strides(table.shape)
        entries = [table.ravel(order="F") for _, table in tables]
        return inputs, weights, np.cumsum([0, *map(len, entries)])[:-1], np.concatenate(entries)

    @field_validator("rules", mode="before")
    @classmethod
    def _expand(cls, rules: Any) -> Any:
        def predictors(rule: Any) -> Any:
            if isinstance(rule, Sequence) and not isinstance(rule, str):
                return rule
            return [
                {"formula": parse(one, rules) if isinstance(one, str) else one, "probability": p}
                for one, p in (rule.items() if isinstance(rule, Mapping) else [(rule, 1)])
            ]

        if not isinstance(rules, Mapping):
            return rules
        return {gene: predictors(rule) for gene, rule in rules.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        gf(self.field)
        if not self.rules:
            raise ValueError("the network has no genes")
        listed = Counter(gene for block in self.blocks for gene in block)
        self.require_genes([*listed, *self.levels])
        if max(listed.values(), default=1) > 1 or not all(self.blocks):
            raise ValueError("no block may be empty, and no gene may be in two")
        if not all(2 <= count <= self.field for count in self.radices):
            raise ValueError(f"every gene must have 2 to {self.field} levels")
        self.require_levels(self.initial)
        for block in self.schedule:
            chances = {tuple(one.probability for one in self.rules[gene]) for gene in block}
            if len(chances) > 1:
                raise ValueError(f"the block of '{block[0]}' must share its probabilities")
            if not math.isclose(total := sum(chances.pop()), 1, abs_tol=1e-8):
                raise ValueError(f"the probabilities of '{block[0]}' add up to {total:g}, not 1")
        _ = self._small_tables
        for gene, count in self.levels.items():
            for one in self.rules[gene]:
                if _ceiling(one.formula) >= count and self.table(one.formula)[1].max() >= count:
                    raise ValueError(f"the rule of '{gene}' exceeds its top level, {count - 1}")
        return self


def essential(names: Sequence[str], table: Levels) -> tuple[list[str], Levels]:
    """Without the axes along which the table is constant."""
    matters = [bool(np.diff(table, axis=axis).any()) for axis in range(table.ndim)]
    kept = [name for name, does in zip(names, matters, strict=True) if does]
    return kept, np.asarray(table[tuple(slice(None) if does else 0 for does in matters)])


def checked_states(states: ArrayLike, radices: Sequence[int]) -> Levels:
    given = np.asarray(states)
    if given.shape[-1:] != (len(radices),):
        raise InputError(f"a state must have a level for each of the {len(radices)} genes")
    if not ((given >= 0) & (given < radices) & (given % 1 == 0)).all():
        raise InputError("a state holds a level that its gene does not have")
    return given.astype(LEVEL)


def _ceiling(formula: Expr) -> float:
    """A bound on a formula's value that needs no table."""
    if formula.op == "piecewise":
        return max(map(_ceiling, formula.args[::2]))
    if formula.value is not None and formula.value >= 0:
        return formula.value
    return 1 if formula.op in ("and", "or", "not") else math.inf
