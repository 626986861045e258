"""The operations that a formula is made of, each defined by its NumPy form.

Truth is a number: comparisons give 1 or 0, and any number but 0 counts as true.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

MANY = 1 << 30


class Operation(NamedTuple):
    least: int
    most: int
    compute: Callable[..., Any] | None
    """None where the value depends on more than the arguments' values."""


def _variadic(function: Callable[[Any, Any], Any]) -> Operation:
    return Operation(1, MANY, lambda *values: functools.reduce(function, values))


def _truth(function: Callable[..., Any], arity: int = 2) -> Operation:
    return Operation(arity, arity, lambda *values: function(*values) * 1.0)


def _logic(function: Callable[[Any, Any], Any], empty: bool) -> Operation:
    return Operation(1, MANY, lambda *values: functools.reduce(function, values, empty) * 1.0)


def _piecewise(*pieces: Any) -> Any:
    result = pieces[-1] if len(pieces) % 2 else np.nan
    for index in reversed(range(len(pieces) // 2)):
        result = np.where(pieces[2 * index + 1], pieces[2 * index], result)
    return result


def _factorial(value: Any) -> Any:
    from scipy.special import gamma  # slow to import and rarely needed

    return gamma(value + 1)


ELEMENTARY = (
    *("exp", "log", "log10", "sqrt", "abs", "floor", "ceil"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
QUANTITIES = ("symbol", "amount", "concentration")
"""`A`, `amount(A)` and `[A]`."""
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
LOGIC = ("and", "or", "xor", "not")
CONDITIONS = (*COMPARISONS, *LOGIC)

OPERATIONS: dict[str, Operation] = {
    "add": _variadic(np.add),
    "mul": _variadic(np.multiply),
    "neg": Operation(1, 1, np.negative),
    "div": Operation(2, 2, np.divide),
    "pow": Operation(2, 2, np.power),
    **{name: Operation(1, 1, getattr(np, name)) for name in ELEMENTARY},
    "factorial": Operation(1, 1, _factorial),
    "min": _variadic(np.minimum),
    "max": _variadic(np.maximum),
    "lt": _truth(np.less),
    "le": _truth(np.less_equal),
    "gt": _truth(np.greater),
    "ge": _truth(np.greater_equal),
    "eq": _truth(np.equal),
    "ne": _truth(np.not_equal),
    "not": _truth(np.logical_not, 1),
    "and": _logic(np.logical_and, True),
    "or": _logic(np.logical_or, False),
    "xor": _logic(np.logical_xor, False),
    "piecewise": Operation(1, MANY, _piecewise),  # value, condition, ..., [otherwise]
    "delay": Operation(2, 2, None),  # the first argument as it was the second's time ago
    "rateOf": Operation(1, 1, None),
    "amount": Operation(1, 1, None),
    "concentration": Operation(1, 1, None),
}

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan, "true": 1.0, "false": 0.0}
