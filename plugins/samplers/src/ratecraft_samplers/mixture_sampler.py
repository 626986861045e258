"""The default sampler: a crowd of walkers maps the posterior, and the map guides the chains."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.sampling import Posterior, Sampler, State
from ratecraft_samplers import guided
from ratecraft_samplers.moves import root_of

_WALKERS = 256
_MOST_ROUNDS = 40
_MOST_EXPLORED = 30  # parameters; beyond that, annealing is slow and seldom finds a mode
_SURVIVING = 0.3  # the effective share of the points that each cooling leaves
_REHEATING = (1 / 8, 1 / 64, 1 / 512, 1 / 128, 1 / 32, 1 / 8, 1 / 2, 1)
_LANDMARKS = 3000
_LANDMARKS_SHARE = 0.2
_MOST_LEARNED = 16_000


class Crowd(NamedTuple):
    """Every point of some walkers' last steps, walker by walker."""

    points: Floats
    log_density: Floats

    def take(self, rows: Ints | slice) -> "Crowd":
        return Crowd(self.points[rows], self.log_density[rows])

    def joined(self, other: "Crowd") -> "Crowd":
        return Crowd(*map(np.concatenate, zip(self, other, strict=True)))


class MixtureSampler(Sampler):
    """Finds the modes by sequential Monte Carlo, and moves within and between them by a mixture."""

    name: ClassVar[str] = "mixture"

    explore: bool | None = None
    """Whether to search the whole box for further modes. By default, up to 30 parameters."""

    def begin(self, posterior: Posterior) -> State:
        starts = posterior.starts(max(self.chains, 4 * posterior.size + 16))
        crowd = _settle(posterior, Crowd(starts, posterior.log_density(starts)))
        is_wanted = posterior.size <= _MOST_EXPLORED if self.explore is None else self.explore
        warm = _anneal(posterior, _scatter(posterior), 0, _warmth(posterior)) if is_wanted else None
        if far := _anneal(posterior, warm, _warmth(posterior), 1):
            crowd = crowd.joined(far)
        state: State = {"explored": np.array(bool(far))}
        guided.learn(state, crowd.points)
        weights = guided.log_weights(state, *crowd)
        crowd = crowd.take(
            np.flatnonzero(weights > np.quantile(weights, 0.75) - 10 - posterior.size)
        )
        # The guide must not forget a light mode or a far tail just because no chain is there now.
        # The far ends of a curved ridge are slow to reach from within. They are known to walkers
        # that have cooled from where it is thick.
        warm = warm or _warmed(posterior, crowd, _REHEATING)
        landmarks = crowd.joined(warm).joined(_warmed(posterior, crowd.joined(warm), [1])).points
        state["landmarks"] = landmarks[_evenly(len(landmarks), _LANDMARKS)]
        guided.widen(state, state["landmarks"], _LANDMARKS_SHARE)
        return state | crowd.take(_evenly(len(crowd.points), self.chains))._asdict()

    def step(self, posterior: Posterior, state: State) -> None:
        guided.move(posterior, state)

    def tune(self, posterior: Posterior, state: State, points: Floats, densities: Floats) -> None:
        crowd = Crowd(points.reshape(-1, posterior.size), densities.ravel())
        count = min(densities.size, 500 * posterior.size + 1000, _MOST_LEARNED)
        crowd = crowd.take(_evenly(densities.size, count))
        guided.learn(state, crowd.points)
        # Chains stick where the guide is too thin.
        weights = guided.log_weights(state, *crowd)
        guided.widen(state, crowd.points[weights >= np.quantile(weights, 0.9)], 0.2)
        guided.widen(state, state["landmarks"], _LANDMARKS_SHARE)

    def findings(self, state: State) -> Iterator[str]:
        if not state["explored"] and self.explore is not False:
            yield (
                "The chains began near the fit, and no search was made for modes far from it. "
                "`explore: true` makes one, if the budget allows."
            )


def _settle(posterior: Posterior, crowd: Crowd) -> Crowd:
    """Walks from near the fit until the crowd has stopped spreading."""
    state: State = {}
    spreads: list[Floats] = []
    for _ in range(_MOST_ROUNDS):
        crowd = _walk(posterior, state, crowd, np.ones(len(crowd.points)), 1.0) or crowd
        spreads.append(np.log(root_of(crowd.points).diagonal()))
        # Over two rounds, as growth is slow where it has far to go in one direction alone.
        if len(spreads) > 2 and (spreads[-1] - spreads[-3]).max() < 0.25:
            break
    return crowd


def _warmth(posterior: Posterior) -> float:
    """The power that flattens the posterior as far as still leaves the two overlapping."""
    return 1 / (1 + 4 / math.sqrt(posterior.size))


def _warmed(posterior: Posterior, crowd: Crowd, factors: Iterable[float]) -> Crowd:
    """Walks on the flattened posterior, at each of these multiples of its power.

    A guide is inflated for hotter walkers, who would else be slow to leave it.
    """
    state: State = {}
    for last, factor in itertools.pairwise([1, *factors]):
        weights, inflation = np.ones(len(crowd.points)), math.sqrt(max(last / factor, 1))
        coldness = factor * _warmth(posterior)
        crowd = _walk(posterior, state, crowd, weights, coldness, inflation) or crowd
    return crowd


def _scatter(posterior: Posterior) -> Crowd | None:
    if not posterior.affords(8 * _WALKERS):
        return None
    points = posterior.rng.random((8 * _WALKERS, posterior.size))
    return Crowd(points, posterior.log_density(points, rough=True))


def _anneal(posterior: Posterior, crowd: Crowd | None, coldness: float, end: float) -> Crowd | None:
    """Waste-free sequential Monte Carlo, from one power to another. None if it is not finished."""
    state: State = {}
    while crowd and coldness < end:
        crowd = crowd.take(np.flatnonzero(np.isfinite(crowd.log_density)))
        if len(crowd.points) < 2 * posterior.size + 8:
            return None
        heights = crowd.log_density - crowd.log_density.max()
        cooling = _cooling(heights, end - coldness)
        coldness = end if cooling == end - coldness else coldness + cooling
        crowd = _walk(posterior, state, crowd, np.exp(cooling * heights), coldness)
    return crowd


def _cooling(heights: Floats, most: float) -> float:
    """The largest rise in the posterior's power that leaves enough of the points effective."""
    while True:
        weights = np.exp(most * heights)
        if weights.mean() ** 2 >= _SURVIVING * (weights**2).mean():
            return most
        most *= 0.8


def _walk(
    posterior: Posterior,
    state: State,
    crowd: Crowd,
    weights: Floats,
    coldness: float,
    inflation: float = 1.0,
) -> Crowd | None:
    """Resamples walkers from a weighted crowd and moves them. None if the budget forbids it."""
    steps = 8 + min(posterior.size // 2, 24)
    if not posterior.affords(steps * _WALKERS):
        return None

    def resampled(count: int) -> Crowd:
        marks = (np.arange(count) + posterior.rng.random()) / count
        return crowd.take((weights.cumsum() / weights.sum())[:-1].searchsorted(marks))

    guided.learn(state, resampled(len(weights)).points)
    guided.inflate(state, inflation)
    state |= resampled(_WALKERS)._asdict()
    points, densities = np.empty((_WALKERS, steps, posterior.size)), np.empty((_WALKERS, steps))
    for step in range(steps):
        guided.move(posterior, state, coldness)
        points[:, step], densities[:, step] = state["points"], state["log_density"]
    return Crowd(points.reshape(-1, posterior.size), densities.ravel())


def _evenly(total: int, count: int) -> Ints:
    return np.arange(count) * total // count
