"""A mixture of Student's t distributions, fitted to points."""

from typing import NamedTuple, Self

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.batches import in_chunks
from ratecraft_samplers.moves import covariance_root

_DOUBLINGS = 6
_ITERATIONS = 3
_LEAST_GAIN = 0.02  # in log density for each point that was held out
_CUTS_TRIED = 12
_SHARES = np.array([[0.3], [0.6], [0.85], [0.97]])  # that a finer mixture may get
_LEAST_SHARE = 2e-3


class Mixture(NamedTuple):
    shares: Floats
    means: Floats
    roots: Floats
    """(components, size, size), lower triangular."""
    whiteners: Floats
    """Their inverses."""

    @property
    def freedom(self) -> float:
        """Tails heavier than a normal's, by about as much in any number of dimensions."""
        return 8 + len(self.means.T) / 2

    def judge(self, points: Floats) -> tuple[Floats, Floats]:
        """Squared distances, and log densities times shares, both as (points, components)."""
        origin = self.means[0]  # any point nearby, for the sake of rounding
        white = self.whiteners.reshape(-1, len(origin)) @ (points - origin).T
        white = white.reshape(*self.means.shape, -1)
        white -= self.whiteners @ (self.means - origin)[..., None]
        distances = np.einsum("kdn,kdn->kn", white, white).T
        heights = np.log(self.shares) - np.log(self.roots.diagonal(0, 1, 2)).sum(axis=1)
        power = (self.freedom + points.shape[1]) / 2
        return distances, heights - power * np.log1p(distances / self.freedom)

    def log_density(self, points: Floats) -> Floats:
        """But for a constant."""
        return log_sum(in_chunks(self.judge, 512, points)[1])

    def blended(self, other: Self, share: float) -> Self:
        shares = np.concatenate([(1 - share) * self.shares, share * other.shares])
        return type(self)(shares, *map(np.concatenate, zip(self[1:], other[1:], strict=True)))

    def refitted(self, points: Floats, iterations: int) -> Self:
        """By expectation and maximisation."""
        for _ in range(iterations):
            distances, joint = in_chunks(self.judge, 512, points)
            members = np.exp(joint - log_sum(joint)[:, None])
            trust = (self.freedom + points.shape[1]) / (self.freedom + distances)
            self = self.of(points, members, trust)
        return self

    @classmethod
    def of(cls, points: Floats, members: Floats, trust: Floats | float = 1.0) -> Self:
        """From each point's membership of each component. A nearly empty one is dropped."""
        counts = members.sum(axis=0)
        is_kept = counts >= min(points.shape[1] + 2, counts.max())
        means, covariances = [], []
        for weights in (members * trust).T[is_kept]:
            near = weights > 1e-4
            own, weights = points[near], weights[near] / weights[near].sum()
            means.append(weights @ own)
            covariances.append((own - means[-1]).T * weights @ (own - means[-1]))
        roots = covariance_root(np.array(covariances), counts[is_kept])
        shares = counts[is_kept] / counts[is_kept].sum()
        return cls(shares, np.array(means), roots, np.linalg.inv(roots).astype(np.float64))

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """Splits the components for as long as that helps on points that were held out.

        The coarser mixtures keep a share, and cover what a finer one fits too closely.
        Points that depend on each other must be neighbours, so that they are held out together.
        """
        is_held_out = np.arange(len(points)) * 32 // len(points) % 4 == 1
        seen, unseen = points[~is_held_out], points[is_held_out]
        level = cls.of(seen, np.ones((len(seen), 1))).refitted(seen, 1)
        best, heights = level.refitted(points, 1), level.log_density(unseen)
        for _ in range(_DOUBLINGS):
            labels = in_chunks(level.judge, 512, seen)[1].argmax(axis=1) * 2
            for label in np.unique(labels):
                labels[labels == label] += _halves(seen[labels == label])
            members = (labels[:, None] == np.unique(labels)).astype(float)
            level = cls.of(seen, members).refitted(seen, _ITERATIONS)
            blends = np.logaddexp(
                np.log(1 - _SHARES) + heights, np.log(_SHARES) + level.log_density(unseen)
            )
            chosen = blends.mean(axis=1).argmax()
            if not (blends[chosen] - heights).mean() > _LEAST_GAIN:
                break
            best = best.blended(level.refitted(points, 1), _SHARES[chosen, 0])
            heights = blends[chosen]
        return best._without_slivers()

    def _without_slivers(self) -> Self:
        is_kept = self.shares > _LEAST_SHARE
        shares, *rest = (part[is_kept] for part in self)
        return type(self)(shares / shares.sum(), *rest)


def log_sum(terms: Floats) -> Floats:
    top = terms.max(axis=1)
    total: Floats = top + np.log(np.exp(terms - top[:, None]).sum(axis=1))
    return total


def _halves(points: Floats) -> Ints:
    """0 or 1 for each point: the cut across one coordinate that two normals fit best."""
    count, size = points.shape
    least = 2 * size + 8
    if count < 3 * least:
        return np.zeros(count, dtype=int)
    centred = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-300)
    ordered, below = np.sort(centred, axis=0), np.arange(least, count - least)
    separation = ordered.cumsum(axis=0)[below - 1] ** 2 / (below * (count - below))[:, None]
    tried = np.argsort(-separation.max(axis=0))[:_CUTS_TRIED]
    cuts = (centred >= ordered[below[separation.argmax(axis=0)], np.arange(size)]).T[tried]

    def cost(part: Floats) -> float:
        if len(part) < least:
            return np.inf
        part = part - part.mean(axis=0)
        spread = np.linalg.slogdet(part.T @ part / len(part) + 1e-12 * np.eye(size))[1]
        return float(len(part) * (spread / 2 - np.log(len(part))))

    best: Ints = min(cuts, key=lambda cut: cost(centred[cut]) + cost(centred[~cut])).astype(int)
    return best
