"""The points that a search remembers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats


class End(NamedTuple):
    """Where one start, chain or population finished, in the unit box."""

    value: float
    point: Floats
    converged: bool = False
    """Whether a local method found that it could go no lower."""


def as_rows(ends: Sequence[End]) -> Floats:
    """For a saved state. `as_ends` reads them back."""
    return np.array([np.append([end.value, end.converged], end.point) for end in ends])


def as_ends(rows: Floats) -> list[End]:
    return [End(float(row[0]), row[2:], bool(row[1])) for row in rows]


class Improvement(NamedTuple):
    evaluations: int
    seconds: float
    best: End
