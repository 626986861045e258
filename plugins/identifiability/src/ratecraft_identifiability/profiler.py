"""All sides of all profiles in lock-step, begun again whenever one finds a better optimum."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.problem import Problem
from ratecraft.search import End
from ratecraft.search.box import Box
from ratecraft.search.local import minimize
from ratecraft_identifiability.curvature import Curvature
from ratecraft_identifiability.evidence import sufficient_rtol, weigh
from ratecraft_identifiability.walk import Refit, Walk

_TOLERANCE = 1e-3  # of a refit; like the next, a share of the threshold
BETTER = 0.01
_MOST_RESTARTS = 30
_LOOSE = 0.2  # an interval wider than this share of the bounds may hide other valleys
_TRIAL = 12  # ends that are doubted first. If they all hold, the others are believed
_KEPT = 8  # parameters with a closed form that one group of profiles gives up


@dataclass
class Side:
    """One half of a profile, with all the study's parameters in natural units."""

    column: int
    sign: int
    end: float
    ending: str
    points: Floats
    """Under the threshold, from the optimum outwards."""
    values: Floats
    beyond: Floats
    """The nearest refit past the end, if the profile crosses there."""
    failures: Floats
    leaps: list[int]
    """The points that lie in another valley than the one before."""


@dataclass
class Profiler:
    problem: Problem
    names: Sequence[str]
    level: float = 0.95
    is_simultaneous: bool = False
    corrects: bool = True
    points: int = 5
    deadline: float = math.inf
    progress: Callable[[float | None, str], None] = lambda fraction, text: None

    evaluations: int = field(default=0, init=False)
    restarts: int = field(default=0, init=False)
    better: Floats | None = field(default=None, init=False)
    rtol: float | None = field(default=None, init=False)
    margin: float = field(default=BETTER, init=False)
    groups: list["_Group"] = field(default_factory=list, init=False)

    def run(self, estimates: Floats, rivals: Sequence[Floats] = ()) -> list[Side]:
        """`rivals` are other good sets. One under the threshold is part of every interval."""
        self._adopt(estimates)
        self._descend(estimates)
        while True:
            self.groups = [_Group(self, names) for names in self._partition()]
            sides = self._walk(np.reshape(rivals, (-1, len(estimates))))
            if self.better is None or self.restarts == _MOST_RESTARTS:
                return sides
            self.restarts += 1
            rivals, before = [*rivals, *(side.points[-1] for side in sides)], self.value
            self._descend(self.better)
            self.better = None
            if self.value == before:  # the gain was the solver's error
                self.rtol, self.margin = None, 2 * self.margin

    def height(self, value: float) -> float:
        return math.sqrt(max(value - self.value, 0) / self.threshold)

    def _adopt(self, optimum: Floats) -> None:
        self.optimum, self.value = optimum, float(self.problem.objective(optimum))
        rank = self.rank = Curvature(self.problem, optimum).rank
        self.evidence = weigh(self.problem, optimum, rank, self.corrects)
        count = max(rank, 1) if self.is_simultaneous else 1
        self.threshold = self.evidence.threshold(self.level, count)
        self.tolerance = _TOLERANCE * self.threshold
        self.rtol = sufficient_rtol(self.problem, optimum, self.tolerance)

    def _descend(self, start: Floats) -> None:
        reduced = self.problem.reduced()
        start = start[np.isin(self.problem.parameter_names, reduced.parameter_names)]
        if len(start):
            found = minimize(
                reduced, start, tolerance=self.tolerance / 30, rtol=None, progress=self.progress
            )
            start, self.evaluations = found.points[0], self.evaluations + found.evaluations
        optimum = reduced.completed(start)
        if self.problem.objective(optimum) < self.value - self.tolerance / 30:
            self._adopt(optimum)

    def _partition(self) -> list[Sequence[str]]:
        """A parameter that is profiled cannot be solved in closed form, so those take turns."""
        solved = [name for name in self.names if name in self.problem.reduced().score.solved]
        if len(solved) <= _KEPT:
            return [self.names]
        others = [name for name in self.names if name not in solved]
        turns = [solved[at : at + _KEPT] for at in range(0, len(solved), _KEPT)]
        return [one for one in (others, *turns) if one]

    def _walk(self, rivals: Floats) -> list[Side]:
        """Any set under the threshold that lies beyond an end proves the end premature."""
        rival_values = self.problem.objective(rivals, self.rtol) if len(rivals) else np.empty(0)
        while True:
            for group in self.groups:
                group.walk()
            self.report(None, "")
            sides = [side for group in self.groups for side in group.sides()]
            points = np.vstack([rivals, *(side.points for side in sides)])
            values = np.concatenate([rival_values, *(side.values for side in sides)])
            is_under = values <= self.value + self.threshold
            if self.is_halted:
                return sides
            leaps = [group.leap(points[is_under], values[is_under]) for group in self.groups]
            if not any(leaps) and not self._doubt(sides):
                return sides

    def _doubt(self, sides: list[Side]) -> bool:
        """Has ends refitted with the loose parameters in the middle of their intervals.

        A walk stays in its valley, and a rate that has gone to an extreme does not come back.
        """
        box = Box(self.problem.parameters)
        ends = np.tile(box.unit(self.optimum), (2, 1))
        for group in self.groups:
            ends[:, group.columns] = group.guessed_ends
        for side in sides:
            marked = np.full(len(self.optimum), side.end)
            ends[int(side.sign > 0), side.column] = box.unit(marked)[side.column]
        middles = np.where(ends[1] - ends[0] > _LOOSE, ends.mean(axis=0), np.nan)
        walks = [(group, walk) for group in self.groups for walk in group.walks]
        doubtful = [(group, walk) for group, walk in walks if walk.is_doubtful]
        if not any(walk.doubts for _, walk in walks):
            doubtful = doubtful[:: 1 + len(doubtful) // _TRIAL]
        elif not any(walk.was_trapped for _, walk in walks):
            return False
        return sum(group.doubt(walk, middles[group.columns]) for group, walk in doubtful) > 0

    @property
    def is_halted(self) -> bool:
        return self.better is not None or time.monotonic() > self.deadline

    def report(self, fraction: float | None, text: str) -> None:
        walks = [walk for group in self.groups for walk in group.walks]
        done = sum(walk.ending != "unfinished" for walk in walks)
        self.progress(done / len(walks), f"{done} of {len(walks)} interval ends")


class _Group:
    """Walks that share a problem."""

    def __init__(self, profiler: Profiler, names: Sequence[str]) -> None:
        self.profiler, self.problem = profiler, profiler.problem.reduced(names)
        own = self.problem.parameter_names
        self.columns = np.flatnonzero(np.isin(profiler.problem.parameter_names, own))
        self.box = Box(self.problem.parameters)
        optimum = profiler.optimum[self.columns]
        curvature = self.box.rescale(self.problem.expand(optimum[None]), optimum[None]).curvature[0]
        # The bounds count as a weak prior, so that a flat direction has a stride too.
        shape = np.nan_to_num(curvature) / (2 * profiler.threshold)
        shape = np.linalg.inv(shape + np.diag(1 + 1e-12 * np.diag(shape)))
        reach = np.sqrt(abs(np.diag(shape)))
        self.guessed_ends = np.clip(self.box.unit(optimum) + np.array([-reach, reach]), 0, 1)
        self.walks, rise = [], 1 / profiler.points
        for axis in map(own.index, names):
            one = self.problem.parameters[axis]
            e_fold = 1 / math.log(one.upper / one.lower) if one.scale == "log" else 1.0
            stride = rise * shape[axis] / reach[axis]
            self.walks += [
                Walk(axis, sign, self.box.unit(optimum), stride, rise, e_fold) for sign in (-1, 1)
            ]
        self._waiting = list(self.walks)

    def walk(self) -> None:
        profiler, waiting, self._waiting = self.profiler, self._waiting, []
        begun = [(walk.axis, chain := walk.starts(), next(chain, None)) for walk in waiting]
        begun = [one for one in begun if one[2] is not None]
        if not begun or profiler.is_halted:
            return
        axes, chains, starts = zip(*begun, strict=True)
        asked = np.array(starts)

        def follow(row: int, end: End) -> Floats | None:
            if (
                end.value < profiler.value - profiler.margin * profiler.threshold
                and not profiler.is_halted
            ):
                profiler.better = self.problem.completed(end.point)
            height, point = profiler.height(end.value), self.box.unit(end.point)
            point[axes[row]] = asked[row, axes[row]]
            if profiler.is_halted:
                return None
            try:
                asked[row] = chains[row].send(
                    Refit(height if end.converged or height <= 1 else math.inf, point)
                )
            except StopIteration:
                return None
            return self.box.natural(asked[row])

        profiler.evaluations += minimize(
            self.problem,
            self.box.natural(asked),
            np.eye(len(self.columns), dtype=bool)[list(axes)],
            tolerance=profiler.tolerance,
            rtol=profiler.rtol,
            follow=follow,
            progress=profiler.report,
        ).evaluations

    def leap(self, points: Floats, values: Floats) -> int:
        """Sends on the walks that these sets have overtaken, and counts them."""
        units = self.box.unit(points[:, self.columns])
        for walk in self.walks:
            best = (walk.sign * units[:, walk.axis]).argmax()
            if walk.place(units[best]) > walk.reach + 2 * walk.precision(walk.reach):
                walk.leap(Refit(self.profiler.height(values[best]), units[best]))
                self._waiting.append(walk)
        return len(self._waiting)

    def doubt(self, walk: Walk, middles: Floats) -> bool:
        start = np.where(np.isnan(middles), walk.path[-1].point, middles)
        if is_new := bool(np.delete(~np.isnan(middles), walk.axis).any()):
            walk.second_start = start
            self._waiting.append(walk)
        return is_new

    def reaches(self) -> Iterator[tuple[str, float, float]]:
        """Each parameter's name, and the values that its two walks have reached."""
        for pair in zip(self.walks[::2], self.walks[1::2], strict=True):
            lower, upper = (self._values(walk, [walk.coordinate(walk.reach)])[0] for walk in pair)
            yield self.problem.parameter_names[pair[0].axis], float(lower), float(upper)

    def _values(self, walk: Walk, coordinates: list[float]) -> Floats:
        return self.box.natural(np.outer(coordinates, np.ones(len(self.columns))))[:, walk.axis]

    def sides(self) -> list[Side]:
        profiler, box = self.profiler, self.box
        paths = [np.array([*(one.point for one in walk.path), walk.beyond]) for walk in self.walks]
        points = self.problem.completed(box.natural(np.vstack(paths)), profiler.rtol)
        sides = []
        parts = np.split(points, np.cumsum([len(path) for path in paths]))
        for walk, part in zip(self.walks, parts, strict=False):
            marks = self._values(walk, [walk.coordinate(walk.reach), *walk.failures])
            heights = np.array([refit.height for refit in walk.path])
            values = profiler.value + profiler.threshold * heights**2
            head = int(self.columns[walk.axis]), walk.sign, marks[0], walk.ending
            sides.append(Side(*head, part[:-1], values, part[-1], marks[1:], walk.leaps))
        return sides
