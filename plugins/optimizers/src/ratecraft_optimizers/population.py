"""What the population methods share."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.search import End, Search


class Population:
    """Independent groups of points that advance together, so that they fill one batch."""

    def __init__(
        self, search: Search, groups: int, members: int, corner: Floats | float = 0, side: float = 1
    ) -> None:
        self._search = search
        points = corner + side * search.sample(groups * members)
        self.points = points.reshape(groups, members, search.size)
        self.values = self.evaluate(self.points)

    def evaluate(self, points: Floats) -> Floats:
        flat = points.reshape(-1, self._search.size)
        return self._search.evaluate(flat).reshape(points.shape[:-1])

    def offer(self, points: Floats) -> Floats:
        """Replaces each member by its counterpart where that is better. Returns their values."""
        values = self.evaluate(points)
        better = values < self.values
        np.copyto(self.points, points, where=better[..., None])
        np.copyto(self.values, values, where=better)
        return values

    def leaders(self) -> list[End]:
        return [
            End(float(values.min()), points[values.argmin()].copy())
            for points, values in zip(self.points, self.values, strict=True)
        ]


@contextmanager
def population(
    search: Search, groups: int, members: int, corner: Floats | float = 0, side: float = 1
) -> Iterator[Population]:
    """Each group's best member becomes an end of the search, however the block is left."""
    living = Population(search, groups, members, corner, side)
    try:
        yield living
    finally:
        search.ends += living.leaders()


def rounds(search: Search, count: int) -> Iterator[float]:
    """The fraction done before each of `count` rounds, which the search shows as progress."""
    for index in range(count):
        search.done = index / count
        yield search.done


def reflect(points: Floats) -> Floats:
    """Folds points back into the unit box. Clipping would crowd them on its faces."""
    folded: Floats = np.abs(points - 2 * np.rint(points / 2))
    return folded
