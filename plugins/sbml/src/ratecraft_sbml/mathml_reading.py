"""libSBML's syntax trees to formulas, with function definitions inlined."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import libsbml

from ratecraft.errors import InputError, suggest
from ratecraft.expression import ONE, TIME, ZERO, Expr, call, number, postorder, substitute, symbol
from ratecraft.expression.functions import named_function
from ratecraft.formats import MAX_EXPANDED_SIZE
from ratecraft_sbml.document import Element, fault

MAX_CALL_DEPTH = 100
# Before SBML had `rateOf`, tools wrote it as a function with this annotation and a dummy body.
_DERIVATIVE = 'definition="http://en.wikipedia.org/wiki/Derivative"'
_RANDOM = "http://sbml.org/annotations/distribution"

# Once libSEDML is imported, as by tellurium, libSBML's nodes come wrapped in a class of that
# library's, whose methods misread them. So methods are always taken from the right class.
_Tree = libsbml.ASTNode

_CONSTANTS = {
    libsbml.AST_NAME_TIME: TIME,
    libsbml.AST_NAME_AVOGADRO: number(6.02214179e23),  # as SBML fixes it
    libsbml.AST_CONSTANT_E: number(math.e),
    libsbml.AST_CONSTANT_PI: number(math.pi),
    libsbml.AST_CONSTANT_TRUE: ONE,
    libsbml.AST_CONSTANT_FALSE: ZERO,
}
_NUMBERS = {libsbml.AST_INTEGER, libsbml.AST_REAL, libsbml.AST_RATIONAL}
# Each operation with its value for no arguments.
_VARIADIC = {
    libsbml.AST_PLUS: ("add", ZERO),
    libsbml.AST_TIMES: ("mul", ONE),
    libsbml.AST_LOGICAL_AND: ("and", ONE),
    libsbml.AST_LOGICAL_OR: ("or", ZERO),
    libsbml.AST_LOGICAL_XOR: ("xor", ZERO),
    libsbml.AST_FUNCTION_PIECEWISE: ("piecewise", number(math.nan)),
}
_RELATIONS = {
    libsbml.AST_RELATIONAL_EQ: "eq",
    libsbml.AST_RELATIONAL_GEQ: "ge",
    libsbml.AST_RELATIONAL_GT: "gt",
    libsbml.AST_RELATIONAL_LEQ: "le",
    libsbml.AST_RELATIONAL_LT: "lt",
}
# The functions whose name in the tree is missing, the file's own choice, or not ours.
_RENAMED = {
    libsbml.AST_DIVIDE: "div",
    libsbml.AST_POWER: "pow",
    libsbml.AST_FUNCTION_POWER: "pow",
    libsbml.AST_FUNCTION_LN: "log",
    libsbml.AST_FUNCTION_CEILING: "ceil",
    libsbml.AST_FUNCTION_ARCCOS: "acos",
    libsbml.AST_FUNCTION_ARCSIN: "asin",
    libsbml.AST_FUNCTION_ARCTAN: "atan",
    libsbml.AST_FUNCTION_DELAY: "delay",
    libsbml.AST_FUNCTION_RATE_OF: "rateOf",
    libsbml.AST_RELATIONAL_NEQ: "ne",
}


class MathReader:
    def __init__(self, names: Collection[str], functions: Sequence[Element]) -> None:
        self.names = names
        self.definitions = {function.getId(): function for function in functions}
        self.bodies: dict[str, Expr] = {}
        self.calling: list[str] = []

    def read(self, element: Element, local: Mapping[str, Expr] = {}) -> Expr | None:
        """An element's formula, if both are there. `local` names hide the model's."""
        tree = None if element is None else element.getMath()
        return None if tree is None else self._convert(tree, element, local)

    def annotated_as_random(self) -> list[str]:
        """The functions in use whose formula only stands in for a draw from a distribution."""
        return [
            one for one in self.bodies if _RANDOM in self.definitions[one].getAnnotationString()
        ]

    def _convert(self, tree: Element, element: Element, local: Mapping[str, Expr]) -> Expr:
        order, pending = [], [tree]
        while pending:
            node = pending.pop()
            kind = _Tree.getType(node)
            operands = _operands(node, kind)
            order.append((node, kind, len(operands)))
            pending += operands
        done: list[Expr] = []
        try:
            for node, kind, count in reversed(order):
                first = len(done) - count
                done[first:] = [self._build(node, kind, done[first:], local)]
        except InputError as error:
            raise error if error.line else fault(element, error.cause) from None
        return done[0]

    def _build(self, node: Element, kind: int, args: list[Expr], local: Mapping[str, Expr]) -> Expr:
        if kind == libsbml.AST_NAME:
            name = _Tree.getName(node)
            if name not in local and name not in self.names:
                raise InputError(f"'{name}' is not defined.{suggest(name, [*local, *self.names])}")
            return local.get(name) or symbol(name)
        if kind == libsbml.AST_FUNCTION:
            return self._inline(_Tree.getName(node), args)
        if kind in _NUMBERS:
            return number(_Tree.getValue(node))
        if kind == libsbml.AST_REAL_E:  # libSBML's own product can be off in the last digit
            mantissa, _, shift = repr(_Tree.getMantissa(node)).partition("e")
            return number(float(f"{mantissa}e{_Tree.getExponent(node) + int(shift or 0)}"))
        return _CONSTANTS.get(kind) or _operation(node, kind, args)

    def _inline(self, name: str, args: list[Expr]) -> Expr:
        if name not in self.definitions:
            raise InputError(f"there is no function '{name}'.{suggest(name, self.definitions)}")
        definition = self.definitions[name]
        if len(args) != (expected := definition.getNumArguments()):
            raise InputError(f"function '{name}' takes {expected} argument(s), not {len(args)}")
        if expected == 1 and _DERIVATIVE in definition.getAnnotationString():
            return call("rateOf", *args)
        slots = [symbol(f"argument {index}") for index in range(expected)]
        if name not in self.bodies:
            if definition.getBody() is None:
                raise InputError(f"function '{name}' has no formula")
            if name in self.calling:
                raise InputError(f"function '{name}' calls itself")
            if len(self.calling) == MAX_CALL_DEPTH:
                raise InputError(f"functions call each other more than {MAX_CALL_DEPTH} deep")
            bound = {_Tree.getName(definition.getArgument(at)): slots[at] for at in range(expected)}
            self.calling.append(name)
            self.bodies[name] = self._convert(definition.getBody(), definition, bound)
            self.calling.pop()
            if len(postorder([self.bodies[name]])) > MAX_EXPANDED_SIZE:
                cause = f"written out, function '{name}' has more than {MAX_EXPANDED_SIZE:,} terms"
                raise fault(definition, cause)
        return substitute(self.bodies[name], dict(zip(slots, args, strict=True)))


def _operands(node: Element, kind: int) -> list[Element]:
    """libSBML stores a long sum or product as nested pairs, which this undoes."""
    backwards: list[Element] = []
    while count := _Tree.getNumChildren(node):
        backwards += (_Tree.getChild(node, at) for at in range(count - 1, 0, -1))
        node = _Tree.getChild(node, 0)
        is_pair = kind in (libsbml.AST_PLUS, libsbml.AST_TIMES) and _Tree.getType(node) == kind
        if not is_pair:
            backwards.append(node)
            break
    return backwards[::-1]


def _operation(node: Element, kind: int, args: list[Expr]) -> Expr:
    if kind in _VARIADIC:
        op, empty = _VARIADIC[kind]
        if len(args) == 1 and op in ("add", "mul", "piecewise"):
            return args[0]
        return call(op, *args) if args else empty
    if kind == libsbml.AST_MINUS:
        if len(args) == 2:
            return call("add", args[0], call("neg", args[1]))
        return call("neg", *args)
    if kind in _RELATIONS:
        links = [call(_RELATIONS[kind], *pair) for pair in pairwise(args)] or [ONE]
        return call("and", *links) if len(links) > 1 else links[0]
    if kind == libsbml.AST_FUNCTION_LOG:
        if len(args) == 1 or args[:1] == [number(10)]:
            return call("log10", args[-1])
        return named_function("log", args[::-1])
    if kind == libsbml.AST_FUNCTION_ROOT and (len(args) == 1 or args[:1] == [number(2)]):
        return call("sqrt", args[-1])
    return named_function(_RENAMED.get(kind) or _Tree.getName(node) or "unknown", args)
