"""The functions that a formula may name: the operations, and others that are spelt with them."""

import inspect
from collections.abc import Callable, Sequence

from ratecraft.errors import InputError, suggest
from ratecraft.expression.node import Expr, call, select
from ratecraft.expression.operations import OPERATIONS


def _quotient(a: Expr, b: Expr) -> Expr:
    ratio = call("div", a, b)
    return select(ratio < 0, call("ceil", ratio), call("floor", ratio))


def _reciprocal_of(op: str) -> Callable[[Expr], Expr]:
    return lambda x: call("div", 1, call(op, x))


def _of_reciprocal(op: str) -> Callable[[Expr], Expr]:
    return lambda x: call(op, call("div", 1, x))


_RECIPROCALS = {"sec": "cos", "csc": "sin", "cot": "tan"}
_RECIPROCALS |= {f"{name}h": f"{of}h" for name, of in _RECIPROCALS.items()}

_DERIVED: dict[str, Callable[..., Expr]] = {
    "log2": lambda x: call("div", call("log", x), call("log", 2)),
    "root": lambda degree, x: call("pow", x, 1 / degree),
    "sign": lambda x: (x > 0) - (x < 0),
    "implies": lambda a, b: call("or", call("not", a), b),
    "quotient": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b),
    "mod": lambda a, b: a - b * call("floor", a / b),
    **{name: _reciprocal_of(of) for name, of in _RECIPROCALS.items()},
    **{f"a{name}": _of_reciprocal(f"a{of}") for name, of in _RECIPROCALS.items()},
}
_ALIASES = {"ln": "log", "ceiling": "ceil", "power": "pow"} | {
    f"arc{name}": f"a{name}" for pair in _RECIPROCALS.items() for name in pair
}


def named_function(name: str, args: Sequence[Expr]) -> Expr:
    """A function by any of its usual names. `log(x)` is natural; `log(x, b)` has base b."""
    op = _ALIASES.get(name, name)
    if name == "log" and len(args) == 2:
        return call("div", call("log", args[0]), call("log", args[1]))
    if op in ("amount", "concentration") and not all(arg.name for arg in args):
        raise InputError(f"{name}() takes the name of a species")
    if op in OPERATIONS:
        return call(op, *args)
    if op not in _DERIVED:
        known = [*OPERATIONS, *_DERIVED, *_ALIASES]
        raise InputError(f"there is no function '{name}'.{suggest(name, known)}")
    expected = len(inspect.signature(_DERIVED[op]).parameters)
    if len(args) != expected:
        raise InputError(f"{name} takes {expected} argument(s), not {len(args)}")
    return _DERIVED[op](*args)
