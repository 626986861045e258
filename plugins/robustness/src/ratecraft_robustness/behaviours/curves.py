"""An output's likeness to a curve, and its plain value, as objectives."""

import math
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from ratecraft.arrays import Bools, Floats
from ratecraft.expression import TIME, evaluate
from ratecraft.result import Series
from ratecraft.settings import Formula
from ratecraft_robustness.behaviours.formula import read_quantity
from ratecraft_robustness.behaviours.wanted import Duration
from ratecraft_robustness.behaviours.watch import OutputBehaviour, Picture, Verdict, View

_CELLS, _FINER, _REFINEMENTS = 256, 8, 2
_ROUGH = 0.1  # a step between samples, as a share of the range


class TargetCurve(OutputBehaviour):
    """The mean absolute distance from a curve, or 1 less the cross-correlation with it."""

    name: ClassVar[str] = "target-curve"
    cutoff: ClassVar[float | None] = None
    measures: ClassVar[tuple[str, ...]] = ()

    target: Formula | None = None
    """A formula of `t`."""
    points: tuple[tuple[FiniteFloat, FiniteFloat], ...] = ()
    """In place of `target`: pairs of a time and a value, which straight lines join."""
    measure: Literal["distance", "correlation"] = "distance"
    """A correlation ignores the output's size and offset."""
    end: Duration | None = None
    """Of the comparison: by default the time of the last point."""
    max_lag: float = Field(0, ge=0, allow_inf_nan=False)
    """By how much the output may lag behind the curve in a correlation."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        times = [time for time, _ in self.points]
        if bool(self.target and self.end) == bool(times) or (self.target and times):
            raise ValueError("give either `target` with `end`, or `points`")
        first, last = self._span
        if times and not (0 <= first < last <= times[-1] and (np.diff(times) > 0).all()):
            raise ValueError("`points` needs two or more rising times, from 0 on and up to `end`")
        if self.max_lag and (self.measure != "correlation" or self.max_lag > 10 * (last - first)):
            raise ValueError("`max_lag` is for a correlation, and at most ten times its span")
        curve = self._curve(np.linspace(first, last, 1000))
        if not np.isfinite(curve).all():
            raise ValueError("the curve is not a finite number at every time")
        if self.measure == "correlation" and not np.ptp(curve):
            raise ValueError("nothing correlates with a constant curve")
        return self

    @property
    def _span(self) -> tuple[float, float]:
        return self.points[0][0] if self.points else 0, self.end or self.points[-1][0]

    def _curve(self, times: Floats) -> Floats:
        if self.target is None:
            return np.asarray(np.interp(times, *np.transpose(self.points)))
        return evaluate(read_quantity(self.target, ()), {TIME: times}) + 0 * times

    def picture(self) -> Picture:
        times = np.linspace(*self._span, 1000)
        target = Series(label="target", x=times, y=self._curve(times), style="dashes")
        return Picture(times[-1] + self.max_lag, guides=[target])

    def times(self, view: View) -> Floats:
        """The middles of equal cells, which go on for the greatest lag."""
        (first, last), cells = self._span, _CELLS * _FINER**view.density
        width = (last - first) / cells
        return np.asarray(first + width * (0.5 + np.arange(cells + self.max_lag // width)))

    def judge(self, times: Floats, signals: Floats, view: View, rtol: float) -> Verdict:
        course = np.ascontiguousarray(signals[0].T)  # so that sums do not depend on the batch
        curve = self._curve(times[: _CELLS * _FINER**view.density])
        if self.measure == "distance":
            value = abs(course - curve).mean(axis=1)
        else:
            value = 1 - _correlations(course, curve, rtol).max(axis=1)
        is_rough = _is_rough(course, rtol) | _is_rough(curve[None], rtol)
        return Verdict([value], wants_finer=is_rough & (view.density < _REFINEMENTS))


class Output(OutputBehaviour):
    """An output's value at one time. A minus sign before it makes a fit maximise it."""

    name: ClassVar[str] = "output"
    cutoff: ClassVar[float | None] = None
    measures: ClassVar[tuple[str, ...]] = ()

    time: float = Field(math.inf, ge=0)
    """By default, the steady state."""

    def times(self, view: View) -> Floats:
        return np.array([self.time])

    def judge(self, times: Floats, signals: Floats, view: View, rtol: float) -> Verdict:
        return Verdict([signals[0, 0]])


def _is_rough(courses: Floats, rtol: float) -> Bools:
    steps = abs(np.diff(courses)).max(axis=1)
    return np.asarray(steps > _ROUGH * np.ptp(courses, axis=1) + rtol * abs(courses[:, -1]))


def _correlations(courses: Floats, curve: Floats, rtol: float) -> Floats:
    """Pearson's, of the curve with each stretch of each course. A flat stretch has 0."""
    count, size = len(curve), courses.shape[1]
    noise = count * np.square(10 * rtol * abs(courses).max(axis=1, keepdims=True))
    courses = courses - courses.mean(axis=1, keepdims=True)

    def sliding(values: Floats, weights: Floats) -> Floats:
        spectrum = np.fft.rfft(values) * np.fft.rfft(weights, size).conj()
        return np.fft.irfft(spectrum, size)[:, : size - count + 1]

    ones, curve = np.ones(count), (curve - curve.mean()) / (curve.std() * math.sqrt(count))
    squares = sliding(courses**2, ones) - sliding(courses, ones) ** 2 / count
    return np.where(squares > noise, sliding(courses, curve) / np.sqrt(squares), 0)
