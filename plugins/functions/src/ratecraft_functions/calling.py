"""A user's function as an option, and what its failures mean."""

import hashlib
import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PlainSerializer, PlainValidator

from ratecraft.arrays import Floats

FAILURES = (ArithmeticError, ValueError)
"""These make a set unsolvable. Any other exception is raised, and so is an `InputError`."""


def real(result: ArrayLike) -> Floats:
    """NaN where it is complex, as a negative number's root is in Python."""
    values = np.asarray(result, dtype=np.complex128)
    return np.where(values.imag == 0, values.real, np.nan)


def _function(given: Any) -> Any:
    if not callable(given):
        raise ValueError("a function can only be given from Python, in a dict configuration")
    return given


def _label(function: Any) -> str:
    """A run is not resumed with a function whose code or bound arguments have changed.

    Its source would not tell: one typed at a prompt has none, and a file can change after import.
    """
    bound: list[Any] = []
    if isinstance(function, partial):
        bound, function = [function.args, function.keywords], function.func
    function = inspect.unwrap(function)  # a decorator's own code stays the same
    called = function if inspect.isroutine(function) else type(function).__call__
    bound += [getattr(called, key, None) for key in ("__defaults__", "__kwdefaults__")]
    text = json.dumps(bound, skipkeys=True, default=_plain)
    text += _instructions(getattr(called, "__code__", None))
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return f"{name} {hashlib.sha256(text.encode()).hexdigest()[:12]}"


def _instructions(code: object) -> str:
    """Of a code object, or of a constant in one. A set's order differs between processes."""
    if inspect.iscode(code):
        return repr([code.co_code, code.co_names, *map(_instructions, code.co_consts)])
    return repr(sorted(map(repr, code)) if isinstance(code, frozenset) else code)


def _plain(argument: Any) -> Any:
    """Not `repr`, which may hold an address that the next process will not have."""
    return np.asarray(argument).tolist() if hasattr(argument, "__array__") else str(type(argument))


Function = Annotated[
    Callable[..., Any],
    PlainValidator(_function, json_schema_input_type=str),
    PlainSerializer(_label),
]
