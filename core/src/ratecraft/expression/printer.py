"""Formula to text that the parser reads back."""

import re

from ratecraft.expression.node import Expr, postorder
from ratecraft.expression.parser import COMPARATORS, CONNECTIVES, NAME, RESERVED

_LOGIC, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(7)
_MARKS = {op: mark for mark, op in (COMPARATORS | CONNECTIVES).items()}


def to_text(formula: Expr) -> str:
    printed: dict[Expr, tuple[str, int]] = {}
    for node in postorder([formula]):
        printed[node] = _print(node, printed)
    return printed[formula][0]


def _print(node: Expr, printed: dict[Expr, tuple[str, int]]) -> tuple[str, int]:
    """A node's text and how tightly that text binds."""

    def text(operand: Expr, at_least: int = _LOGIC) -> str:
        words, binding = printed[operand]
        return words if binding >= at_least else f"({words})"

    op, args = node.op, node.args
    if node.value is not None:
        return repr(node.value).removesuffix(".0"), _SIGN if node.value < 0 else _ATOM
    if op == "symbol":
        is_plain = node.name not in RESERVED and re.fullmatch(NAME, node.name)
        return node.name if is_plain else f"`{node.name}`", _ATOM
    if op == "time":
        return op, _ATOM
    if op == "concentration":
        return f"[{text(args[0])}]", _ATOM
    if op == "add" and len(args) > 1:
        rest = (
            f" - {text(term.args[0], _PRODUCT)}"
            if term.op == "neg"
            else f" + {text(term, _PRODUCT)}"
            for term in args[1:]
        )
        return text(args[0], _SUM) + "".join(rest), _SUM
    if op == "mul" and len(args) > 1:
        rest = (text(factor, _POWER) for factor in args[1:])
        return "*".join([text(args[0], _PRODUCT), *rest]), _PRODUCT
    if op == "div":
        return f"{text(args[0], _PRODUCT)}/{text(args[1], _POWER)}", _PRODUCT
    if op == "pow":
        return f"{text(args[0], _ATOM)}^{text(args[1], _POWER)}", _POWER
    if op in ("neg", "not"):
        return ("-" if op == "neg" else "!") + text(args[0], _POWER), _SIGN
    if op in COMPARATORS.values():
        return f" {_MARKS[op]} ".join(text(arg, _SUM) for arg in args), _COMPARISON
    if op in CONNECTIVES.values() and len(args) > 1:
        return f" {_MARKS[op]} ".join(text(arg, _COMPARISON) for arg in args), _LOGIC
    return f"{op}({', '.join(map(text, args))})", _ATOM
