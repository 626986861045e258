"""The share of a standard normal prior in which a function is at most zero, with points from there.

A large share is counted among plain draws. A small one is a product of larger ones, over a ladder
of levels of the function. A pilot run chooses the levels and the moves between them, and is then
thrown away. So the runs that follow have no bias, and the descendants of each first draw are
independent of any other's, which gives the interval.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Bools, Floats, Ints
from ratecraft_robustness.region.mixture import Mixture

SMALLEST = 1e-12
PLAIN_FROM = 0.01

_STEPS = 5  # of each chain at each level; one state in so many passes to the next
_CHAINS_AT_ONCE = 4000
_MOST_UNCOUNTED_STEPS = 10
_ACCEPTANCE, _LONGEST_STRIDE = 0.35, 2
_LEAST_PASSED = 100
_PATIENCE = 100_000  # draws on a plateau, or in search of a region that no ladder leads to
_SPREADING_STEPS = 10


class Points(NamedTuple):
    places: Floats
    values: Floats
    families: Ints
    """The first draw that each descends from."""

    def take(self, rows: Ints | Bools | slice) -> "Points":
        return Points(self.places[rows], self.values[rows], self.families[rows])


def _joined(parts: Iterable[Points]) -> Points:
    return Points(*map(np.concatenate, zip(*parts, strict=True)))


class Share(NamedTuple):
    fraction: float
    lower: float
    upper: float
    method: str
    points: Floats
    """In the region, with equal weights."""

    @property
    def spread(self) -> float:
        """Half the interval's length on a log scale."""
        return math.log(self.upper / self.lower) / 2 if self.lower else math.inf


@dataclass
class Rung:
    """Chains move where the function is at most `ceiling`, and pass on what is at most `level`."""

    ceiling: float = math.inf
    mixture: Mixture | None = None
    """None draws from the prior."""
    strides: Floats = field(default_factory=lambda: np.array([1, 0.5]))
    level: float = math.inf
    effort: float = 1.0
    """Its number of chains, relative to the usual."""


def binomial_interval(hits: int, draws: int, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's."""
    from scipy.special import betaincinv

    tail = (1 - confidence) / 2
    lower = betaincinv(hits, draws - hits + 1, tail) if hits else 0
    return float(lower), float(betaincinv(hits + 1, draws - hits, 1 - tail) if hits < draws else 1)


class Explorer:
    def __init__(
        self,
        function: Callable[[Floats], Floats],
        size: int,
        rng: np.random.Generator,
        is_spent: Callable[[], bool] = lambda: False,
    ) -> None:
        self._function, self._size, self._rng, self._is_spent = function, size, rng, is_spent
        self._chains = 1000 + 25 * size
        self._hits: list[Floats] = []
        self._pilot = self._draw(0)
        self.draws = self.failures = 0
        """Of plain draws."""
        self.closest = (math.inf, np.zeros(size))
        """The least value so far, and where it was."""

    def count(self, draws: int, confidence: float) -> Share:
        """Adds plain draws, and returns the estimate from all so far."""
        for start in range(0, draws, 4 * _CHAINS_AT_ONCE):
            if start and self._is_spent():
                break
            drawn = self._draw(min(draws - start, 4 * _CHAINS_AT_ONCE))
            self._pilot = max(self._pilot, drawn, key=lambda points: len(points.values))
            self._hits.append(drawn.places[drawn.values <= 0])
            self.draws += len(drawn.values)
            self.failures += int(np.isinf(drawn.values).sum())
        hits = np.concatenate(self._hits)
        interval = binomial_interval(len(hits), self.draws, confidence)
        return Share(len(hits) / self.draws, *interval, "plain draws", hits)

    def measure(self, plain: Share, precision: float, confidence: float) -> Share:
        """Improves on a `count` until the interval's `spread` is at most `precision`."""
        if plain.fraction < PLAIN_FROM and (ladder := self.find_ladder()):
            share = self._climb(ladder, precision, confidence)
            if share.fraction and share.upper > plain.lower:  # else it has missed a piece
                return share
        while plain.spread > precision and (plain.fraction or self.draws < _PATIENCE):
            if self._is_spent():
                break
            plain = self.count(_CHAINS_AT_ONCE * _STEPS, confidence)
        return plain

    def find_ladder(self) -> list[Rung] | None:
        """Levels that lead from the plain draws to the region, if any do."""
        ladder, seeds, seen, share = [Rung()], self._pilot, self._pilot, 1.0
        while True:
            rung, tried = ladder[-1], len(seen.values)
            rung.level = _next_level(seen.values)
            passed = seen.take(seen.values <= rung.level)
            patience = min(_PATIENCE, share / SMALLEST)
            while len(passed.values) < _LEAST_PASSED and tried < patience and not self._is_spent():
                passed = _joined([passed, self._walk(rung, seeds, _CHAINS_AT_ONCE)])
                tried += _CHAINS_AT_ONCE * _STEPS
            seeds, share = passed, share * len(passed.values) / tried
            if not share or (rung.level > 0 and (share < SMALLEST or self._is_spent())):
                return None
            rung.effort = min(tried / len(seeds.values), _PATIENCE / self._chains) / _STEPS
            if rung.level == 0:
                return ladder
            moves = Mixture(self._resampled(seeds, min(len(seeds.values), 4000)).places)
            ladder.append(Rung(rung.level, moves, rung.strides))
            seen = self._walk(ladder[-1], seeds, self._chains, is_tuning=True)

    def spread_out(self, points: Floats, count: int) -> Floats:
        """So many points of the region, with repeats moved apart."""
        if len(np.unique(points.sum(axis=1))) == len(points) >= count:
            return points[:count]
        rung = Rung(0, Mixture(self._rng.permutation(points)[:4000]), level=0)
        chains = Points(points, np.zeros(len(points)), np.arange(len(points)))
        chains = self._resampled(chains, count)
        for _ in range(_SPREADING_STEPS):
            chains = self._step(rung, chains, is_tuning=True)
        return self._rng.permutation(chains.places)

    def _climb(self, ladder: list[Rung], precision: float, confidence: float) -> Share:
        from scipy.special import stdtrit

        ends: list[Points] = []
        weights: list[Floats] = []
        totals = np.empty(0)  # by family: an estimate of the share from each first draw
        share = Share(0, 0, 1, "subset simulation", self._pilot.places[:0])
        while not ends or (share.spread > precision and not self._is_spent()):
            points, weight = self._pilot, 1.0
            for rung in ladder:
                if len(points.values):
                    chains = math.ceil(rung.effort * self._chains)
                    weight *= (len(points.values) / chains if rung.mixture else 1) / _STEPS
                    points = self._walk(rung, points, chains)
            ends.append(points)
            weights.append(np.full(len(points.values), weight))
            roots = math.ceil(ladder[0].effort * self._chains)
            totals = np.append(totals, weight * np.bincount(points.families, minlength=roots))
            if mean := float(totals.mean()):
                # The variance is itself uncertain where a few families make most of it.
                squares = np.square(totals / mean - 1)
                freedom = squares.sum() ** 2 / np.square(squares).sum()
                error = math.sqrt(squares.sum()) / len(totals)
                factor = math.exp(stdtrit(freedom, (1 + confidence) / 2) * error)
                share = share._replace(fraction=mean, lower=mean / factor, upper=mean * factor)
        every, chances = _joined(ends), np.concatenate(weights)
        if not len(chances):
            return share
        rows = self._rng.choice(len(chances), len(chances), p=chances / chances.sum())
        return share._replace(upper=min(share.upper, 1), points=every.places[rows])

    def _walk(self, rung: Rung, seeds: Points, count: int, is_tuning: bool = False) -> Points:
        """The states, of so many chains from the seeds, that are within the rung's level."""
        starts, passed = self._resampled(seeds, count), []
        uncounted = min((self._size - 1) // 2, _MOST_UNCOUNTED_STEPS)  # copies first move apart
        if not rung.mixture:
            starts, uncounted = starts._replace(families=np.arange(count)), 0
        for first in range(0, count, _CHAINS_AT_ONCE):
            chains = starts.take(slice(first, first + _CHAINS_AT_ONCE))
            for step in range(-uncounted, _STEPS):
                chains = self._step(rung, chains, is_tuning)
                if step >= 0:
                    passed.append(chains.take(chains.values <= rung.level))
        return _joined(passed)

    def _step(self, rung: Rung, chains: Points, is_tuning: bool) -> Points:
        if not rung.mixture:
            return self._draw(len(chains.values))._replace(families=chains.families)
        places, taken, moves = rung.mixture.propose(chains.places, rung.strides, self._rng)
        values = np.full(len(places), math.inf)
        values[taken] = self._evaluate(places[taken])
        taken &= values <= rung.ceiling
        if is_tuning:
            rates = (np.bincount(moves, taken, 2)[:2] + 1) / (np.bincount(moves, None, 2)[:2] + 1)
            rung.strides = np.minimum(rung.strides * rates / _ACCEPTANCE, _LONGEST_STRIDE)
        places[~taken], values[~taken] = chains.places[~taken], chains.values[~taken]
        return Points(places, values, chains.families)

    def _draw(self, count: int) -> Points:
        places = self._rng.standard_normal((count, self._size))
        return Points(places, self._evaluate(places), np.arange(count))

    def _evaluate(self, places: Floats) -> Floats:
        if not len(places):
            return np.empty(0)
        values = self._function(places)
        if values.min() < self.closest[0]:
            self.closest = float(values.min()), places[values.argmin()].copy()
        return values

    def _resampled(self, points: Points, count: int) -> Points:
        """Each point as nearly equally often as can be, and so too each family."""
        rows = (np.arange(count) + self._rng.random()) * (len(points.values) / count)
        return points.take(points.families.argsort(kind="stable")[rows.astype(int)])


def _next_level(values: Floats) -> float:
    level = float(np.quantile(values, 1 / _STEPS, method="lower"))
    if level <= 0 or np.mean(values <= 0) > 0.4 / _STEPS:
        return 0.0
    is_plateau = np.mean(values <= level) > 0.7
    return math.nextafter(level, 0) if is_plateau else level
