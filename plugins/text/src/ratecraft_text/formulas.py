"""Reads the formulas of one model, with its own names and functions."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from ratecraft.errors import InputError
from ratecraft.expression import TIME, Expr, number, parse, postorder, substitute, symbol
from ratecraft.expression.parser import Functions
from ratecraft.formats import MAX_EXPANDED_SIZE
from ratecraft_text.span import Span
from ratecraft_text.statements import FunctionText

_ALIASES = {"t": TIME, "π": number(math.pi)}


class Formulas:
    """A reader of formulas, which notes where each name is first used."""

    def __init__(self, names: Collection[str], functions: Iterable[FunctionText]) -> None:
        self.names = names
        self.aliases = {
            symbol(name): means for name, means in _ALIASES.items() if name not in names
        }
        self.functions: dict[str, Callable[..., Expr]] = {}
        self.uses: dict[str, Span] = {}
        self.uses_as_species: dict[str, Span] = {}
        self._seen: dict[Expr, None] = {}
        for function in functions:
            self._define(function)

    def read(self, text: Span) -> Expr:
        formula = substitute(_parse(text, self.names, self.functions), self.aliases)
        for node in postorder([formula], self._seen):
            self._seen[node] = None
            if node.name:
                self.uses[node.name] = text
            elif node.op in ("amount", "concentration"):
                self.uses_as_species.setdefault(node.args[0].name or str(node.args[0]), text)
        return formula

    def _define(self, function: FunctionText) -> None:
        name, arguments = function.name.name, [argument.name for argument in function.arguments]
        if name in self.functions or name in self.names:
            raise function.name.error(f"'{name}' is defined twice")
        if len(set(arguments)) < len(arguments):
            raise function.name.error(f"the arguments of '{name}' need different names")
        slots = [symbol(f"{name}({argument})") for argument in arguments]
        scope = self.aliases | dict(zip(map(symbol, arguments), slots, strict=True))

        def hidden(inner: Callable[..., Expr], *args: Expr) -> Expr:
            # A model's name in an inner function must not be taken for an argument of this one.
            stand_in = symbol(f"{name}({len(scope)})")
            scope[stand_in] = inner(*(substitute(arg, scope) for arg in args))
            return stand_in

        inner = {other: partial(hidden, call) for other, call in self.functions.items()}
        body = substitute(_parse(function.body, {*self.names, *arguments}, inner), scope)
        self.functions[name] = partial(_expand, name, slots, body)


def _parse(text: Span, names: Collection[str], functions: Functions) -> Expr:
    try:
        return parse(str(text), names, functions)
    except InputError as error:
        raise text.error(error.cause, (error.column or 1) - 1) from None


def _expand(name: str, slots: Sequence[Expr], body: Expr, *args: Expr) -> Expr:
    if len(args) != len(slots):
        raise InputError(f"{name} takes {len(slots)} argument(s), not {len(args)}")
    result = substitute(body, dict(zip(slots, args, strict=True)))
    sizes: dict[Expr, int] = {}
    for node in postorder([result]):
        sizes[node] = 1 + sum(sizes[arg] for arg in node.args)
    if sizes[result] > MAX_EXPANDED_SIZE:
        raise InputError(f"written out, this call has more than {MAX_EXPANDED_SIZE:,} terms")
    return result
