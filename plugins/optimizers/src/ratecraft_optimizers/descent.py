"""A bounded trust-region method that advances many starts in lock-step."""

import math
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ratecraft.arrays import Bools, Floats
from ratecraft.checkpoint import State
from ratecraft.search import SEARCH_RTOL, End, Search
from ratecraft.search.local import ROUGHER, Follow, LocalMethod
from ratecraft_optimizers.steps import bounded_steps, secant_update

Slots = NDArray[Any]
"""The state of the running starts, a record each."""

_RADII = np.array([0.25, 0.75, 2])  # values cost far less than derivatives, so try several steps
_MEMORY = 6  # iterations over which a start's pace is measured


@dataclass(frozen=True)
class Descent:
    """Gauss–Newton curvature, with a quasi-Newton correction while that predicts better."""

    search: Search
    rtol: float | None = SEARCH_RTOL
    precision: float = 0.1
    """A start has converged when it gains less than this share of the search's resolution."""
    patience: float = 1000
    """A start is dropped if this many iterations at its pace would leave it behind the best."""
    iterations: int = 500
    tolerance: float | None = None
    """In place of `precision`: a start has converged when its model promises less than this."""
    fixed: Bools | None = None
    """For each start, the coordinates that stay as they are."""
    follow: Follow = lambda index, end: None
    """May return a point from which a start that has ended goes on afresh."""

    @cached_property
    def coupled(self) -> Bools:
        """Which pairs of coordinates have shared any curvature so far."""
        return np.eye(self.search.size, dtype=bool)

    def run(
        self,
        starts: Iterable[End],
        saved: State | None = None,
        offer: Callable[[State], None] = lambda state: None,
    ) -> Generator[tuple[int, End]]:
        """Adds the end of each start to the search, and yields it with the start's index.

        A start is taken only when a slot is free, so it may depend on earlier ends. While
        starts are left, a later run can go on with them from any state that `offer` is shown.
        """
        waiting, best, width = enumerate(starts), math.inf, self.search.width
        if saved:
            slots, best, self.coupled[...] = saved["slots"], float(saved["best"]), saved["coupled"]
            waiting = enumerate(starts, int(slots["index"].max()) + 1)
        else:
            slots = self._slots(list(islice(waiting, width)))
        try:
            while len(slots):
                offer({"slots": slots, "best": np.array(best), "coupled": self.coupled})
                self._expand(slots)
                self._step(slots)
                best = min(best, slots["value"].min())
                converged, finished = self._judge(slots, best)
                if not finished.any():
                    continue
                leaving, slots, fresh = slots[finished], slots[~finished], []
                for slot, flag in zip(leaving, converged[finished].tolist(), strict=True):
                    index, end = int(slot["index"]), _end(slot, flag)
                    self.search.ends.append(end)
                    yield index, end
                    if (point := self.follow(index, end)) is not None:
                        fresh.append((index, End(math.inf, point)))
                fresh += islice(waiting, width - len(slots) - len(fresh))
                slots = np.concatenate([slots, self._slots(fresh)])
        finally:
            self.search.ends += [_end(slot, False) for slot in slots]

    def _slots(self, starts: list[tuple[int, End]]) -> Slots:
        vector = (self.search.size,)
        slots = np.zeros(
            len(starts),
            [(name, float) for name in ("index", "age", "value", "radius", "corrected", "hope")]
            + [(name, float, vector) for name in ("point", "step", "gradient", "free")]
            + [(name, float, 2 * vector) for name in ("curvature", "correction")]
            + [("past", float, (_MEMORY,))],
        )
        for slot, (index, start) in zip(slots, starts, strict=True):
            slot["index"], slot["value"], slot["point"] = index, start.value, start.point
        slots["radius"], slots["past"] = 0.1, np.inf
        slots["free"] = 1 if self.fixed is None else ~self.fixed[slots["index"].astype(int)]
        return slots

    def _expand(self, slots: Slots) -> None:
        """Brings the models up to date. A start whose derivatives fail has reached its end."""
        new = slots["age"] == 0
        moved = np.flatnonzero(new | slots["step"].any(axis=1))
        if not len(moved):
            return
        if new.any():
            slots["value"][new] = self.search.evaluate(slots["point"][new], self.rtol)
        rtol = self.rtol and self.rtol * ROUGHER
        value, gradient, curvature = self.search.expand(slots["point"][moved], rtol)
        broken = ~np.isfinite(value + gradient.sum(axis=1) + curvature.sum(axis=(1, 2)))
        gradient[broken], curvature[broken] = 0, 0
        step, free = slots["step"][moved], slots["free"][moved]
        gradient, curvature = gradient * free, curvature * free[:, None] * free[:, :, None]
        missing = gradient - slots["gradient"][moved] - np.matvec(curvature, step)
        slots["correction"][moved] = secant_update(slots["correction"][moved], step, missing)
        slots["gradient"][moved], slots["curvature"][moved] = gradient, curvature
        self.coupled[...] |= curvature.any(axis=0)
        slots["age"][moved[broken]] = self.iterations

    def _step(self, slots: Slots) -> None:
        points, gradient, correction = slots["point"], slots["gradient"], slots["correction"]
        has_curvature = slots["curvature"].any(axis=(1, 2))
        corrected = (slots["corrected"] > 0) | ~has_curvature
        model = slots["curvature"] + corrected[:, None, None] * correction
        radii = slots["radius"][:, None] * _RADII
        steps, lengths = bounded_steps(points, gradient, model, radii)
        steps *= slots["free"][:, None]
        trials = (points[:, None] + steps).reshape(-1, self.search.size)
        values = self.search.evaluate(trials, self.rtol).reshape(radii.shape)

        best = np.arange(len(slots)), values.argmin(axis=1)
        step, gain = steps[best], slots["value"] - values[best]
        promised = -np.vecdot(step, gradient + np.matvec(model, step) / 2)
        trusted = gain > promised / 2
        growth = np.where(trusted, 1.5, np.where(gain > 0, 0.8, 0.15))
        is_held_back = trusted & (lengths[best] > 0.9 * radii[best]) & (radii[best] < 0.05)
        slots["hope"] = np.where(is_held_back, np.inf, np.maximum(promised, gain))
        radius = np.minimum(growth * np.minimum(radii, 4 * lengths)[best], 1)
        # A corrected model that misleads is given up, and the radius is not blamed.
        slots["radius"] = np.maximum(radius, slots["radius"] * (corrected & has_curvature))
        amendment = np.vecdot(step, np.matvec(correction, step)) / 2
        plain_error = gain - promised - corrected * amendment
        is_better = np.abs(plain_error + amendment) < 0.3 * np.abs(plain_error)
        slots["corrected"] = is_better & (gain > 0) & (trusted | ~corrected)

        slots["past"] = np.column_stack([slots["past"][:, 1:], slots["value"]])
        slots["step"] = np.where(gain[:, None] > 0, step, 0)
        slots["point"] = np.clip(points + slots["step"], 0, 1)
        slots["value"] = np.minimum(slots["value"], values[best])
        slots["age"] += 1

    def _judge(self, slots: Slots, best: float) -> tuple[Bools, Bools]:
        """Which starts have converged, and which have finished for any reason."""
        gain = slots["past"][:, 0] - slots["value"]
        negligible = self.tolerance or self.precision * self.search.resolution
        if self.tolerance:
            gain = np.minimum(gain, slots["hope"])
        spent = slots["age"] > self.iterations
        converged = ~spent & ((gain < negligible) | (slots["radius"] < 1e-12))
        hopeless = self.patience * gain / _MEMORY < slots["value"] - best
        return converged, converged | hopeless | spent


class TrustRegion(LocalMethod):
    """Gauss–Newton steps within the bounds, with a quasi-Newton correction."""

    name: ClassVar[str] = "trust-region"

    def descend(
        self,
        search: Search,
        starts: Floats,
        fixed: Bools,
        tolerance: float,
        rtol: float | None,
        follow: Follow,
    ) -> None:
        descent = Descent(
            search, rtol, patience=math.inf, tolerance=tolerance, fixed=fixed, follow=follow
        )
        for _ in descent.run(End(math.inf, point) for point in starts):
            search.ends.clear()


def _end(slot: Any, converged: bool) -> End:
    return End(float(slot["value"]), slot["point"].copy(), converged)
