"""Slopes, values in gaps, and the noise of one measured curve."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ratecraft.arrays import Floats

_LONGEST_GAP = 2.5  # in units of the curve's usual step
_QUARTILE = 0.6745  # of the standard normal distribution


def stineman_slopes(times: Floats, values: Floats) -> Floats:
    """At each point, that of the circle through it and its neighbours in a square plot."""
    width, height = np.ptp(times), np.ptp(values) or 1.0
    h, d = np.diff(times) / width, np.diff(values) / height
    secants, squares = d / h, h * h + d * d
    inner = (d[:-1] * squares[1:] + d[1:] * squares[:-1]) / (
        h[:-1] * squares[1:] + h[1:] * squares[:-1]
    )
    neighbours = inner if len(inner) else secants
    first, last = (_end_slope(secants[end], neighbours[end]) for end in (0, -1))
    slopes: Floats = np.r_[first, inner, last] * height / width
    return slopes


def _end_slope(secant: float, neighbour: float) -> float:
    excess = secant - neighbour
    if secant * excess >= 0:
        return secant + excess
    return secant + abs(secant) * excess / (abs(secant) + abs(excess))


def filled(times: Floats, values: Floats, wanted: Floats) -> Floats:
    """The curve at the wanted times: a cubic in short gaps, and NaN in long ones and outside."""
    if len(times) == len(wanted):
        return values
    if len(times) < 2:
        return np.full(len(wanted), np.nan)
    steps, slopes = np.diff(times), stineman_slopes(times, values)
    at = np.clip(np.searchsorted(times, wanted) - 1, 0, len(steps) - 1)
    step, before, after = steps[at], values[at], values[at + 1]
    x, rise = (wanted - times[at]) / step, after - before
    bend = (1 - x) * (slopes[at] * step - rise) - x * (slopes[at + 1] * step - rise)
    cubic = before + x * rise + x * (1 - x) * bend
    is_bridged = (x > 0) & (x < 1) & (step <= _LONGEST_GAP * np.median(steps))
    between = np.clip(cubic, np.minimum(before, after), np.maximum(before, after))
    return np.where(is_bridged | (x == 0) | (x == 1), between, np.nan)


def roughness(times: Floats, values: Floats) -> float:
    """The noise level that fourth differences show, to which a smooth curve adds little."""
    size = min(len(times), 5)
    nodes = sliding_window_view(times / (np.ptp(times) or 1), size)
    weights = 1 / (nodes[:, :, None] - nodes[:, None] + np.eye(size)).prod(axis=2)
    differences = np.vecdot(weights, sliding_window_view(values, size))
    return float(np.median(abs(differences) / np.linalg.norm(weights, axis=1)) / _QUARTILE)
