"""The map between the unit box, where optimizers work, and natural units."""

from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import InputError
from ratecraft.objective import Expansion
from ratecraft.parameters import EstimatedParameter


class Box:
    def __init__(self, parameters: Sequence[EstimatedParameter]) -> None:
        for one in parameters:
            if not np.isfinite(one.upper - one.lower):
                raise InputError(f"a search needs finite bounds for '{one.name}'")
        self.lower = np.array([one.lower for one in parameters])
        self.upper = np.array([one.upper for one in parameters])
        self._log = np.array([one.scale == "log" for one in parameters], dtype=bool)
        self._origin = self._scaled(self.lower)
        self._width = self._scaled(self.upper) - self._origin

    def unit(self, sets: Floats) -> Floats:
        scaled = self._scaled(np.clip(sets, self.lower, self.upper))
        return (scaled - self._origin) / self._width

    def natural(self, points: Floats) -> Floats:
        """A point on or past a face of the box gives that bound exactly."""
        sets = self._origin + self._width * np.clip(points, 0, 1)
        np.exp(sets, out=sets, where=self._log)
        sets = np.clip(sets, self.lower, self.upper)
        return np.where(points <= 0, self.lower, np.where(points >= 1, self.upper, sets))

    def rescale(self, expansion: Expansion, sets: Floats) -> Expansion:
        """An expansion by natural units around `sets`, as one by the box's coordinates."""
        slope = self._width * np.where(self._log, sets, 1)
        value, gradient, curvature = expansion
        return Expansion(value, gradient * slope, curvature * slope[:, None] * slope[:, :, None])

    def _scaled(self, sets: Floats) -> Floats:
        scaled: Floats = np.log(sets, out=sets.astype(np.float64), where=self._log)
        return scaled
