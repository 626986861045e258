"""A temporal-logic formula as an objective."""

import math
from collections.abc import Container
from typing import ClassVar

import numpy as np
from pydantic import Field, field_validator

from ratecraft.arrays import Bools, Floats
from ratecraft.editing import constants
from ratecraft.errors import InputError
from ratecraft.expression import (
    ONE,
    TIME,
    ZERO,
    Expr,
    apply,
    postorder,
    select,
    substitute,
    symbol,
    symbols,
)
from ratecraft.model import Parameter, Rule
from ratecraft.simulator import Simulator
from ratecraft.study import Study
from ratecraft_robustness.behaviours.formula import (
    comparisons,
    operands,
    predicates,
    read_formula,
    window,
)
from ratecraft_robustness.behaviours.gaps import decided, error_of, gap_of, is_smooth, level_of
from ratecraft_robustness.behaviours.grids import graded, switch_times
from ratecraft_robustness.behaviours.margins import Margins
from ratecraft_robustness.behaviours.watch import Behaviour, Picture, Verdict, View, Watch

_CELLS, _MOST_CELLS, _FINER, _REFINEMENTS = 48, 1 << 15, 12, 2
_CELLS_IN_A_WINDOW = 4
_AFTER_A_SWITCH = np.append(0, np.geomspace(1e-6, 1e-2, 8))
_MOST_PANELS = 6
_DOUBT = 0.05  # of a margin: a set whose margin is less certain is looked at more closely
_UNSEEN, _HUGE = 1e-270, 1e150


class TemporalLogic(Behaviour):
    """Minus the margin by which a temporal-logic formula holds."""

    name: ClassVar[str] = "temporal-logic"

    specification: str
    """Such as `eventually[0, 5](A > 10) and always[5, 20](B < 1)`."""
    end: float | None = Field(None, gt=0, allow_inf_nan=False)
    """The time at which operators with no time bounds stop looking."""

    @field_validator("specification")
    @classmethod
    def _is_readable(cls, text: str) -> str:
        read_formula(text)
        return text

    def formula(self, names: Container[str]) -> Expr:
        return read_formula(self.specification, names)

    def watch(self, study: Study, simulator: Simulator, formula: Expr) -> Watch:
        monitor = Monitor(formula, self.end, study)
        opening = min(one.start for one in study.dataset.experiments) + monitor.opening
        held = {one: _held(one, opening) for one in monitor.comparisons if monitor.opening}
        clocks = [
            Rule(
                kind="rate",
                target=f"time for which {one}",
                formula=select(substitute(one, held), 1, 0),
            )
            for one in monitor.predicates
        ]
        new = [name for name in symbols(formula) if name not in study.model.names]
        added = [Parameter(name=name, value=ZERO) for name in new + [one.target for one in clocks]]
        model = study.model.replace(
            parameters=[*study.model.parameters, *added], rules=[*study.model.rules, *clocks]
        )
        solved = {*study.model.names} - constants(study.model).keys()
        readings = [
            *map(gap_of, monitor.comparisons),
            *(level_of(one) if solved & {*symbols(one)} else ZERO for one in monitor.comparisons),
            *(symbol(one.target) for one in clocks),
        ]
        return Watch(study.replace(model=model), simulator, readings, monitor)


class Monitor:
    """Reads each comparison's gap, then its level, and the time for which each predicate has held.

    The solver locates every switch of those clocks, so they tell of what a grid would miss.
    """

    measures = ("margin",)

    def __init__(self, formula: Expr, end: float | None, study: Study) -> None:
        self.formula, self._end, self._switches = formula, end or 0.0, switch_times(study)
        self.comparisons, self.predicates = comparisons(formula), predicates(formula)
        self._is_smooth = not len(self._switches) and is_smooth(study.model, self.comparisons)
        self._scales, self._is_balanced = np.ones(len(self.comparisons)), False
        untils = [node for node in postorder([formula]) if node.op == "until"]
        if end is None and any(math.isinf(window(node)[1]) for node in untils):
            raise InputError("give every operator time bounds, as in always[0, 10], or give `end`")
        self._marks = np.unique([0, *self._window_ends(formula, 0, 0)])
        nested = postorder(part for node in untils for part in operands(node))
        widths = [np.diff(window(node))[0] for node in nested if node.op == "until"]
        shortest = min(filter(None, widths), default=math.inf)
        self._cells = max(_CELLS, math.ceil(_CELLS_IN_A_WINDOW * self._marks[-1] / shortest))
        if self._cells > _MOST_CELLS:
            raise InputError(
                f"an inner window of {shortest:g} is too short beside the formula's span of "
                f"{self._marks[-1]:g}: the limit is 1 to {_MOST_CELLS // _CELLS_IN_A_WINDOW:,}"
            )
        needs_peaks = any(level_of(one) is ZERO for one in self.comparisons)  # for `error_of`
        first = 0 if needs_peaks else _first_time(formula)
        self.opening = max(first - 3 * float(self._marks[-1]) / self._cells, 0)
        """Nothing before this time counts. Only a longer view looks there."""

    def _window_ends(self, node: Expr, earliest: float, latest: float) -> list[float]:
        if node.op == "until":
            lower, upper = window(node)
            earliest += lower
            latest = max(latest + lower, self._end) if math.isinf(upper) else latest + upper
        inner = (end for one in operands(node) for end in self._window_ends(one, earliest, latest))
        return [earliest, latest, *inner]

    def times(self, view: View) -> Floats:
        """Every window's ends, a grid, and the middle of each cell between those."""
        marks = self._marks
        grid = graded(marks[-1], min(self._cells * _FINER**view.density, _MOST_CELLS))
        grid = np.union1d(grid, self._switches[:, None] + marks[-1] * _AFTER_A_SWITCH)
        grid = grid[((0 if view.length else self.opening) <= grid) & (grid <= marks[-1])]
        is_apart = abs(grid[:, None] - marks).min(axis=1) > 1e-9 * marks[-1]
        edges = np.union1d(grid[is_apart & (np.diff(grid, prepend=0) > 1e-9 * marks[-1])], marks)
        return np.insert(edges, np.arange(1, len(edges)), (edges[1:] + edges[:-1]) / 2)

    def picture(self) -> Picture:
        sides = (side for one in self.comparisons for side in one.args if side.value is None)
        return Picture(self._marks[-1], [*dict.fromkeys(sides)][:_MOST_PANELS])

    def balance(self, signals: Floats) -> None:
        """Puts each gap in units of its own size in these courses.

        No margin changes its sign, and from now on only a doubt of the sign calls for a finer grid.
        """
        self._is_balanced = True
        for index, gaps in enumerate(abs(signals[: len(self.comparisons)])):
            sizes = gaps[np.isfinite(gaps) & (gaps > 0)]
            self._scales[index] = np.quantile(sizes, 0.1) if len(sizes) else 1

    def judge(self, times: Floats, signals: Floats, view: View, rtol: float) -> Verdict:
        count, known, is_clear = len(self.comparisons), {}, {}
        longer = np.zeros(signals.shape[2], dtype=bool)
        for one, scale, gap, level in zip(
            self.comparisons, self._scales, signals[:count], signals[count : 2 * count], strict=True
        ):
            error = error_of(one, gap, level, rtol)
            is_clear[one] = ~(abs(gap[1::2]) < 2 * error[1::2])
            signed, rests = decided(one, gap, error, self._is_smooth)
            known[one] = np.fmin(np.fmax(signed / scale, -_HUGE), _HUGE)  # NaN is false
            if self.opening and not view.length:  # it may have turned before the opening
                longer |= rests
        seen, whole = Margins(times, known, self._end), {}
        for one, clock in zip(self.predicates, signals[2 * count :], strict=True):
            is_trusted = np.all([is_clear[part] for part in comparisons(one)], axis=0)
            whole[one] = _with_unseen(seen.course(one), clock, is_trusted, times)
        margins = Margins(times, whole, self._end)
        margin = margins.at_start(self.formula)
        if view.density == _REFINEMENTS or len(times) > 2 * _MOST_CELLS:
            return Verdict([-margin, margin], longer)
        worst, best = (margins.at_start(self.formula, side) for side in (-1, 1))
        finer = ((worst > 0) != (best > 0)) | np.isclose(abs(margin), _UNSEEN, atol=0)
        if not self._is_balanced:
            finer |= best - worst > _DOUBT * abs(margin)
        return Verdict([-margin, margin], longer, finer)


def _first_time(node: Expr) -> float:
    """The earliest at which any comparison counts."""
    delay = window(node)[0] if node.op == "until" and node.args[0] is ONE else 0
    return delay + min(map(_first_time, operands(node)), default=0.0)


def _held(comparison: Expr, opening: float) -> Expr:
    """With no crossings, which cost the solver much, before that time."""
    left, right = comparison.args
    return apply(comparison.op, select(opening <= TIME, left, 0), select(opening <= TIME, right, 1))


def _with_unseen(margin: Floats, clock: Floats, is_trusted: Bools, times: Floats) -> Floats:
    """Flips the middle of each cell in which the predicate was, for a while, as at no sample."""
    holds, rounding = margin > 0, 1e-11 * times[-1]
    held = np.diff(clock[::2], axis=0)
    other = np.where(holds[1::2], np.diff(times[::2])[:, None] - held, held)
    is_unseen = is_trusted & (other > rounding)
    is_unseen &= (holds[:-1:2] == holds[1::2]) & (holds[2::2] == holds[1::2])
    if is_unseen.any():
        margin = margin.copy()
        margin[1::2][is_unseen] = np.where(holds[1::2][is_unseen], -_UNSEEN, _UNSEEN)
    return margin
