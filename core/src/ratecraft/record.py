"""The base of everything that pydantic validates."""

from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from ratecraft.errors import suggest

_PLAINER = {"tuple_type": "expected a list", "dict_type": "expected keys with values"}


class Record(BaseModel):
    """Frozen data that round-trips through JSON and rejects unknown fields."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,  # a command pays only for the records that it uses
        ser_json_inf_nan="strings",
    )

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(
            **({name: getattr(self, name) for name in type(self).model_fields} | changes)
        )

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(
            _same(getattr(self, name), getattr(other, name)) for name in type(self).model_fields
        )


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    return bool(first == second)


class Document(Record):
    """What a source reads from a file. Each kind of model or dataset is a subclass."""

    kind: str
    name: str = ""


class Options(Record):
    """A record that people type, so an unknown key is answered with the nearest ones."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known and key not in cls.model_fields:
                    hint = suggest(str(key), known) or f" Known: {', '.join(known) or 'none'}."
                    context = {"key": key, "hint": hint}
                    raise PydanticCustomError("unknown_key", "unknown key.{hint}", context)
        return given


def first_fault(error: ValidationError) -> tuple[tuple[str, ...], str]:
    """The keys that lead to the first fault, and its cause."""
    detail = error.errors()[0]
    unknown = [detail["ctx"]["key"]] if detail["type"] == "unknown_key" else []
    cause = detail["msg"].removeprefix("Value error, ")
    return tuple(map(str, [*detail["loc"], *unknown])), _PLAINER.get(detail["type"], cause)


def first_cause(error: ValidationError) -> str:
    """One plain sentence for a record that did not validate."""
    keys, cause = first_fault(error)
    return f"{'.'.join(keys)}: {cause}" if keys else cause
