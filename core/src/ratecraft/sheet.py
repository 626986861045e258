"""A table with no time column: samples at steady state, or genes by conditions."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from ratecraft.arrays import FloatColumn, Floats, IntColumn
from ratecraft.errors import InputError
from ratecraft.record import Document, Record

NO_TIME = (
    "no row is a header such as 'time,A,B', with a column 'time' or 't' beside the measured ones. "
    "The option 'time' names another column"
)
"""Why a sheet does not serve where a time course is needed."""


class StrayColumnError(InputError):
    """A whole column has no place in its table, and the option `ignore` would leave it out."""

    header: str


class Column(Record):
    name: str
    """Its headers in one text, less a unit and a replicate's mark. Replicates share a name."""
    headers: tuple[str, ...]
    """The cells above it, from the top. A merged cell stands over each of its columns."""
    values: FloatColumn
    """NaN where a cell is missing."""
    sd: FloatColumn | None = None
    """From a column such as `A_sd`."""


class Sheet(Document):
    kind: Literal["sheet"] = "sheet"
    labels: dict[str, tuple[str, ...]] = {}
    """By header: the columns of text, and those that identify a row, such as `replicate`."""
    columns: tuple[Column, ...]
    """The columns of numbers, from the left."""
    lines: IntColumn
    """Where each row stands in its file."""

    def label(self, *headers: str) -> tuple[str, ...] | None:
        """The labels under the first of these headers that the sheet has, in any letter case."""
        found = {header.casefold(): cells for header, cells in self.labels.items()}
        return next((found[key] for key in map(str.casefold, headers) if key in found), None)

    def grouped(self) -> dict[str, Floats]:
        """The values of each name, as (rows, replicate columns)."""
        groups: dict[str, list[Floats]] = {}
        for column in self.columns:
            groups.setdefault(column.name, []).append(column.values)
        return {name: np.column_stack(values) for name, values in groups.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        numbers = [part for one in self.columns for part in (one.values, one.sd)]
        parts = [*self.labels.values(), *(part for part in numbers if part is not None)]
        if {len(part) for part in parts} - {len(self.lines)}:
            raise ValueError("the columns of the sheet differ in length")
        return self
