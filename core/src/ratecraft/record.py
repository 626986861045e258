"""The base of everything that pydantic validates."""

from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError


class Record(BaseModel):
    """Frozen data that round-trips through JSON and rejects unknown fields."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,  # a command pays only for the records that it uses
        ser_json_inf_nan="strings",
        use_attribute_docstrings=True,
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


def first_cause(error: ValidationError) -> str:
    """One plain sentence for a record that did not validate."""
    detail = error.errors()[0]
    cause = detail["msg"].removeprefix("Value error, ")
    field = ".".join(str(part) for part in detail["loc"])
    return f"{field}: {cause}" if field else cause
