"""Ways to compare a track's values with its rate. Each is linear in the rate at the knots."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft_kinfer.curves import stineman_slopes
from ratecraft_kinfer.tracks import Track, averaged


class Contrast(NamedTuple):
    """The residuals are `target - explained(rates)`, for rates as (..., knots)."""

    target: Floats
    explained: Callable[[Floats], Floats]
    constant: float = 0.0
    """What the residuals' density adds to minus its logarithm, at a noise level of 1."""


Rule = Callable[[Track], Contrast]


def slopes(track: Track) -> Contrast:
    knots, curve = np.unique(track.knots), averaged(track.times[track.knots], track.values)
    return Contrast(stineman_slopes(*curve), lambda rates: rates[..., knots])


def euler(track: Track) -> Contrast:
    return _increments(track, lambda rates: rates[..., :-1])


def trapezoid(track: Track) -> Contrast:
    return _increments(track, _midway)


def cubic(track: Track) -> Contrast:
    """The trapezoid rule less the leading term of its error."""
    steps = np.diff(track.times)
    if len(steps) < 2 or steps.min() < 1e-9 * steps.max():  # an input jumps
        return trapezoid(track)

    def mean(rates: Floats) -> Floats:
        bends: Floats = np.diff(np.gradient(rates, track.times, axis=-1, edge_order=2))
        return _midway(rates) - steps / 12 * bends

    return _increments(track, mean)


def _midway(rates: Floats) -> Floats:
    return (rates[..., :-1] + rates[..., 1:]) / 2


def _increments(track: Track, mean_rates: Callable[[Floats], Floats]) -> Contrast:
    """Neighbouring increments share a reading's noise. Their centred running sums do not."""
    steps, shares = np.diff(track.times), track.weights**2 / np.sum(track.weights**2)

    def centred(values: Floats) -> Floats:
        result: Floats = (values - np.vecdot(values, shares)[..., None]) * track.weights
        return result

    def explained(rates: Floats) -> Floats:
        sums = np.zeros(rates.shape)
        np.cumsum(steps * mean_rates(rates), axis=-1, out=sums[..., 1:])
        return centred(sums.take(track.knots, axis=-1))

    log_determinant = np.log(np.linalg.norm(track.weights)) - np.log(track.weights).sum()
    constant = log_determinant + (len(track.rows) - 1) * np.log(2 * np.pi) / 2
    return Contrast(centred(track.values), explained, constant)
