"""A bounded trust-region method that advances many starts in lock-step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecraft.arrays import Bools
from ratecraft.search import SEARCH_RTOL, End, Search
from ratecraft_optimizers.steps import bounded_steps, secant_update

Slots = NDArray[Any]

_RADII = np.array([0.3, 1.5])  # each iteration tries these multiples of a start's radius
_MEMORY = 6  # iterations over which a start's pace is measured


@dataclass(frozen=True)
class Descent:
    """Each iteration tries two models: Gauss–Newton, and that with a quasi-Newton correction.

    Values cost far less than derivatives, so it takes the best of several steps.
    """

    search: Search
    rtol: float | None = SEARCH_RTOL
    precision: float = 0.1
    """A start has converged when it gains less than this share of the search's resolution."""
    patience: float = 100
    """A start is dropped if this many iterations at its pace would leave it behind the best."""
    iterations: int = 500

    def run(self, starts: Iterable[End]) -> Iterator[tuple[int, End]]:
        """Adds the end of each start to the search, and yields it with the start's index.

        A start is taken only when a slot is free, so it may depend on earlier ends.
        """
        waiting = enumerate(starts)
        width = 16 * min(max(32 // self.search.size, 1), 4)
        slots = self._slots(list(islice(waiting, width)))
        try:
            while len(slots):
                self._expand(slots)
                self._step(slots)
                converged, finished = self._judge(slots)
                ends = [
                    (int(slot["index"]), _end(slot, bool(flag)))
                    for slot, flag in zip(slots[finished], converged[finished], strict=True)
                ]
                if ends:
                    slots = slots[~finished]
                    self.search.ends += [end for _, end in ends]
                    yield from ends
                    fresh = self._slots(list(islice(waiting, width - len(slots))))
                    slots = np.concatenate([slots, fresh])
        finally:
            self.search.ends += [_end(slot, False) for slot in slots]

    def _slots(self, starts: list[tuple[int, End]]) -> Slots:
        vector = (self.search.size,)
        slots = np.zeros(
            len(starts),
            [(name, float) for name in ("index", "age", "value", "radius", "promise")]
            + [(name, float, vector) for name in ("point", "step", "gradient")]
            + [(name, float, 2 * vector) for name in ("curvature", "correction")]
            + [("past", float, (_MEMORY,))],
        )
        for slot, (index, start) in zip(slots, starts, strict=True):
            slot["index"], slot["value"], slot["point"] = index, start.value, start.point
        slots["radius"], slots["past"] = 0.1, np.inf
        return slots

    def _expand(self, slots: Slots) -> None:
        new = slots["age"] == 0
        moved = np.flatnonzero(new | slots["step"].any(axis=1))
        if not len(moved):
            return
        value, gradient, curvature = self.search.expand(slots["point"][moved], self.rtol)
        broken = ~np.isfinite(value + gradient.sum(axis=1) + curvature.sum(axis=(1, 2)))
        gradient[broken], curvature[broken] = 0, 0
        step = slots["step"][moved]
        missing = gradient - slots["gradient"][moved] - np.matvec(curvature, step)
        slots["correction"][moved] = secant_update(slots["correction"][moved], step, missing)
        slots["gradient"][moved], slots["curvature"][moved] = gradient, curvature
        slots["value"][new] = value[new[moved]]
        slots["age"][moved[broken]] = self.iterations

    def _step(self, slots: Slots) -> None:
        count, size = slots["point"].shape
        points, gradient = (np.repeat(slots[name], 2, axis=0) for name in ("point", "gradient"))
        models = np.stack([slots["curvature"], slots["curvature"] + slots["correction"]], axis=1)
        models = models.reshape(-1, size, size)
        radii = np.repeat(slots["radius"], 2)[:, None] * _RADII
        steps, lengths = bounded_steps(points, gradient, models, radii)
        promised = -np.vecdot(steps, gradient[:, None] + steps @ models / 2).reshape(count, -1)
        trials = (points[:, None] + steps).reshape(-1, size)
        values = self.search.evaluate(trials, self.rtol).reshape(count, -1)

        best = np.arange(count), values.argmin(axis=1)
        gain = slots["value"] - values[best]
        step = steps.reshape(count, -1, size)[best]
        reach = np.minimum(radii, 4 * lengths).reshape(count, -1)[best]
        trust = np.select([gain > 0.5 * promised[best], gain > 0], [1.5, 0.8], 0.15)
        slots["radius"] = np.minimum(trust * reach, 1)
        slots["promise"] = promised.max(axis=1)
        slots["past"] = np.column_stack([slots["past"][:, 1:], slots["value"]])
        slots["step"] = np.where(gain[:, None] > 0, step, 0)
        slots["point"] = np.clip(slots["point"] + slots["step"], 0, 1)
        slots["value"] = np.minimum(slots["value"], values[best])
        slots["age"] += 1

    def _judge(self, slots: Slots) -> tuple[Bools, Bools]:
        """Which starts have converged, and which have finished for any reason."""
        gain = slots["past"][:, 0] - slots["value"]
        negligible = self.precision * self.search.resolution
        spent = slots["age"] > self.iterations
        converged = ~spent & ((gain < negligible) | (slots["radius"] < 1e-12))
        hopeless = self.patience * gain / _MEMORY < slots["value"] - self.search.best.value
        return converged, converged | hopeless | spent


def _end(slot: Any, converged: bool) -> End:
    return End(float(slot["value"]), slot["point"].copy(), converged)
