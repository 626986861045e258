"""Moves for Markov chains in a region under a standard normal prior, fitted to its points."""

import math
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Bools, Floats, Ints

_PRIOR_WEIGHT = 0.05  # keeps chains moving where no piece has been fitted
_MOVES, _MOVES_OF_A_BAD_FIT = (0.55, 0.15, 0.3), (0.3, 0.6, 0.1)
_DEEPEST = 5


class Piece(NamedTuple):
    """A Gaussian."""

    weight: float
    mean: Floats
    widths: Floats
    axes: Floats
    """A row for each width."""


class Mixture:
    """Gaussians that follow the region's islands and bends, and the prior itself."""

    def __init__(self, points: Floats) -> None:
        points = points[np.unique(points.sum(axis=1), return_index=True)[1]]
        size = points.shape[1]
        prior = Piece(_PRIOR_WEIGHT * len(points), np.zeros(size), np.ones(size), np.eye(size))
        self.fitted = _fit(points, _DEEPEST) if len(points) > 2 * size else []
        # The deepest points, which have the most descendants, would stick in a Gaussian's tail.
        halos = [
            Piece(count / 2, mean, widths * (1 + 1.5 / math.sqrt(size)), axes)
            for count, mean, widths, axes in self.fitted
        ]
        self._pieces = [prior, *self.fitted, *halos]
        counts = np.array([piece.weight for piece in self._pieces])
        self._weights = counts / counts.sum()

    def propose(
        self, points: Floats, strides: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Bools, Ints]:
        """New points, which of them Metropolis and Hastings accept in the region, and their moves.

        A point drifts within a piece that it may belong to (move 0), creeps under the prior alone,
        which needs no good fit (1), or jumps to any piece (2). The first two have `strides`.
        Drifts and jumps keep the mixture as it is, so one ratio serves them.
        """
        count = len(points)
        densities, excess = self._densities(points)
        own = (densities.cumsum(axis=0) < rng.random(count) * densities.sum(axis=0)).sum(axis=0)
        moves = rng.choice(3, count, p=_MOVES if strides[0] > 0.2 else _MOVES_OF_A_BAD_FIT)
        chosen = np.choose(moves, [own, 0, rng.choice(len(self._pieces), count, p=self._weights)])
        reach = np.append(strides, math.inf)[moves] * np.exp(rng.uniform(-1, 1, count))
        reach = np.minimum(reach, 1)[:, None]
        moved, kept = reach * rng.standard_normal(points.shape), np.sqrt(1 - reach**2)
        for index, (_, mean, widths, axes) in enumerate(self._pieces):
            rows = chosen == index
            moved[rows] = mean + kept[rows] * (points[rows] - mean) + (moved[rows] * widths) @ axes
        is_likely = self._densities(moved)[1] - excess < rng.exponential(size=count)
        return moved, is_likely | (moves == 1), moves

    def _densities(self, points: Floats) -> tuple[Floats, Floats]:
        """Each piece's part in each point, and the log of the mixture over the prior."""
        logs = np.empty((len(self._pieces), len(points)))
        for row, (count, mean, widths, axes) in zip(logs, self._pieces, strict=True):
            standard = (points - mean) @ (axes.T / widths)
            row[:] = math.log(count) - np.log(widths).sum() - np.vecdot(standard, standard) / 2
        highest = logs.max(axis=0)
        parts = np.exp(logs - highest)
        return parts, highest + np.log(parts.sum(axis=0)) - logs[0]


def _fit(points: Floats, depth: int) -> list[Piece]:
    """Halves the points again and again, and keeps the cuts that pay."""
    count, size = points.shape
    mean = points.mean(axis=0)
    _, lengths, axes = np.linalg.svd(points - mean, full_matrices=False)
    whole = [Piece(count, mean, np.maximum(lengths / math.sqrt(count - size), 1e-14), axes)]
    least = 10 + 3 * size
    if not depth or count < 2 * least:
        return whole
    side = _best_cut(np.hstack([points - mean, (points - mean) @ axes.T]), least)
    parts = _fit(points[side], depth - 1) + _fit(points[~side], depth - 1)
    return min(whole, parts, key=_cost)


def _best_cut(projections: Floats, least: int) -> Bools:
    """The split, along any of the centred columns, that explains most of that column's spread."""
    count, order = len(projections), projections.argsort(axis=0)
    below = np.arange(1, count)[:, None]
    sums = np.take_along_axis(projections, order, axis=0).cumsum(axis=0)[:-1]
    explained = sums**2 / (below * (count - below) * (projections.var(axis=0) + 1e-300))
    allowed = explained[least - 1 : count - least]
    row, column = np.unravel_index(allowed.argmax(), allowed.shape)
    side = np.zeros(count, dtype=bool)
    side[order[: least + row, column]] = True
    return side


def _cost(pieces: list[Piece]) -> float:
    """Minus the log-likelihood but for a constant, and a price for each fitted number."""
    return sum(
        count * float(np.log(widths).sum() - math.log(count)) + 2 * len(mean) * (len(mean) + 3)
        for count, mean, widths, _ in pieces
    )
