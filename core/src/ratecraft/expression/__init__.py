"""Formulas: one type, with one parser, printer, evaluator and derivative."""

from ratecraft.expression.calculus import directional, gradients
from ratecraft.expression.node import (
    ONE,
    TIME,
    ZERO,
    Expr,
    Operand,
    amount,
    apply,
    call,
    concentration,
    number,
    postorder,
    product,
    rewrite,
    select,
    substitute,
    symbol,
    symbols,
    total,
)
from ratecraft.expression.numeric import evaluate
from ratecraft.expression.operations import QUANTITIES
from ratecraft.expression.parser import parse

__all__ = [
    "ONE",
    "QUANTITIES",
    "TIME",
    "ZERO",
    "Expr",
    "Operand",
    "amount",
    "apply",
    "call",
    "concentration",
    "directional",
    "evaluate",
    "gradients",
    "number",
    "parse",
    "postorder",
    "product",
    "rewrite",
    "select",
    "substitute",
    "symbol",
    "symbols",
    "total",
]
