"""Features of the response to a stimulus, as objectives."""

import math
from abc import abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ratecraft.arrays import Floats
from ratecraft_robustness.behaviours.grids import graded
from ratecraft_robustness.behaviours.wanted import Duration, Wanted
from ratecraft_robustness.behaviours.watch import OutputBehaviour, Verdict, View

_CELLS, _FINER, _REFINEMENTS = 160, 8, 2
_LONGER, _EXTENSIONS = 4, 4
_ROUGH = 0.05  # a step between samples, as a share of the range


class Response(OutputBehaviour):
    end: Duration
    """Of the simulation."""
    after: float = Field(0, ge=0)
    """The time of the stimulus. The output just before it is the baseline."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.after >= self.end:
            raise ValueError("`after` must be before `end`")
        return self

    def times(self, view: View) -> Floats:
        span = (self.end - self.after) * _LONGER**view.length
        since = graded(span, _CELLS * _FINER**view.density)
        return np.append(self.after * (1 - 1e-12), self.after + since)

    def judge(self, times: Floats, signals: Floats, view: View, rtol: float) -> Verdict:
        [course] = signals
        measures, longer, _ = self.features(times - self.after, course, view, rtol)
        steps = abs(np.diff(course[1:], axis=0)).max(axis=0)
        is_rough = steps > _ROUGH * np.ptp(course, axis=0) + rtol * abs(course[-1])
        return Verdict(measures, longer, is_rough & (view.density < _REFINEMENTS))

    @abstractmethod
    def features(self, times: Floats, course: Floats, view: View, rtol: float) -> Verdict:
        """The first sample is the baseline, and times count from the stimulus."""


class Settling(Response):
    """The time from the stimulus until the output stays near its final value."""

    name: ClassVar[str] = "settling"
    measures: ClassVar[tuple[str, ...]] = ("settling_time", "final")

    time: Wanted
    """The wanted settling time."""
    band: float = Field(0.02, gt=0, lt=1)
    """What is near, as a share of the greatest distance from the final value."""

    def features(self, times: Floats, course: Floats, view: View, rtol: float) -> Verdict:
        distance, sets = abs(course - course[-1]), np.arange(course.shape[1])
        noise = 10 * rtol * abs(course[-1])
        band = np.maximum(self.band * distance.max(axis=0), noise)
        is_out = distance > band
        last = np.minimum(len(times) - 1 - is_out[::-1].argmax(axis=0), len(times) - 2)
        out, within = distance[last, sets], distance[last + 1, sets]
        time = times[last] + np.diff(times)[last] * (out - band) / (out - within)
        time = np.where(is_out.any(axis=0), np.maximum(time, 0), 0)
        # The last value is the final one only if the output has all but stopped.
        is_moving = distance[times > times[-1] / 2].max(axis=0) > np.maximum(band / 10, noise)
        time[is_moving] = math.nan
        measures = [self.time.shortfall(time), time, np.where(is_moving, math.nan, course[-1])]
        return Verdict(measures, wants_longer=is_moving & (view.length < _EXTENSIONS))


class FoldChange(Response):
    """The output at the end, or at its peak, as a multiple of the baseline."""

    name: ClassVar[str] = "fold-change"
    measures: ClassVar[tuple[str, ...]] = ("fold",)

    fold: Wanted
    """The wanted multiple of the baseline."""
    of: Literal["final", "peak", "trough"] = "final"
    """Which value of the output is compared with the baseline."""

    def features(self, times: Floats, course: Floats, view: View, rtol: float) -> Verdict:
        levels = {"final": course[-1], "peak": course.max(axis=0), "trough": course.min(axis=0)}
        fold = levels[self.of] / course[0]
        return Verdict([np.where(course[0] == 0, math.inf, self.fold.shortfall(fold)), fold])


class Adaptation(Response):
    """An output that responds to the stimulus, and is back near its baseline at the end."""

    name: ClassVar[str] = "adaptation"
    measures: ClassVar[tuple[str, ...]] = ("response", "error")

    response: Wanted = Wanted.model_construct(min=0.1)
    """The greatest distance from the baseline, as a share of it, or as it is if that is 0."""
    error: Wanted = Wanted.model_construct(max=0.1)
    """The greatest distance in the last tenth of the time, as a share of the greatest of all."""

    def features(self, times: Floats, course: Floats, view: View, rtol: float) -> Verdict:
        distance = abs(course - course[0])
        greatest = distance.max(axis=0)
        response = greatest / np.where(course[0] == 0, 1, abs(course[0]))
        error = distance[times >= 0.9 * times[-1]].max(axis=0) / greatest
        shortfall = np.maximum(self.response.shortfall(response), self.error.shortfall(error))
        return Verdict([shortfall, response, error])
