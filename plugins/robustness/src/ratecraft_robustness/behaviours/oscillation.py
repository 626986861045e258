"""A sustained oscillation as an objective."""

import math
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from ratecraft.arrays import Bools, Floats, Ints
from ratecraft_robustness.behaviours.wanted import Duration, Wanted
from ratecraft_robustness.behaviours.watch import OutputBehaviour, Verdict, View

_PERIODS = 20  # in a simulation whose `end` is not given
_EARLY_POINTS, _POINTS = 32, 400
_FACTOR, _EXTENSIONS, _REFINEMENTS = 4, 2, 3
_ENOUGH_CYCLES = 40  # in a quarter of a simulation; with fewer, two more extensions are allowed
_ROUGH = 0.2  # a step between samples, as a share of the range
_POINTS_IN_A_ROUGH_CYCLE = 200
_STEADY, _ROUGHLY_STEADY = 1e-3, 1e-2  # changes of the amplitude over half a simulation


class Swing(NamedTuple):
    """What a stretch of a signal shows, for each set."""

    amplitude: Floats
    period: Floats
    cycles: Floats
    is_rough: Bools


class Oscillation(OutputBehaviour):
    """A sustained oscillation, with a period and an amplitude if they are given."""

    name: ClassVar[str] = "oscillation"
    measures: ClassVar[tuple[str, ...]] = ("period", "amplitude")

    period: Wanted | None = None
    """The mean time between upward crossings of the middle level."""
    amplitude: Wanted | None = None
    """Half the distance from trough to peak."""
    end: Duration | None = None
    """Of the first simulation: by default 20 periods. Sets in doubt get longer ones."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if math.isinf(self._end):
            raise ValueError("give `end`, about 20 periods, or a `period` with an upper limit")
        return self

    @property
    def _end(self) -> float:
        return self.end or _PERIODS * (self.period.max if self.period else math.inf)

    def times(self, view: View) -> Floats:
        """The first quarter thinly, then the second and the last."""
        count = _POINTS * _FACTOR**view.density
        # On an even grid, a fast oscillation could pass for a slow one.
        uneven = (np.arange(count) + 0.6 * (np.arange(count) ** 2 * math.sqrt(2) % 1)) / count
        quarters = [np.linspace(0, 1, _EARLY_POINTS, endpoint=False) ** 2, 1 + uneven, 3 + uneven]
        return np.concatenate(quarters) * (self._end * float(_FACTOR**view.length) / 4)

    def judge(self, times: Floats, signals: Floats, view: View, rtol: float) -> Verdict:
        [course], count = signals, (len(times) - _EARLY_POINTS) // 2
        earlier = _swing(times[-2 * count : -count], course[-2 * count : -count])
        amplitude, period, cycles, is_rough = _swing(times[-count:], course[-count:])
        level, peak = abs(course[-1]) + amplitude, np.fmax.reduce(abs(course[:_EARLY_POINTS]))
        is_alive = amplitude > max(100 * rtol, 1e-4) * (level + 1e-5 * peak)
        growth = amplitude / earlier.amplitude - 1
        tolerance = np.where(is_rough, _ROUGHLY_STEADY, _STEADY)
        is_slow = (cycles >= 1) & (cycles < _ENOUGH_CYCLES)
        may_extend, may_refine = (
            view.length < _EXTENSIONS + 2 * is_slow,
            view.density < _REFINEMENTS,
        )
        is_steady = np.where(may_extend, abs(growth) < tolerance, growth > -10 * tolerance)
        is_sustained = is_alive & is_steady & (cycles >= 1)

        points_in_a_cycle = count / (cycles + 1)
        is_coarse = (
            is_alive & is_rough & (points_in_a_cycle < _POINTS_IN_A_ROUGH_CYCLE) & may_refine
        )
        longer = (is_alive | (growth > 10)) & ~is_sustained & ~is_coarse & may_extend
        finer = is_coarse | (longer & is_alive & (cycles >= 1) & may_refine)

        features = ((self.period, period), (self.amplitude, amplitude))
        shortfalls = [wanted.shortfall(found) for wanted, found in features if wanted]
        shortfall = np.max(shortfalls or [-amplitude / level], axis=0)
        value = np.where(is_sustained, shortfall, 1 + 1 / (1 + _ringing(course)))
        measures = np.where(is_sustained, period, math.nan), np.where(is_sustained, amplitude, 0)
        return Verdict([value, *measures], longer, finer)


def _swing(times: Floats, course: Floats) -> Swing:
    top, bottom = course.max(axis=0), course.min(axis=0)
    is_rough = abs(np.diff(course, axis=0)).max(axis=0) > _ROUGH * (top - bottom)
    middle = (top + bottom) / 2
    is_high = course > middle
    rises = is_high[1:] & ~is_high[:-1]
    sets = np.arange(course.shape[1])

    def crossing(cell: Ints) -> Floats:
        before, after = course[cell, sets], course[cell + 1, sets]
        time: Floats = times[cell] + np.diff(times)[cell] * (middle - before) / (after - before)
        return time

    first, last = rises.argmax(axis=0), len(rises) - 1 - rises[::-1].argmax(axis=0)
    cycles = np.maximum(rises.sum(axis=0) - 1.0, 0)
    smooth_range = _summit(times, course) + _summit(times, -course)
    amplitude = np.where(is_rough, top - bottom, np.fmax(smooth_range, top - bottom)) / 2
    return Swing(amplitude, (crossing(last) - crossing(first)) / cycles, cycles, is_rough)


def _summit(times: Floats, course: Floats) -> Floats:
    """The top of the parabola through the highest sample and its neighbours."""
    around = course[1:-1].argmax(axis=0) + np.arange(3)[:, None]
    t, x = times[around], np.take_along_axis(course, around, axis=0)
    left, right = np.diff(x, axis=0) / np.diff(t, axis=0)
    bend = (right - left) / (t[2] - t[0])
    slope = left + bend * (t[1] - t[0])
    summit: Floats = x[1] - np.where((left > 0) & (right < 0), slope**2 / (4 * bend), 0)
    return summit


def _ringing(course: Floats) -> Floats:
    """How far a course doubles back, which leads a search from rest towards oscillation."""
    path = np.add.reduce(abs(np.diff(course[1:], axis=0)), axis=0)
    ringing: Floats = (path - abs(course[-1] - course[1])) / np.ptp(course[1:], axis=0)
    return np.fmax(ringing, 0)
