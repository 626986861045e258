"""A user's function as an option, and what its failures mean."""

import hashlib
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

FAILURES = (ArithmeticError, ValueError)
"""These make a set unsolvable. Any other exception is raised, and so is an `InputError`."""


def _function(given: Any) -> Any:
    if not callable(given):
        raise ValueError("a function can only be given from Python, in a dict configuration")
    return given


def _label(function: Any) -> str:
    """A run is not resumed with a function whose source or bound arguments have changed."""
    source = ""
    if isinstance(function, partial):
        source = json.dumps([function.args, function.keywords], skipkeys=True, default=_plain)
        function = function.func
    with suppress(OSError, TypeError):
        source += inspect.getsource(function)
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return f"{name} {hashlib.sha256(source.encode()).hexdigest()[:12]}"


def _plain(argument: Any) -> Any:
    """Not `repr`, which may hold an address that the next process will not have."""
    return np.asarray(argument).tolist() if hasattr(argument, "__array__") else str(type(argument))


Function = Annotated[
    Callable[..., Any],
    PlainValidator(_function, json_schema_input_type=str),
    PlainSerializer(_label),
]
