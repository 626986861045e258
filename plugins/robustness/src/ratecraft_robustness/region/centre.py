"""The point of a region in the unit box that lies farthest from any failure in the box."""

import math
from collections.abc import Callable

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft_robustness.region.mixture import Mixture

_STARTS, _ROUNDS = 4, 8
_RESOLUTION = 1.04
_NEAREST = 1e-10
_STRIDES = np.array([0.15, 0.5, 1.5, 5])[:, None]  # in units of the present clearance


def deepest_point(
    works: Callable[[Floats], Bools], points: Floats, matters: Bools
) -> tuple[Floats, float]:
    """The point, and the distance at which the first ray from it meets a failure.

    Rays follow each parameter that matters and each principal axis. The best of some starts then
    moves away from its nearest failures for as long as that helps.
    """
    middle = points.mean(axis=0)
    if not matters.any():
        return middle, math.inf
    points = np.where(matters, points, middle)
    single = np.eye(len(matters))[matters]
    axes = np.linalg.svd((points - middle)[:, matters], full_matrices=False)[2] @ single
    rays = np.vstack([single, axes, -single, -axes])
    pieces = Mixture(points[:, matters]).fitted
    roomiest = sorted(pieces, key=lambda piece: -piece.widths.min())[:_STARTS]
    means = [middle * ~matters + piece.mean @ single for piece in roomiest]
    starts = np.vstack([middle, *means, points[:_STARTS]])
    best, clearance = starts[-1], 0.0
    for _ in range(_ROUNDS):
        starts = starts[works(starts)]
        clearances = _clearances(works, starts, rays, clearance)
        if not (clearances > clearance).any():
            break
        best, clearance = starts[clearances.argmax()], float(clearances.max())
        blocked = ~works(np.clip(best + clearance * np.array([[[1.05]], [[1.5]]]) * rays, 0, 1))
        away = blocked.astype(float) @ -rays
        away /= np.linalg.norm(away, axis=1, keepdims=True) + 1e-300
        starts = np.clip(best + clearance * _STRIDES * away[:, None], 0, 1).reshape(-1, len(best))
    return best, clearance


def _clearances(
    works: Callable[[Floats], Bools], starts: Floats, rays: Floats, to_beat: float
) -> Floats:
    """Bisects on a log scale, and drops each start as soon as it cannot be the best."""
    low = np.full(len(starts), max(to_beat, _NEAREST))
    high = np.full(len(starts), math.sqrt(rays.shape[1]))
    radius = low * _RESOLUTION
    while len(rows := np.flatnonzero(high > _RESOLUTION * low.max(initial=0))):
        ends = starts[rows, None] + radius[rows, None, None] * rays
        is_clear = works(np.clip(ends, 0, 1)).all(axis=1)
        clear, blocked = rows[is_clear], rows[~is_clear]
        low[clear], high[blocked] = radius[clear], radius[blocked]
        radius = np.sqrt(low * high)
    return low
