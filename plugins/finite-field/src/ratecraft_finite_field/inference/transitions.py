"""The steps from one state to the next that some series show."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ratecraft.arrays import Bools, Ints
from ratecraft.errors import InputError, listing, suggest
from ratecraft.expression import Expr, number
from ratecraft_finite_field.expression.courses import Courses
from ratecraft_finite_field.field import LEVEL, Levels

Held = Mapping[str, Mapping[str, int]]
"""By condition, the levels at which genes were held."""

UNKNOWN = -1

_DOWN = r"(?<![a-z])(ko|kd|knock[ _-]?(out|down)|del|delta)(?![a-z]{3})|Δ|-/-"
_UP = r"(?<![a-z])(oe|ox|over[ _-]?(expression|expressed|express)?)(?![a-z]{3})"


@dataclass(frozen=True)
class Transitions:
    genes: tuple[str, ...]
    field: int
    before: Levels
    """As (transitions, genes), with `UNKNOWN` where none was measured."""
    after: Levels
    """Also `UNKNOWN` for a gene that was held, since its rule did not act."""
    series: Ints
    continues: Bools
    """Whether a transition begins where the one before it ends."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, levels: Courses, field: int, held: Held | None = None, max_gap: float | None = None
    ) -> Self:
        if not levels.are_levels(field).all():
            raise InputError(f"the levels must be whole numbers from 0 to {field - 1}")
        states = np.nan_to_num(levels.values, nan=UNKNOWN).astype(LEVEL)
        outcomes, row_conditions = states.copy(), np.array(levels.conditions)[levels.series]
        for condition, genes in (held or {}).items():
            _require(condition, levels.conditions, "condition")
            for gene, level in genes.items():
                _require(gene, levels.genes, "gene")
                cells = np.flatnonzero(row_conditions == condition), levels.genes.index(gene)
                states[cells] = np.where(states[cells] == UNKNOWN, level, states[cells])
                outcomes[cells] = UNKNOWN
        starts, notes = _steps(levels, max_gap)
        steady = np.flatnonzero(np.isinf(levels.time))
        first, second = np.append(starts, steady), np.append(starts + 1, steady)
        continues = np.append(False, first[1:] == second[:-1])
        parts = states[first], outcomes[second], levels.series[first], continues
        return cls(levels.genes, field, *parts, notes)

    def __len__(self) -> int:
        return len(self.before)

    @cached_property
    def is_sparse(self) -> Bools:
        """For each gene, whether it was measured in too few states to be tried as a regulator."""
        return np.asarray((self.before == UNKNOWN).mean(axis=0) > 0.5)

    @cached_property
    def candidates(self) -> Ints:
        """The genes that could be seen to regulate another."""
        top = self.before.max(axis=0)
        varies = ((self.before != top) & (self.before != UNKNOWN)).any(axis=0)
        return np.flatnonzero(varies & ~self.is_sparse)

    def resting(self, gene: int) -> Expr:
        """The rule of a gene that was always held, or whose outcome was never measured."""
        return number(self.before[:, gene].max(initial=0))

    def tally(self, inputs: Sequence[int], target: int) -> tuple[Levels, Ints]:
        """The patterns of some inputs that occur, and how often each level of a target followed."""
        seen, outcome = self.before[:, list(inputs)], self.after[:, target]
        is_known = (seen != UNKNOWN).all(axis=1) & (outcome != UNKNOWN)
        patterns, index = distinct(seen[is_known])
        counts = np.zeros((len(patterns), self.field), dtype=np.int64)
        np.add.at(counts, (index, outcome[is_known]), 1)
        return patterns, counts

    @cached_property
    def outvoted(self) -> Ints:
        """For each gene, the errors that no rule avoids, since one state has two successors."""
        is_whole = (self.before != UNKNOWN).all(axis=1)
        states, index = distinct(self.before[is_whole])
        after, most = self.after[is_whole], np.zeros(states.shape, int)
        cells = index[:, None] * len(self.genes) + np.arange(len(self.genes))
        for level in range(self.field):
            votes = np.bincount(cells[after == level], minlength=most.size)
            most = np.maximum(most, votes.reshape(most.shape))
        return np.asarray((after != UNKNOWN).sum(axis=0) - most.sum(axis=0))

    @property
    def contradicted(self) -> list[str]:
        return [self.genes[gene] for gene in np.flatnonzero(self.outvoted)]

    def require_determinism(self) -> None:
        if self.contradicted:
            raise InputError(
                "one state has two successors, which differ in "
                f"{listing(self.contradicted)}, so no deterministic network gives these data. "
                "The methods sparsest, best-fit and probabilistic allow for that"
            )


def distinct(rows: Levels) -> tuple[Levels, Ints]:
    """The different rows in order of appearance, and the place of each row among them."""
    places: dict[bytes, int] = {}
    index = np.array([places.setdefault(row.tobytes(), len(places)) for row in rows], dtype=int)
    return rows[np.unique(index, return_index=True)[1]], index


def held_by_name(levels: Courses, field: int) -> dict[str, dict[str, int]]:
    """From conditions such as `KO p53`, where the gene's levels bear the name out."""
    found: dict[str, dict[str, int]] = {}
    row_conditions = np.array(levels.conditions)[levels.series]
    for condition in dict.fromkeys(levels.conditions):
        marks = {0: _DOWN, field - 1: _UP}
        held = [level for level, mark in marks.items() if re.search(mark, condition, re.I)]
        rest = re.sub(f"(?i){_DOWN}|{_UP}", " ", condition).casefold()
        for place, gene in enumerate(levels.genes if held else ()):
            word = rf"(?<![^\W_]){re.escape(gene.casefold())}(?![^\W_])"
            if gene.casefold() in rest and re.search(word, rest):
                column = levels.values[row_conditions == condition, place]
                for level in held:
                    if (np.isnan(column) | (column == level)).mean() >= 0.5:
                        found.setdefault(condition, {})[gene] = level
    return found


def _steps(levels: Courses, max_gap: float | None) -> tuple[Ints, tuple[str, ...]]:
    """The rows that the next row follows by one step."""
    starts = np.flatnonzero((np.diff(levels.series) == 0) & np.isfinite(levels.time[1:]))
    if not len(starts):
        raise InputError("no series has two times, so there is no transition to learn from")
    gaps = levels.time[starts + 1] - levels.time[starts]
    usual = np.sort(gaps)[len(gaps) // 3]
    if max_gap is None and np.isclose(gaps, usual, rtol=0.05).mean() >= 2 / 3:
        max_gap = 1.5 * usual
    if max_gap is None:
        return starts, ("The times are unevenly spaced, and each counts as one step.",)
    is_step = gaps <= max_gap * (1 + 1e-9)
    if not is_step.any():
        raise InputError(f"no two times are within `max_gap`: the closest differ by {gaps.min():g}")
    note = (
        f"{(~is_step).sum()} gap(s) of more than {max_gap:g} in time count as missing states, "
        "and not as steps. `max_gap` changes that."
    )
    return starts[is_step], () if is_step.all() else (note,)


def _require(name: str, known: Sequence[str], what: str) -> None:
    if name not in known:
        raise InputError(f"the data have no {what} '{name}'.{suggest(name, known)}")
