"""By how much a comparison holds, also where the solver cannot tell its two sides apart."""

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.expression import ZERO, Expr, postorder
from ratecraft.expression.operations import COMPARISONS
from ratecraft.model import Model

_AT_EQUALITY = 1e-280
_NEAR, _FADED = 30, 1e6  # in errors
_KINKS = {*COMPARISONS, "piecewise", "min", "max", "abs", "floor", "ceil"}


def gap_of(comparison: Expr) -> Expr:
    """Positive where the comparison holds."""
    left, right = comparison.args
    return left - right if comparison.op in ("gt", "ge") else right - left


def level_of(comparison: Expr) -> Expr:
    """What a value is compared with: 10 in both `A > 10` and `A - 10 > 0`."""
    value, level = sorted(comparison.args, key=lambda side: side.value is not None)
    return value.args[-1] if level is ZERO and value.op == "add" else level


def is_smooth(model: Model, comparisons: list[Expr]) -> bool:
    """If so, a gap that comes to rest at 0 takes for ever to reach it."""
    formulas = [*(formula for _, formula in model.formulas()), *map(gap_of, comparisons)]
    return not (model.events or any(node.op in _KINKS for node in postorder(formulas)))


def error_of(comparison: Expr, gap: Floats, level: Floats, rtol: float) -> Floats:
    """The solver's, in a gap. A decay to 0 keeps far more digits."""
    is_to_zero = level_of(comparison) is ZERO
    sizes = abs(gap if is_to_zero else level)
    sizes[~np.isfinite(sizes)] = 0
    return rtol * (1e-7 * np.maximum.accumulate(sizes) if is_to_zero else sizes)


def decided(comparison: Expr, gap: Floats, error: Floats, smooth: bool) -> tuple[Floats, Bools]:
    """The gap with the sign of the comparison's truth, and the sets in which it comes to rest.

    A gap within its error is 0, but one that only approaches 0 keeps the sign that it came with.
    """
    least = error + _AT_EQUALITY
    is_lost = abs(gap) < least
    margin = np.where(is_lost, least if comparison.op in ("le", "ge") else -least, gap)
    rests = np.asarray(is_lost[1:].any(axis=0))
    gap, least, is_lost = gap[:, rests], least[:, rests], is_lost[:, rests]
    last_clear = np.maximum.accumulate(np.arange(len(gap))[:, None] * ~is_lost)
    came_with = np.take_along_axis(np.where(is_lost, 0, gap), last_clear, axis=0)
    side = np.sign(came_with)
    is_near = np.pad(abs(gap) < _NEAR * least, ((1, 1), (0, 0)))
    keeps = is_lost & (abs(side) == 1) & (is_near[:-2] | is_near[2:])  # else it passes through
    if not smooth:  # a switch may put it on a level, and only a decay to 0 can be told from that
        has_faded = (np.sign(gap) == side) | (abs(came_with) < _FADED * least)
        keeps &= (level_of(comparison) is ZERO) & (gap != 0) & has_faded
    margin[:, rests] = np.where(keeps, side * least, margin[:, rests])
    return margin, rests
