"""Formulas as the text of MathML."""

import math
from collections.abc import Mapping

from ratecraft.errors import UnsupportedError
from ratecraft.expression import ONE, ZERO, Expr, postorder
from ratecraft.expression.operations import CONDITIONS, LOGIC
from ratecraft_sbml.markup import number_text

MAX_FORMULA_CHARACTERS = 50_000_000

_SPECIAL = {
    "nan": "<notanumber/>",
    "inf": "<infinity/>",
    "-inf": "<apply><minus/><infinity/></apply>",
}
_TAGS = {"add": "plus", "mul": "times", "neg": "minus", "div": "divide", "pow": "power"}
_TAGS |= {"log": "ln", "log10": "log", "sqrt": "root", "ceil": "ceiling"}
_TAGS |= {"le": "leq", "ge": "geq", "ne": "neq"}
_TAGS |= {f"a{f}{h}": f"arc{f}{h}" for f in ("sin", "cos", "tan") for h in ("", "h")}


def mathml(formula: Expr, ids: Mapping[str, str] = {}, is_condition: bool = False) -> str:
    """Truth values and numbers are converted explicitly, as most SBML tools require."""
    written: dict[Expr, str] = {}

    def value(node: Expr) -> str:
        if node.op not in CONDITIONS:
            return written[node]
        return _piecewise([_number(1), written[node], _number(0)])

    def truth(node: Expr) -> str:
        if node in (ONE, ZERO):
            return "<true/>" if node is ONE else "<false/>"
        is_truth = node.op in CONDITIONS
        return written[node] if is_truth else _apply("<neq/>", written[node], _number(0))

    for node in postorder([formula]):
        op, args = node.op, node.args
        if sum(len(written[arg]) for arg in args) > MAX_FORMULA_CHARACTERS:
            raise UnsupportedError("a formula is too large to write out as MathML")
        if node.value is not None:
            text = _number(node.value)
        elif op == "symbol":
            text = f"<ci>{ids.get(node.name, node.name)}</ci>"
        elif op == "time":
            text = _csymbol(op)
        elif op == "piecewise":
            text = _piecewise([(truth if at % 2 else value)(arg) for at, arg in enumerate(args)])
        elif op == "add" and len(args) == 2 and args[1].op == "neg":
            text = _apply("<minus/>", value(args[0]), value(args[1].args[0]))
        else:
            head = _csymbol(op) if op in ("delay", "rateOf") else f"<{_TAGS.get(op, op)}/>"
            text = _apply(head, *map(truth if op in LOGIC else value, args))
        written[node] = text
    body = (truth if is_condition else value)(formula)
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{body}</math>'


def _apply(*parts: str) -> str:
    return f"<apply>{''.join(parts)}</apply>"


def _csymbol(name: str) -> str:
    address = f"http://www.sbml.org/sbml/symbols/{name}"
    return f'<csymbol encoding="text" definitionURL="{address}">{name}</csymbol>'


def _piecewise(parts: list[str]) -> str:
    pieces = [f"<piece>{parts[at]}{parts[at + 1]}</piece>" for at in range(0, len(parts) - 1, 2)]
    otherwise = f"<otherwise>{parts[-1]}</otherwise>" if len(parts) % 2 else ""
    return f"<piecewise>{''.join(pieces)}{otherwise}</piecewise>"


def _number(value: float) -> str:
    text = number_text(value)
    if not math.isfinite(value):
        return _SPECIAL[text.lower()]
    mantissa, _, exponent = text.partition("e")
    if exponent:
        return f'<cn type="e-notation">{mantissa}<sep/>{int(exponent)}</cn>'
    return f"<cn>{text}</cn>"
