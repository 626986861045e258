"""The default strategy: local searches from random points and from altered optima."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from ratecraft.arrays import Floats
from ratecraft.checkpoint import State
from ratecraft.search import End, Optimizer, Search
from ratecraft.search.ends import as_ends, as_rows
from ratecraft_optimizers.descent import Descent
from ratecraft_optimizers.grafting import graft
from ratecraft_optimizers.optima import best_since, clearly_worse, ranked, same
from ratecraft_optimizers.population import reflect, rounds

_CANDIDATES = 4  # each start is the best of this many
_FRESH = 0.3  # the share of starts that owe nothing to an optimum
_ELITE = 10
_SHORT_STALL = 32


class BasinHopping(Optimizer):
    """Independent rounds of local searches, until enough rounds agree on the best optimum."""

    name: ClassVar[str] = "hopping"

    repeats: PositiveInt = 4
    """How many rounds must end at the best optimum. Short of a `target`, the search goes on."""
    rounds: PositiveInt = 30
    """The most rounds."""
    stall: PositiveInt | None = None
    """A round ends after this many starts with no gain: by default 100, plus 15 a parameter."""

    def minimize(self, search: Search, trusted: End | None = None) -> str:
        """Rounds that confirm a `trusted` optimum are short, while it remains the best."""
        winners: list[End] = []
        for _ in rounds(search, self.rounds):
            earlier = len(search.ends)
            _Round(search).run(
                self.stall or 100 + 15 * search.size, None if self.stall else trusted
            )
            winners = ranked(winners + best_since(search, earlier))
            agreed = sum(same(search, winners[0], winner) for winner in winners)
            if not winners or (agreed >= self.repeats and search.budget.target is None):
                break
        return "repeated" if agreed >= self.repeats else "finished"


class _Round:
    """Local searches that breed from the best optima which they have found so far."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.elite: list[End] = []
        self.parents: list[End | None] = []
        self.descent = Descent(search)
        self.donors: list[End] = []
        """Recent ends that are worse than the best, but may be better in part."""
        self.waiting: list[End] = []
        self.idle, self.has_grafted = 0, False

    def run(self, stall: int, trusted: End | None) -> None:
        search = self.search
        if search.has_start:  # which no rival may displace
            self._queue(None, End(math.inf, search.sample(1)[0]))
        if saved := search.restore():
            self._restore(saved)
        with closing(self.descent.run(self._starts(), saved, self._offer)) as descents:
            for index, end in descents:
                if (parent := self.parents[index]) and same(search, parent, end):
                    search.ends.pop()  # falling back is not finding again
                best = self.elite[0] if self.elite else end
                is_gain = end.value < best.value and not same(search, best, end)
                self.idle = 0 if is_gain else self.idle + 1
                self.donors += ranked([best, end])[1:]
                self._admit(end)
                if self.idle >= (_SHORT_STALL if trusted and self._confirms(trusted) else stall):
                    break

    def _confirms(self, trusted: End) -> bool:
        search = self.search
        is_found = any(same(search, trusted, best) for best in self.elite[:1])
        return is_found and same(search, trusted, search.best)

    def _offer(self, descent: State) -> None:
        """Without states, the log of a long round's curvatures would take gigabytes."""

        def state() -> State:
            nobody = End(math.nan, np.zeros(self.search.size))
            return {
                "elite": as_rows(self.elite),
                "donors": as_rows(self.donors),
                "waiting": as_rows(self.waiting),
                "parents": as_rows([one or nobody for one in self.parents]),
                "counts": np.array([self.idle, self.has_grafted]),
                **descent,
            }

        self.search.offer(state)

    def _restore(self, saved: State) -> None:
        self.elite, self.donors, self.waiting, parents = (
            as_ends(saved[name]) for name in ("elite", "donors", "waiting", "parents")
        )
        self.parents = [None if math.isnan(one.value) else one for one in parents]
        self.idle, self.has_grafted = saved["counts"].tolist()

    def _admit(self, end: End) -> None:
        elite: list[End] = []
        for one in ranked([*self.elite, end]):
            if not elite or clearly_worse(self.search, one, elite[-1]):
                elite.append(one)
        self.elite = elite[:_ELITE]

    def _starts(self) -> Iterator[End]:
        while True:
            if not self.waiting:
                self.has_grafted = not self.has_grafted and self._graft()
                if not self.has_grafted:
                    self._breed()
            yield self.waiting.pop(0)

    def _graft(self) -> bool:
        donors, self.donors = self.donors, []
        if donors and (grafted := graft(self.search, self.elite[0], donors, self.descent.coupled)):
            self._queue(self.elite[0], grafted)
            self._admit(grafted)
        return bool(self.waiting)

    def _breed(self) -> None:
        search = self.search
        parents = [self._parent() for _ in range(min(search.width // 2, 8))]
        points = np.stack([self._hops(one) if one else self._fresh() for one in parents])
        values = search.evaluate(points.reshape(-1, search.size)).reshape(points.shape[:2])
        for parent, candidates, scores in zip(parents, points, values, strict=True):
            self._queue(parent, End(scores.min(), candidates[scores.argmin()]))

    def _queue(self, parent: End | None, start: End) -> None:
        self.parents.append(parent)
        self.waiting.append(start)

    def _parent(self) -> End | None:
        rng, is_early = self.search.rng, len(self.parents) < min(2 * self.search.width, 32)
        if is_early or len(self.elite) < 2 or rng.random() < _FRESH:
            return None
        return self.elite[int(len(self.elite) * rng.random() ** 2)]

    def _fresh(self) -> Floats:
        """Half the time they lean to the middle, since extreme rates make plateaus."""
        points, rng = self.search.sample(_CANDIDATES), self.search.rng
        return points if rng.random() < 0.5 else (points + rng.random(points.shape)) / 2

    def _hops(self, parent: End) -> Floats:
        rng, shape, point = self.search.rng, (_CANDIDATES, self.search.size), parent.point
        elite = np.array([one.point for one in self.elite])
        other, another = elite[rng.integers(len(elite), size=(2, _CANDIDATES))]
        anywhere, draws = rng.random((2, *shape))
        some = draws <= np.maximum(draws.min(axis=1, keepdims=True), rng.uniform(0.05, 0.5))
        extreme = draws < 0.7 * (2 * point - 1) ** 2
        moves = (  # redraw some, redraw the extreme, cross, shift by a difference, drift
            np.where(some, anywhere, point),
            np.where(extreme, anywhere, point),
            np.where(some, other, point),
            point + rng.uniform(0.3, 1) * (other - another),
            point + rng.uniform(0.1, 0.6) * (anywhere - point),
        )
        return reflect(moves[rng.integers(len(moves))] + 0.02 * rng.standard_normal(shape))
