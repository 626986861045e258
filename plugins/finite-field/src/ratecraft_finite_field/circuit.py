"""A formula over a field as a circuit of tables, which numbers or a SAT solver's literals pass."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from ratecraft.errors import InputError, UnsupportedError
from ratecraft.expression import Expr, postorder
from ratecraft.expression.operations import COMPARISONS, OPERATIONS
from ratecraft_finite_field.field import LEVEL, Field, Levels

T = TypeVar("T")
Gate = Callable[..., T]
"""Takes a table, and a signal for each of its axes."""

_ON_LABELS = (*COMPARISONS, "and", "or", "xor", "min", "max")


def look_up(table: Levels, *signals: Levels) -> Any:
    """The gate for numbers."""
    return table[signals]


def passed(formula: Expr, field: Field, inputs: Mapping[str, T], gate: Gate[T]) -> T:
    """The formula's signal. Sums and products are the field's, and any level but 0 is true."""
    signals: dict[Expr, T] = {}
    is_zero = (np.arange(field.order) == 0).astype(LEVEL)
    for node in _nodes(formula):
        args = [signals.get(arg) for arg in node.args]
        if node.name:
            signal = inputs[node.name]
        elif node.value is not None:
            signal = gate(_element(node.value, field))
        elif node.op == "pow":
            signal = gate(field.power[:, _exponent(node.args[1], field)], args[0])
        elif node.op in ("neg", "not"):
            signal = gate(field.neg if node.op == "neg" else is_zero, args[0])
        elif node.op == "piecewise" and len(args) % 2:
            signal = signals[node.args[-1]]
            for at in range(len(args) - 3, -1, -2):
                chosen = gate(field.mul[1 - is_zero], args[at + 1], args[at])
                signal = gate(field.add, chosen, gate(field.mul[is_zero], args[at + 1], signal))
        else:
            table = _binary(node.op, field)
            if len(args) == 1 and node.op in ("and", "or", "xor"):
                args = [gate(1 - is_zero, args[0])]
            signal = functools.reduce(functools.partial(gate, table), args)  # type: ignore[assignment]
        signals[node] = signal
    return signals[formula]


def _nodes(formula: Expr) -> list[Expr]:
    """All but the numbers that are only exponents, and so need not be levels."""
    nodes = postorder([formula])
    used = {arg for node in nodes for arg in node.args[: 1 if node.op == "pow" else None]}
    return [node for node in nodes if node.value is None or node in used or node is formula]


def _element(value: float, field: Field) -> Levels:
    if not (value.is_integer() and abs(value) < field.order):
        raise InputError(f"{value:g} is no level: they are 0 to {field.order - 1}")
    return np.asarray(field.neg[int(-value)] if value < 0 else value, LEVEL)


def _exponent(formula: Expr, field: Field) -> int:
    if formula.value is None or formula.value < 0 or not formula.value.is_integer():
        raise InputError(f"the exponent '{formula}' is not a whole number of 0 or more")
    return int(formula.value) and (int(formula.value) - 1) % (field.order - 1) + 1


@functools.cache
def _binary(op: str, field: Field) -> Levels:
    if op in ("add", "mul"):
        return field.add if op == "add" else field.mul
    if op not in _ON_LABELS or not (compute := OPERATIONS[op].compute):
        what = "a piecewise with no last value" if op == "piecewise" else f"'{op}'"
        raise UnsupportedError(f"{what} has no meaning in a network's rule")
    return np.asarray(compute(*np.indices((field.order, field.order))), LEVEL)
