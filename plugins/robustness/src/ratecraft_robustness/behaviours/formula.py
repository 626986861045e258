"""Text to temporal-logic formula.

A formula is the core's expression, with one more operation: `until(hold, goal, lower, upper)`.
`eventually` and `always` are spelt with it, and the core's parser reads every comparison.
"""

import math
import re
from collections.abc import Container

from ratecraft.errors import InputError
from ratecraft.expression import (
    ONE,
    TIME,
    Expr,
    call,
    evaluate,
    number,
    parse,
    postorder,
    substitute,
    symbol,
)
from ratecraft.expression.parser import NAME, NUMBER

CONNECTIVES = ("and", "or", "not")
INEQUALITIES = ("lt", "le", "gt", "ge")
MAX_NESTING = 40

_SPELLINGS = {
    **{"&&": "and", "&": "and", "||": "or", "|": "or", "!": "not"},
    **{"->": "implies", "=>": "implies", "G": "always", "F": "eventually", "U": "until"},
}
_TOKEN = re.compile(rf"`[^`]+`|{NUMBER}|(?P<spelt>[GFU](?=\s*\[)|&&?|\|\|?|[-=]>|!(?!=))|{NAME}|\S")
_WINDOW = re.compile(r"\s*\[([^][,:]*)[,:]([^][]*)\]")
_INFIXES = ("and", "or", "implies", "until")


def read_quantity(text: str, names: Container[str]) -> Expr:
    """A formula of the model's names, in which `t` is the time unless it is one of them."""
    formula = symbol(text) if text in names else parse(text, names)
    return formula if "t" in names else substitute(formula, {symbol("t"): TIME})


def read_formula(text: str, names: Container[str] = ()) -> Expr:
    try:
        reader = _Reader(text, names)
        formula = reader.implication()
        reader.expect("")
    except InputError as error:
        place = f"at character {error.column} of" if error.column else "in"
        raise InputError(f"{place} '{text}': {error.cause}") from None
    return formula


def eventually(goal: Expr, lower: float, upper: float) -> Expr:
    return Expr("until", (ONE, goal, number(lower), number(upper)))


def window(node: Expr) -> tuple[float, float]:
    """The time bounds of an `until`."""
    return node.args[2].value or 0.0, node.args[3].value or 0.0


def operands(node: Expr) -> list[Expr]:
    """The formulas that a connective or an `until` joins."""
    if node.op == "until":
        return [one for one in node.args[:2] if one is not ONE]
    return list(node.args) if node.op in CONNECTIVES else []


def comparisons(node: Expr) -> list[Expr]:
    found = [one for part in operands(node) for one in comparisons(part)]
    return list(dict.fromkeys(found)) or [node]


def predicates(node: Expr) -> list[Expr]:
    """The largest parts that speak of one moment."""
    if all(one.op != "until" for one in postorder([node])):
        return [node]
    return list(dict.fromkeys(one for part in operands(node) for one in predicates(part)))


class _Reader:
    """Recursive descent, with a method for each level of precedence from the loosest."""

    def __init__(self, text: str, names: Container[str]) -> None:
        self.text, self.names, self.depth = text, names, 0
        found = [
            (_SPELLINGS[m[0]] if m["spelt"] else m[0], m.span()) for m in _TOKEN.finditer(text)
        ]
        self.tokens = [("", (len(text), len(text))), *reversed(found)]

    def take(self, word: str) -> bool:
        return self.tokens[-1][0] == word and bool(self.tokens.pop())

    def expect(self, word: str) -> None:
        if not self.take(word):
            wanted = f"'{word}'" if word else "'and', 'or' or the end"
            raise InputError(f"expected {wanted}", column=self.tokens[-1][1][0] + 1)

    def implication(self) -> Expr:
        formula = self.joined("or")
        return (
            call("or", call("not", formula), self.joined("or")) if self.take("implies") else formula
        )

    def joined(self, word: str) -> Expr:
        parts: list[Expr] = []
        while not parts or self.take(word):
            parts.append(self.joined("and") if word == "or" else self.until())
        return call(word, *parts) if len(parts) > 1 else parts[0]

    def until(self) -> Expr:
        hold = self.prefixed()
        if not self.take("until"):
            return hold
        bounds = map(number, self.window())
        return Expr("until", (hold, self.prefixed(), *bounds))

    def prefixed(self) -> Expr:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InputError(f"the formula is nested more than {MAX_NESTING} deep")
        if self.take("not"):
            formula = call("not", self.prefixed())
        elif self.take("eventually"):
            bounds = self.window()
            formula = eventually(self.prefixed(), *bounds)
        elif self.take("always"):
            bounds = self.window()
            formula = call("not", eventually(call("not", self.prefixed()), *bounds))
        elif self.is_at_group():
            self.expect("(")
            formula = self.implication()
            self.expect(")")
        else:
            formula = self.comparison()
        self.depth -= 1
        return formula

    def window(self) -> tuple[float, float]:
        start = self.tokens[-1][1][0]
        if not (given := _WINDOW.match(self.text, start)):
            return 0.0, math.inf
        lower, upper = (float(evaluate(self.quantity(*given.span(at)))) for at in (1, 2))
        if not 0 <= lower <= upper or math.isinf(lower):
            raise InputError("time bounds [a, b] need 0 <= a <= b", column=start + 1)
        while self.tokens[-1][1][0] < given.end():
            self.tokens.pop()
        return lower, upper

    def outer_tokens(self) -> list[int]:
        """The places of the tokens outside any parentheses, up to and with an operand's end."""
        places, depth = [], 0
        for place in reversed(range(len(self.tokens))):
            word = self.tokens[place][0]
            if not (depth and word):
                places.append(place)
                if word in (*_INFIXES, ")"):
                    break
            depth += (word == "(") - (word == ")")
        return places

    def is_at_group(self) -> bool:
        """`(A > 1)` is one, but the start of `(A + B)/2 > 1` is not."""
        return self.tokens[-1][0] == "(" and len(self.outer_tokens()) == 2

    def comparison(self) -> Expr:
        start = self.tokens[-1][1][0]
        del self.tokens[self.outer_tokens()[-1] + 1 :]
        formula = self.quantity(start, self.tokens[-1][1][0])
        for one in comparisons(formula):
            if one.op not in INEQUALITIES:
                cause = f"'{one}' must compare with <, <=, > or >="
                if one.op in ("eq", "ne"):
                    cause += ". Write an equality with a tolerance, as in abs(A - 5) < 0.1"
                raise InputError(cause, column=start + 1)
        return formula

    def quantity(self, start: int, end: int) -> Expr:
        return read_quantity(self.text[start:end].rjust(end), self.names)  # columns stay true
