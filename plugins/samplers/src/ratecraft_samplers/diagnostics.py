"""Whether chains have converged, by ArviZ's rank-normalised diagnostics."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats

LEAST_DRAWS = 50
"""In each chain. With fewer, the diagnostics are themselves too uncertain to go by."""


class Diagnosis(NamedTuple):
    r_hat: float
    ess_bulk: float
    ess_tail: float


def diagnose(values: Floats) -> Diagnosis:
    """Of one parameter's (chains, draws); NaN where they are too few or never move."""
    return Diagnosis(*_lazily(values))


def passes(values: Floats, r_hat: float, ess: float) -> bool:
    """Stops at the first diagnostic that fails."""
    found = _lazily(values)
    return next(found) < r_hat and all(size > ess for size in found)


def _lazily(values: Floats) -> Iterator[float]:
    if values.shape[1] < 4 or not np.ptp(values):
        yield from [np.nan] * 3
        return
    from arviz_stats.base import array_stats

    yield float(array_stats.rhat(values, method="rank"))
    yield float(array_stats.ess(values, method="bulk"))
    yield float(array_stats.ess(values, method="tail", prob=(0.05, 0.95)))
