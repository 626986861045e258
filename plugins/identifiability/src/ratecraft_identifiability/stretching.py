"""Finds the sets that take each predicted value furthest while the fit stays under a threshold."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.objective import Expansion
from ratecraft.parameters import EstimatedParameter
from ratecraft.problem import Problem
from ratecraft.search.local import minimize
from ratecraft.step import Context
from ratecraft_identifiability.curves import Tracer
from ratecraft_identifiability.evidence import sufficient_rtol

_ROUNDS = 14


def envelope(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The first set is the optimum."""
    return values[0], np.fmin.reduce(values), np.fmax.reduce(values)


class Stretcher:
    """Pulls each reading up, and down, on a spring, until the fit has risen to the threshold.

    Wherever such a refit comes to rest, it is a point of that reading's profile.
    """

    def __init__(self, context: Context, tracer: Tracer, optimum: Floats, threshold: float) -> None:
        self.context, self.problem, self.tracer = context, context.problem, tracer
        self.optimum, self.threshold = optimum, threshold
        self.value = self.problem.objective(optimum)
        self.rtol = sufficient_rtol(self.problem, optimum, 1e-3 * threshold)
        self.evaluations = 0

    def heights(self, sets: Floats) -> Floats:
        rises = self.problem.objective(sets, self.rtol) - self.value
        return np.sqrt(np.maximum(rises, 0) / self.threshold)

    def run(self, known: Floats) -> Floats:
        """The optimum, and the sets under the threshold that give some reading its extremes."""
        sets = np.vstack([self.optimum, known])
        values = self.tracer.values(sets)
        best, lower, upper = envelope(values)
        moved = np.flatnonzero(upper - lower > 1e-7 * self.tracer.peaks(best))
        reading, sign = np.tile(moved, 2), np.repeat([-1, 1], len(moved))
        shifts = np.nan_to_num(sign * (values - best)[:, reading])
        points, reach = sets[shifts.argmax(axis=0)], shifts.max(axis=0)
        scale = np.maximum(reach, np.minimum(upper - lower, self.tracer.peaks(best))[reading] / 20)
        stiffness, pull = 8 * self.threshold / scale**2, 1.25 * scale
        weak, strong = np.zeros((2, len(sign))), np.full((2, len(sign)), np.inf)
        rows = np.arange(len(sign))
        for done in range(_ROUNDS):
            if not len(rows):
                break
            self.context.progress(1 - len(rows) / len(sign), f"round {done + 1}")
            anchors = best[reading[rows]] + sign[rows] * pull[rows]
            found = self._refit(points[rows], reading[rows], anchors, stiffness[rows])
            heights = self.heights(found)
            own = self.tracer.values(found)[np.arange(len(rows)), reading[rows]]
            shift = sign[rows] * (own - best[reading[rows]])
            is_under = heights <= 1.002
            is_stuck = (
                is_under & (done > 1) & (shift < 1.002 * reach[rows]) & np.isinf(strong[0, rows])
            )
            is_gain = is_under & (shift > reach[rows])
            points[rows[is_gain]], reach[rows[is_gain]] = found[is_gain], shift[is_gain]
            weak[:, rows[is_under]] = pull[rows[is_under]], heights[is_under]
            strong[:, rows[~is_under]] = pull[rows[~is_under]], np.minimum(heights[~is_under], 3)
            pull[rows] = _next_pull(weak[:, rows], strong[:, rows])
            rows = rows[~(is_under & (heights > 0.992)) & ~is_stuck]
        return np.vstack([sets, points])

    def _refit(self, starts: Floats, reading: Ints, anchors: Floats, stiffness: Floats) -> Floats:
        springs = np.column_stack([reading, anchors, stiffness])
        sprung = _Sprung(self.context, self.problem, self.tracer, springs)
        found = minimize(
            sprung,
            np.column_stack([starts, np.arange(len(starts))]),
            np.arange(len(sprung.parameters)) == starts.shape[1],
            tolerance=1e-3 * self.threshold,
            rtol=self.rtol,
            progress=lambda fraction, text: self.context.progress(None, "stretching the bands"),
        )
        self.evaluations += found.evaluations
        return found.points[:, :-1]


def _next_pull(weak: Floats, strong: Floats) -> Floats:
    """From the pull and the height of the last refits on either side of the threshold."""
    with np.errstate(all="ignore"):
        share = np.clip((0.998 - weak[1]) / (strong[1] - weak[1]), 0.03, 0.97)
        further = weak[0] * np.clip(1 / weak[1] ** 1.2, 1.01, 8)
        between = weak[0] + share * (strong[0] - weak[0])
    pull: Floats = np.where(np.isinf(strong[0]), further, between)
    return pull


class _Sprung:
    """A problem with one of several springs, which a last parameter picks."""

    has_cheap_gradient = False

    def __init__(self, context: Context, problem: Problem, tracer: Tracer, springs: Floats) -> None:
        self._context, self._problem = context, problem
        self._tracer, self._springs = tracer, springs
        pick = EstimatedParameter(name="spring", lower=0, upper=len(springs), scale="linear")
        self.parameters, self.bulk = (*problem.parameters, pick), problem.bulk

    def limited(self, max_steps: int) -> Self:
        return type(self)(
            self._context, self._problem.limited(max_steps), self._tracer, self._springs
        )

    def objective(self, sets: Floats, rtol: float | None) -> Floats:
        def compute(sets: Floats) -> Sequence[Floats]:
            at, anchor, stiffness = self._pick(sets)
            gap = self._tracer.values(sets[:, :-1], rtol)[at] - anchor
            return [self._problem.objective(sets[:, :-1], rtol) + stiffness * gap**2 / 2]

        values: Floats = self._context.recall(compute, sets)[0]
        return values

    def expand(self, sets: Floats, rtol: float | None) -> Expansion:
        def compute(sets: Floats) -> Sequence[Floats]:
            at, anchor, stiffness = self._pick(sets)
            values, slopes = self._tracer.slopes(sets[:, :-1], rtol)
            gap, slope = values[at] - anchor, slopes.mT[at]
            value, gradient, curvature = self._problem.expand(sets[:, :-1], rtol)
            gradient += (stiffness * gap)[:, None] * slope
            curvature += stiffness[:, None, None] * slope[:, None] * slope[:, :, None]
            return [
                value + stiffness * gap**2 / 2,
                np.pad(gradient, [(0, 0), (0, 1)]),
                np.pad(curvature, [(0, 0), (0, 1), (0, 1)]),
            ]

        return Expansion(*self._context.recall(compute, sets))

    def value_and_gradient(self, sets: Floats, rtol: float | None) -> tuple[Floats, Floats]:
        return self.expand(sets, rtol)[:2]

    def explain_failure(self, one_set: Floats) -> str:
        return self._problem.explain_failure(one_set[:-1])

    def _pick(self, sets: Floats) -> tuple[tuple[Ints, Ints], Floats, Floats]:
        reading, anchor, stiffness = self._springs[np.rint(sets[:, -1]).astype(int)].T
        return (np.arange(len(sets)), reading.astype(int)), anchor, stiffness
