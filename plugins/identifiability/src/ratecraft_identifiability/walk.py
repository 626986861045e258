"""One side of one profile: where to refit next, and where the threshold is crossed."""

import math
from collections.abc import Generator
from typing import Literal, NamedTuple

import numpy as np

from ratecraft.arrays import Floats

Ending = Literal["data", "bound", "failure", "unfinished"]

_LONGEST = 0.1  # of the bounds
_PRECISION = 0.005  # of the half-width
_MOST_REFITS = 150
_MOST_DOUBTS = 3


class Refit(NamedTuple):
    height: float
    """The root of the rise over the threshold, which is linear where the objective is quadratic."""
    point: Floats
    """In the unit box."""


class Walk:
    """`starts()` yields points to refit, and is sent each result. A failure has no finite height.

    A place is a distance from the optimum along the walk's axis.
    """

    def __init__(
        self, axis: int, sign: int, optimum: Floats, stride: Floats, rise: float, e_fold: float
    ) -> None:
        """`stride` is a first guess of the move that gains the height `rise`."""
        self.axis, self.sign, self.rise, self.e_fold = axis, sign, rise, e_fold
        self.origin = float(optimum[axis])
        self.limit = 1 - self.origin if sign > 0 else self.origin
        self.path = [Refit(0.0, optimum)]
        """The refits under the threshold, outwards."""
        self.failures: list[float] = []
        self.leaps: list[int] = []
        """Where the path goes on in another valley."""
        self.ending: Ending = "unfinished"
        self.reach = 0.0
        """The place where the interval ends."""
        self.beyond = optimum
        """The nearest refit past a crossing."""
        self.second_start: Floats | None = None
        """Another point from which to refit the end."""
        self.doubts, self.was_trapped = 0, False
        self._doubted_at = -1.0
        self._step = min(abs(stride[axis]), _LONGEST)
        self._direction = sign * stride / stride[axis]
        self._refits = 0

    @property
    def is_doubtful(self) -> bool:
        is_new = self.reach > self._doubted_at and self.doubts < _MOST_DOUBTS
        return self.ending == "data" and is_new

    def place(self, point: Floats) -> float:
        return self.sign * (float(point[self.axis]) - self.origin)

    def coordinate(self, place: float) -> float:
        return self.origin + self.sign * place if place < self.limit else float(self.sign > 0)

    def precision(self, place: float) -> float:
        return _PRECISION * min(place, self.e_fold) + 1e-13

    def leap(self, refit: Refit) -> None:
        """Goes on from a point beyond the end that has proved to be under the threshold."""
        is_drop = refit.height < self.path[-1].height - 0.1
        if is_drop or self.place(refit.point) > 1.05 * self.reach:
            self.leaps.append(len(self.path))
        self.path.append(refit)
        self.ending, self.reach = "unfinished", self.place(refit.point)
        self._direction = np.zeros_like(refit.point)
        self._step = min(max(self._step, self.reach * self.rise / 2), _LONGEST)

    def starts(self) -> Generator[Floats, Refit]:
        if (start := self.second_start) is not None:
            self.second_start, self._doubted_at, self.doubts = None, self.reach, self.doubts + 1
            start[self.axis] = self.coordinate(self.reach)
            if (found := (yield start)).height > 1 - 2 * _PRECISION:
                return
            self.was_trapped = True
            self.leap(found)
        longest = 0.0
        while self.reach < self.limit and self._refits < _MOST_REFITS:
            # After a failure a shorter step is tried, and then steps that might clear it.
            longest = max(longest, self._step)
            for step in (self._step, self._step / 3, 2 * longest, 4 * longest, self._step / 20):
                found = yield from self._refit(self.reach + step)
                if math.isfinite(found.height):
                    break
            else:
                self.ending = "failure"
                return
            if found.height <= 1:
                self._advance(found)
            elif (yield from self._narrow(found)):
                return
        self.ending = "bound" if self.reach >= self.limit else "unfinished"

    def _refit(self, place: float) -> Generator[Floats, Refit, Refit]:
        """From the path's extension, or if that fails from its last point."""
        place = min(place, self.limit)
        for direction in (self._direction, 0):
            start = np.clip(self.path[-1].point + direction * (place - self.reach), 0, 1)
            start[self.axis] = self.coordinate(place)
            self._refits += 1
            found = yield start
            if math.isfinite(found.height):
                return found
        self.failures.append(self.coordinate(place))
        return found

    def _advance(self, found: Refit) -> None:
        last, place = self.path[-1], self.place(found.point)
        if (step := place - self.reach) > self.precision(place):
            self._direction = (found.point - last.point) / step
        wanted, gained = min(self.rise, 1.01 - found.height), found.height - last.height
        self._step = min(step * wanted / max(gained, wanted / 4), _LONGEST) + self.precision(place)
        self.path.append(found)
        self.reach = place

    def _narrow(self, outside: Refit) -> Generator[Floats, Refit, bool]:
        """Closes in on a crossing, and returns whether there is one."""
        sides: list[bool] = []
        while True:
            height, width = self.path[-1].height, self.place(outside.point) - self.reach
            climb = min(outside.height, 3) - height
            share = (1 - height) / climb
            precision = self.precision(self.reach + share * width)
            if outside.height < 1.3 and min(share, 1 - share) * width < precision:
                break
            if width < precision:  # a cliff, unless the refit beyond it was trapped
                found = yield from self._refit(self.reach + width)
                if found.height > 1:
                    break
                self._advance(found)
                return False
            is_slow = sides[-2:] == [True, True] or sides[-2:] == [False, False]
            aim = 0.5 if is_slow else min(max(share, 0.02), 0.98, 2 * self.rise / climb)
            found = yield from self._refit(self.reach + aim * width)
            sides.append(found.height <= 1)
            if sides[-1]:
                self._advance(found)
            else:
                outside = found
        self.ending = "data" if math.isfinite(outside.height) else "failure"
        self.reach, self.beyond = self.reach + share * width, outside.point
        return True
