"""Finds each gene's best sets of inputs, size by size."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from ratecraft.arrays import Ints
from ratecraft.errors import InputError
from ratecraft_finite_field.field import count_text, encode
from ratecraft_finite_field.inference import scans
from ratecraft_finite_field.inference.evidence import USUAL_INPUTS, Candidate, Inputs, assess
from ratecraft_finite_field.inference.transitions import UNKNOWN, Transitions

KEPT = 24
"""Sets for each gene and size."""
MOST_INPUTS = 6
MAX_PATTERNS = 1 << 13

# In operations, of which a core does some 10¹¹ a second.
_QUICK, _AFFORDABLE, _MOST = 6e10, 4e12, 2e13

_Entries = tuple[scans.Singles, Ints, Ints, Ints]  # cost, target, prefix and last input


@dataclass
class Search:
    data: Transitions
    max_inputs: int | None = None
    """None: the usual number, or more where the other genes show that the data are clean."""
    is_exact: bool = False
    """Whether the least error of each size must be certain, whatever the cost."""
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    progress: Callable[[float | None, str], None] = lambda fraction, text: None
    reached: int = 0
    """The largest size that was tried."""
    complete: int = 0
    """The largest size up to which every set was scored."""

    def run(self) -> list[list[Candidate]]:
        """A gene that some set explains without error gets no larger sets."""
        data = self.data
        found = [assess(data, gene, [()]) for gene in range(len(data.genes))]
        for size in range(1, min(self.max_inputs or MOST_INPUTS, len(data.candidates)) + 1):
            targets = _unexplained(found, range(len(found)))
            is_extra = not self.max_inputs and size > USUAL_INPUTS
            if not len(targets) or (is_extra and not self._goes_on(found, size, len(targets))):
                break
            if not self.max_inputs and data.field**size > MAX_PATTERNS:
                break
            self.reached = size
            budget = 5 * _QUICK if is_extra else _AFFORDABLE
            screening = scans.collisions_work(data, size, len(targets))
            if scans.errors_work(data, size, len(targets)) > max(_QUICK, min(screening, budget)):
                self._screen(size, targets, found, screening <= budget)
                targets = _unexplained(found, targets if self.is_exact else ())
            elif self.complete == size - 1:
                self.complete = size
            if len(targets):
                listed = _shortlist(self.errors(size, targets), len(targets))
                for target, sets in zip(targets, listed, strict=True):
                    found[target] = [one for one in found[target] if len(one.inputs) < size]
                    found[target] += assess(data, target, sets)
        return found

    def errors(self, size: int, targets: Ints) -> Iterator[scans.Scanned]:
        """Of every set."""
        if scans.errors_work(self.data, size, len(targets)) > _MOST:
            sets = count_text(math.comb(len(self.data.candidates), size))
            raise InputError(
                f"trying all {sets} sets of {size} inputs for each of {len(targets):,} genes would "
                "take too long: lower `max_inputs`, or use the method sparsest"
            )
        return self._watched(scans.errors(self.data, size, targets), size)

    def _goes_on(self, found: list[list[Candidate]], size: int, targets: int) -> bool:
        explained = sum(any(one.inputs and not one.errors for one in gene) for gene in found)
        is_cheap = scans.errors_work(self.data, size, targets) <= _MOST / 10
        return explained >= targets / 2 - 2 and (is_cheap or not self.is_exact)

    def _watched(self, scan: Iterable[scans.Scanned], size: int) -> Iterator[scans.Scanned]:
        done, total = 0, math.comb(len(self.data.candidates), size)
        for part in scan:
            self.progress((done := done + len(part.lasts)) / total, f"sets of {size} inputs")
            yield part

    def _screen(
        self, size: int, targets: Ints, found: list[list[Candidate]], by_pairs: bool
    ) -> None:
        """Adds what a sample of pairs favours, and then swaps single inputs while that helps."""
        data = self.data
        if data.field**size > MAX_PATTERNS:
            raise InputError(
                f"{size} inputs have {count_text(data.field**size)} patterns. The limit is "
                f"{MAX_PATTERNS:,}: lower `max_inputs`"
            )
        listed: list[list[Inputs]] = [[] for _ in targets]
        if by_pairs:
            scan = self._watched(scans.collisions(data, size, targets, self.rng), size)
            listed = _shortlist(scan, len(targets))
        for done, (target, sets) in enumerate(zip(targets, listed, strict=True)):
            self.progress(done / len(targets), f"refining sets of {size} inputs")
            smaller = _purest(one for one in found[target] if len(one.inputs) == size - 1)
            bases, tried = {one.inputs for one in smaller[:2]}, set[Inputs]()
            known = assess(data, target, sets)
            while True:
                for best in _purest(known)[:1]:
                    bases.update(combinations(best.inputs, size - 1))
                if not (bases := bases - tried):
                    break
                tried |= bases
                new = self._extended(target, sorted(bases)) - {one.inputs for one in known}
                known += assess(data, target, sorted(new))
            found[target] += known

    @cached_property
    def _slots(self) -> Ints:
        """A place for each level of each candidate, and one for its being unknown."""
        genes, width = self.data.candidates, self.data.field + 1
        return np.asarray(self.data.before[:, genes] % width + width * np.arange(len(genes)))

    def _extended(self, target: int, bases: list[Inputs]) -> set[Inputs]:
        """The purest sets that add one input to a base."""
        data, order, genes = self.data, self.data.field, self.data.candidates
        width, impurities = len(genes) * (order + 1), []
        for base in bases:
            known = np.column_stack([data.after[:, target], data.before[:, list(base)]])
            is_known = (known != UNKNOWN).all(axis=1)
            offsets = encode(known[is_known], [order] * known.shape[1])[:, None] * width
            slots = self._slots if is_known.all() else self._slots[is_known]
            counts = np.bincount(
                (slots + offsets).ravel(), minlength=order ** known.shape[1] * width
            )
            counts = counts.reshape(-1, order, width)
            total = counts.sum(axis=1)
            impurity = (total - (counts**2).sum(axis=1) / total.clip(min=1)).sum(axis=0)
            impurity = impurity.reshape(-1, order + 1)[:, :order].sum(axis=1)
            impurities.append(np.where(np.isin(genes, base), np.inf, impurity))
        flat = np.ravel(impurities)
        chosen = np.argsort(flat, kind="stable")[:KEPT]
        places = np.divmod(chosen[np.isfinite(flat[chosen])], len(genes))
        return {
            tuple(sorted([*bases[base], int(genes[last])]))
            for base, last in zip(*places, strict=True)
        }


def _purest(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: one.impurity)


def _unexplained(found: list[list[Candidate]], genes: Iterable[int]) -> Ints:
    return np.array([gene for gene in genes if all(one.errors for one in found[gene])], dtype=int)


def _shortlist(scan: Iterable[scans.Scanned], targets: int) -> list[list[Inputs]]:
    """For each target, the sets of least cost. Among equals, the first ones."""
    bars = np.full(targets, np.inf, np.float32)
    prefixes: list[list[int]] = []
    kept: list[_Entries] = []
    count = 0
    for prefix, lasts, costs in scan:
        if not prefixes and len(lasts) > KEPT:
            bars = np.nextafter(np.partition(costs, KEPT, axis=0)[KEPT], bars)
        if len(cells := (costs < bars).ravel().nonzero()[0]):
            last, target = np.divmod(cells, targets)
            kept.append((costs.take(cells), target, np.full_like(last, len(prefixes)), lasts[last]))
            prefixes.append(prefix)
            if (count := count + len(cells)) > KEPT * targets:
                kept, count = [_least(kept, bars)], 0
    listed: list[list[Inputs]] = [[] for _ in range(targets)]
    for one, at, gene in np.transpose(_least(kept, bars)[1:]).tolist():
        listed[one].append((*prefixes[at], gene))
    return listed


def _least(parts: list[_Entries], bars: scans.Singles) -> _Entries:
    """The best entries of each target. Lowers its bar to the last of them, if they are enough."""
    cost, target, prefix, last = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((cost, target))
    rank = np.arange(len(order)) - np.searchsorted(target[order], target[order])
    worst, best = order[rank == KEPT - 1], order[rank < KEPT]
    bars[target[worst]] = cost[worst]
    return cost[best], target[best], prefix[best], last[best]
