"""Derivatives of formulas. Comparisons and rounding count as locally constant."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from ratecraft.errors import UnsupportedError
from ratecraft.expression.node import ONE, ZERO, Expr, apply, postorder, product, select, total
from ratecraft.expression.operations import COMPARISONS

STEPWISE = frozenset({*COMPARISONS, "and", "or", "xor", "not", "floor", "ceil"})


def _unless_zero(x: Expr, slope: Expr) -> Expr:
    """A power's slope can be infinite at 0, where 0 keeps a solver and a gradient finite."""
    return select(apply("eq", x, 0), 0, slope)


# The slope of y = f(x), from x and y.
_SLOPES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "exp": lambda x, y: y,
    "log": lambda x, y: 1 / x,
    "log10": lambda x, y: 1 / (x * math.log(10)),
    "sqrt": lambda x, y: _unless_zero(x, 0.5 / y),
    "abs": lambda x, y: select(x < 0, -1, 1),
    "sin": lambda x, y: apply("cos", x),
    "cos": lambda x, y: -apply("sin", x),
    "tan": lambda x, y: 1 + y * y,
    "asin": lambda x, y: 1 / apply("sqrt", 1 - x * x),
    "acos": lambda x, y: -1 / apply("sqrt", 1 - x * x),
    "atan": lambda x, y: 1 / (1 + x * x),
    "sinh": lambda x, y: apply("cosh", x),
    "cosh": lambda x, y: apply("sinh", x),
    "tanh": lambda x, y: 1 - y * y,
    "asinh": lambda x, y: 1 / apply("sqrt", x * x + 1),
    "acosh": lambda x, y: 1 / apply("sqrt", x * x - 1),
    "atanh": lambda x, y: 1 / (1 - x * x),
    # The digamma function is no operation here; a central difference is good to nine digits.
    "factorial": lambda x, y: (apply("factorial", x + 1e-5) - apply("factorial", x - 1e-5)) / 2e-5,
}


def _power_slope(y: Expr, by_exponent: bool) -> Expr:
    base, exponent = y.args
    if by_exponent:
        return _unless_zero(base, y * apply("log", base))
    if exponent.value is not None and exponent.value >= 1 and exponent.value.is_integer():
        return exponent * base ** (exponent - 1)
    return select(apply("eq", base, 0), apply("eq", exponent, 1), exponent * y / base)


def _chain(y: Expr, changes: dict[int, Expr]) -> Expr:
    """The change of `y`, from the changes of its arguments by position."""
    op, args = y.op, y.args
    if op == "add":
        return total(changes.values())
    if op == "neg":
        return -changes[0]
    if op == "mul":
        return total(
            product([*args[:at], *args[at + 1 :]]) * change for at, change in changes.items()
        )
    if op == "div":
        return (changes.get(0, ZERO) - y * changes.get(1, ZERO)) * (1 / args[1])
    if op == "pow":
        return total(_power_slope(y, at == 1) * change for at, change in changes.items())
    if op == "piecewise":
        pieces = [arg if at % 2 else changes.get(at, ZERO) for at, arg in enumerate(args)]
        return apply(op, *pieces) if any(at % 2 == 0 for at in changes) else ZERO
    if op in ("min", "max"):
        result = ZERO
        for at, arg in enumerate(args):
            result = select(apply("eq", arg, y), changes.get(at, ZERO), result)
        return result
    if op in _SLOPES:
        return _SLOPES[op](args[0], y) * changes[0]
    raise UnsupportedError(f"{op}() has no derivative here")


def _can_overflow(node: Expr, partials: Mapping[Expr, object]) -> bool:
    if node.op == "div":
        return bool(partials[node.args[1]])
    if node.op == "pow":
        return node.args[1].op == "neg" or (node.args[1].value or 0) < 0
    return node.op in ("exp", "log", "sinh", "cosh")


def gradients(
    formulas: Sequence[Expr], variables: Iterable[Expr], constant_ops: Iterable[str] = ()
) -> list[dict[Expr, Expr]]:
    """For each formula, its partial derivatives that are not zero, by variable.

    A variable may be any node; what lies under it counts as constant, as do `constant_ops`.
    """
    return _propagate(formulas, {variable: {variable: ONE} for variable in variables}, constant_ops)


def directional(
    formulas: Sequence[Expr], changes: Mapping[Expr, Expr], constant_ops: Iterable[str] = ()
) -> list[Expr]:
    """The change of each formula to first order, given the changes of some nodes."""
    seeds = {node: {ONE: change} for node, change in changes.items()}
    return [slopes.get(ONE, ZERO) for slopes in _propagate(formulas, seeds, constant_ops)]


def _propagate(
    formulas: Sequence[Expr], partials: dict[Expr, dict[Expr, Expr]], constant_ops: Iterable[str]
) -> list[dict[Expr, Expr]]:
    constant_ops = STEPWISE.union(constant_ops)
    may_overflow: set[Expr] = set()
    for node in postorder(formulas, partials):
        changes: dict[Expr, dict[int, Expr]] = {}
        if node.op not in constant_ops:
            for at, arg in enumerate(node.args):
                for variable, change in partials[arg].items():
                    changes.setdefault(variable, {})[at] = change
        chained = {variable: _chain(node, by_arg) for variable, by_arg in changes.items()}
        if node.op in ("div", "exp", "tanh", "atan") and node.args[-1] in may_overflow:
            # These are flat where their argument is infinite, but the chain rule gives 0·∞.
            chained = {by: select(apply("abs", s) < math.inf, s, 0) for by, s in chained.items()}
        partials[node] = {by: slope for by, slope in chained.items() if slope is not ZERO}
        if chained and (_can_overflow(node, partials) or not may_overflow.isdisjoint(node.args)):
            may_overflow.add(node)
    return [partials[formula] for formula in formulas]
