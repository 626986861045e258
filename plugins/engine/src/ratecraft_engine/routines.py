"""Turns assignments of formulas into the routines that the driver calls."""

import functools
import math
import operator
from collections.abc import Callable, Container, Iterator, Mapping
from typing import NamedTuple

from ratecraft.errors import InputError
from ratecraft.expression import Expr, postorder
from ratecraft_engine.codegen import vector_math
from ratecraft_engine.codegen.code import Code
from ratecraft_engine.codegen.values import REAL, Memory, Value, larger, smaller, where
from ratecraft_engine.driver import history
from ratecraft_engine.layout import REGISTERS

# LLVM's time grows faster than a function's length, so long routines are cut into parts.
CHUNK = 300
_MOST_INLINED = 16

PARAMETERS = "ptr %workspace, ptr %state, ptr %out"


class Routine:
    """The arguments of every routine: the workspace, a state to read and an array to write."""

    def __init__(self, code: Code) -> None:
        self.workspace, self.state, self.out = (
            Memory(code, f"%{name}", REAL, True) for name in ("workspace", "state", "out")
        )


class Place(NamedTuple):
    argument: str
    offset: int


def define_in_parts(code: Code, name: str, parts: Iterator[None]) -> None:
    """Defines a routine from a generator that emits it, and yields wherever a part may end."""
    names: list[str] = []
    is_done = False
    while not is_done:
        names.append(f"{name}.{len(names)}" if names else name)
        with code.function(names[-1], PARAMETERS):
            is_done = next(parts, True) is True
            if not is_done:
                code.lines.append(f"musttail call void @{name}.{len(names)}({PARAMETERS})")


def define_routine(
    code: Code,
    name: str,
    stores: Mapping[Place, Expr],
    places: Mapping[Expr, Place],
    scratch: int,
    exact: Container[Expr],
    is_masked: bool,
) -> int:
    """Defines a routine, and returns how many slots from `scratch` on it needs.

    Nodes in `places` are loaded, not computed. A masked routine changes only the chosen lanes,
    and reads all that it needs before it writes. Nodes in `exact` avoid the fast approximations.
    """
    routine = Routine(code)
    steps: list[tuple[Expr, Place | None]] = []
    known: dict[Expr, object] = {} if is_masked else dict(places)
    for place, formula in stores.items():
        for node in postorder([formula], known):
            known[node] = None
            if node.value is None:
                steps.append((node, None))
        if not is_masked:
            steps.append((formula, place))
    if is_masked:
        steps += [(formula, place) for place, formula in stores.items()]
    last_part = {
        used: at // CHUNK
        for at, (node, place) in enumerate(steps)
        for used in ([node] if place else node.args)
    }
    inlines = sum(node.op in _FAST and not place for node, place in steps) <= _MOST_INLINED
    spilled: dict[Expr, Place] = {}
    held: dict[Expr, Value] = {}

    def memory(place: Place) -> Memory:
        return Memory(code, f"%{place.argument}", REAL, True) + place.offset

    def value(node: Expr) -> Value:
        if node.value is not None:
            return code.vector(node.value)
        if node not in held:
            held[node] = memory(spilled.get(node) or places[node])[0]
        return held[node]

    def parts() -> Iterator[None]:
        for at, (node, place) in enumerate(steps):
            if at and at % CHUNK == 0:
                held.clear()
                yield
            if place:
                target, result = memory(place), value(node).real()
                if is_masked:
                    result = where(routine.workspace[REGISTERS["mask"]].flag(), result, target[0])
                target[0] = result
                continue
            if node.op == "missing":
                raise InputError(f"'{node.name}' has no value: give it one, or estimate it")
            if node.args:
                held[node] = _compute(
                    node, [value(arg) for arg in node.args], node in exact, inlines
                )
            result = value(node)
            if last_part[node] > at // CHUNK:
                spilled[node] = Place("workspace", scratch + len(spilled))
                memory(spilled[node])[0] = result.real()

    define_in_parts(code, name, parts())
    return len(spilled)


_ON_REALS: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "mul": operator.mul,
    "div": operator.truediv,
    "min": lambda a, b: where(b.differs(b), b, smaller(a, b)),
    "max": lambda a, b: where(b.differs(b), b, larger(a, b)),
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "eq": Value.equals,
    "ne": Value.differs,
}
_ON_FLAGS: dict[str, Callable[[Value, Value], Value]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
_UNARY: dict[str, Callable[[Value], Value]] = {
    "neg": operator.neg,
    "abs": abs,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "floor": lambda x: x.intrinsic("floor"),
    "ceil": lambda x: x.intrinsic("ceil"),
    "factorial": lambda x: vector_math.by_lane("tgamma", x + 1),
    "hold": lambda x: x,
}
_FAST: dict[str, Callable[..., Value]] = {
    "exp": vector_math.exp,
    "log": vector_math.log,
    "log10": vector_math.log10,
    "pow": vector_math.power,
    "tanh": vector_math.tanh,
    "sin": vector_math.sin,
    "cos": vector_math.cos,
}


def _compute(node: Expr, args: list[Value], is_exact: bool, inlines: bool) -> Value:
    op = node.op
    if op in _ON_FLAGS:
        return functools.reduce(_ON_FLAGS[op], (arg.flag() for arg in args))
    if op == "not":
        return ~args[0].flag()
    if op == "piecewise":
        result = args[-1].real() if len(args) % 2 else args[0].code.vector(math.nan)
        for at in reversed(range(0, len(args) - 1, 2)):
            result = where(args[at + 1].flag(), args[at].real(), result)
        return result
    args = [arg.real() for arg in args]
    if op in _ON_REALS:
        return functools.reduce(_ON_REALS[op], args)
    if op in _UNARY:
        return _UNARY[op](args[0])
    if op.startswith("past"):
        return history.look_up(Routine(args[0].code).workspace, op, *args)
    if op == "pow" and (exponent := node.args[1].value) is not None:
        if exponent == 0.5:
            return _UNARY["sqrt"](args[0])
        if exponent.is_integer() and abs(exponent) <= 64:
            return vector_math.whole_power(args[0], int(exponent))
    if op in _FAST and not is_exact:
        return _FAST[op](*args) if inlines else vector_math.out_of_line(_FAST[op], *args)
    return vector_math.by_lane(op, *args)
