"""Directions in which no output changes wherever one looks, found in floating point."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.expression import symbols
from ratecraft.problem import Problem
from ratecraft_identifiability.curves import Curve, Tracer, measured
from ratecraft_identifiability.fields import Reals
from ratecraft_identifiability.relations import Group, Probe, groups

_AT_ONCE, _ROUNDS = 4, 12
_STEPS = 100_000  # a point that needs more is passed over
_FAINT = 0.01  # of the strongest column. To magnify a weaker one would magnify the solver's error
_GAP = 300  # between a singular value that counts and one that is only the solver's error


def describe_the_model(problem: Problem) -> Bools:
    """Which parameters do. The others describe only the noise."""
    study, dataset = problem.study, problem.study.dataset
    used = symbols(
        *(formula for _, formula in study.model.formulas()),
        *(curve.formula for curve in measured(dataset)),
        *(value for one in dataset.experiments for _, value in one.settings),
        *(value for one in dataset.experiments for signal in one.inputs for value in signal.values),
    )
    of_noise = symbols(
        *(one.noise for one in dataset.observables if one.noise),
        *(value for given in dataset.placeholders for value in given.values()),
    )
    return ~np.isin(problem.parameter_names, [*set(of_noise).difference(used)])


def started(problem: Problem) -> set[str]:
    """The names that, as parameters, stand for a start."""
    model = problem.study.model
    rated = {rule.target for rule in model.rules if rule.kind == "rate"}
    return {one.name for one in model.species} | rated


class _View(NamedTuple):
    """The singular values of the outputs' relative sensitivities at one point."""

    point: Floats
    scales: Floats
    """What the columns are divided by."""
    strengths: Floats
    """Their lengths after that: 1, unless they are faint."""
    lengths: Floats
    axes: Floats


class Flatness:
    """A direction can be nearly flat at any one point, so it seeks the point that shows most."""

    def __init__(
        self,
        problem: Problem,
        curves: Sequence[Curve],
        is_unknown: Bools,
        centres: Floats,
        rng: np.random.Generator,
        progress: Callable[[float | None, str], None],
    ) -> None:
        """The search begins at `centres`, which hold all the problem's parameters."""
        self._problem, self._rng, self._progress = problem, rng, progress
        self._is_unknown = is_unknown
        self._tracer = Tracer(problem.limited(_STEPS), curves, problem.study.dataset.experiments)
        self._least = 1e-6 if "exact-sensitivities" in problem.simulator.capabilities else 1e-2
        self._best: _View | None = None
        self._consider(centres, 0.3)
        for _ in range(_ROUNDS):
            if (best := self._best) is None or self.rank == is_unknown.sum():
                break
            is_faint = (best.strengths < 0.1) & (best.strengths > 1e-12)
            weakness = np.linalg.norm(best.axes[best.lengths < 1e-3], axis=0)
            spreads = np.zeros((_AT_ONCE, len(is_unknown)))
            spreads[:, is_unknown] = 0.5 + 3 * np.maximum(weakness, is_faint)
            centres = np.tile(best.point, (_AT_ONCE, 1))
            if is_faint.any():  # such a parameter is mostly far too small, or else too large
                factors = np.where(is_faint, 1 / np.maximum(best.strengths, 1e-3), 1)
                centres[:2, is_unknown] *= [factors, 1 / factors]
                spreads[:2] = 0.1
            self._consider(centres, spreads)

    @property
    def rank(self) -> int:
        """-1 if no point could be solved."""
        return self._rank(self._best) if self._best else -1

    def groups(self) -> tuple[list[Group], list[Group]]:
        """Those that are surely flat, and those that may be only nearly so."""
        if (best := self._best) is None:
            return [], []
        names = np.array(self._problem.parameter_names)[self._is_unknown].tolist()
        unclear = best.axes[self.rank :][best.lengths[self.rank :] > self._least / _GAP]
        doubted = {names[at] for at in np.flatnonzero(np.linalg.norm(unclear, axis=0) > 0.1)}
        found = groups(Reals(), self._probes(best), names, started(self._problem))
        sure = [group for group in found if doubted.isdisjoint(group.names)]
        return sure, [group for group in found if group not in sure]

    def _rank(self, view: _View) -> int:
        return int(np.count_nonzero(view.lengths > self._least))

    def _consider(self, centres: Floats, spread: Floats | float) -> None:
        def merit(view: _View) -> tuple[int, float]:
            """Above all, the strongest direction that does not count yet should grow."""
            rank, sizes = self._rank(view), np.log(view.lengths + self._least / _GAP)
            return rank, 10 * sizes[rank : rank + 1].sum() + sizes.mean()

        views = [*filter(None, [self._best]), *self._look(centres, spread)]
        self._best = max(views, key=merit, default=None)

    def _probes(self, best: _View) -> Iterator[Probe]:
        views = [best]
        for _ in range(_ROUNDS):
            for view in (one for one in views if self._rank(one) == self.rank):
                flat = Reals().echelon(view.axes[self.rank :]) / view.scales
                flat /= abs(flat).max(axis=1, keepdims=True, initial=0)
                yield Probe(view.point[self._is_unknown], flat)
            views = list(self._look(np.tile(best.point, (_AT_ONCE, 1)), 0.3))

    def _look(self, centres: Floats, spread: Floats | float) -> Iterator[_View]:
        self._progress(None, "flat directions")
        points = centres * np.exp(spread * self._rng.uniform(-1, 1, centres.shape))
        for point, values, slopes in zip(points, *self._tracer.slopes(points, 1e-10), strict=True):
            with np.errstate(all="ignore"):
                relative = slopes * point[:, None] / (self._tracer.peaks(values) + 1e-300)
                sizes = np.linalg.norm(columns := relative[self._is_unknown].T, axis=0)
            if np.isfinite(sizes).all():
                scales = np.maximum(sizes, _FAINT * max(sizes.max(), 1))
                square = np.linalg.qr(np.pad(columns / scales, [(0, len(sizes)), (0, 0)]), mode="r")
                yield _View(point, scales, sizes / scales, *np.linalg.svd(square)[1:])
