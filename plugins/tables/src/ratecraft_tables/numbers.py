"""Cells as numbers, with either decimal mark."""

import functools
import math
import re
from array import array
from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import InputError
from ratecraft_tables.grid import CELL_END, Grid
from ratecraft_tables.headers import tidy

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nd", "n.d.", "n/d", "null", "none", "missing"}
    | {"-", "--", "–", "—"}
)

_OTHER = {".": ",", ",": "."}
# `float` is quick, but reads 1_0 as 10 and any point as the decimal mark. A '?' makes it fail.
_AS_FLOAT = {".": {"_": "?"}, ",": {"_": "?", ".": "?", ",": "."}, None: {"_": "?", ".": "?"}}
_EITHER = re.compile(r"\s*[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*")
_WITH_MARK = re.compile(r"\s*[-+−]?[0-9\s'’.,]*([.,])[0-9]+(?:[eE][-+]?[0-9]+)?\s*")


class Numbers:
    """Reads some columns of a grid, which share one decimal mark."""

    def __init__(self, grid: Grid, columns: Sequence[int], decimal: str | None) -> None:
        self.grid, self.is_told = grid, decimal is not None
        self.decimal = decimal or self._shown_decimal(columns)
        if self.decimal is None and grid.header.separator != ";":
            self.decimal = "."

    def column(self, column: int) -> Floats:
        """NaN where a cell is missing."""
        cells, unusual = self.grid.cells(column), functools.cache(self._unusual)
        plain = text = self.grid.columns[column]
        for mark, meaning in _AS_FLOAT[self.decimal].items():
            plain = plain.replace(mark, meaning)
        values = array("d")
        rest = map(float, cells if plain == text else plain.split(CELL_END)[:-1])
        while len(values) < len(cells):
            try:
                values.extend(rest)
            except ValueError:
                row = len(values)
                try:
                    values.append(unusual(cells[row]))
                except InputError as error:
                    cause = f"'{tidy(cells[row])}' under '{self.grid.header.cells[column]}'"
                    raise self.grid.error(f"{cause} {error.cause}", column, row) from None
        return np.array(values)

    def _shown_decimal(self, columns: Sequence[int]) -> str | None:
        """The mark of the first number that, unlike 1,234, can be read in one way only."""
        for column in columns:
            is_marked = any(mark in self.grid.columns[column] for mark in ".,")
            for cell in self.grid.cells(column) if is_marked else ():
                if not _EITHER.fullmatch(cell) and (m := _WITH_MARK.fullmatch(cell)):
                    return m[1] if cell.count(m[1]) == 1 else _OTHER[m[1]]
        return None

    def _unusual(self, cell: str) -> float:
        text = tidy(cell).casefold().replace("−", "-").replace("∞", "inf")
        if text in MISSING:
            return math.nan
        if text.startswith(("<", ">", "≤", "≥")):
            raise InputError("is a limit, not a measured value. Give a number, or leave it empty")
        if _EITHER.fullmatch(text) and not self.is_told and text[-4] != self.decimal:
            decimal, grouped = text.replace(",", "."), text[:-4] + text[-3:]
            raise InputError(
                f"could be {decimal} or {grouped}. Set the option 'decimal' to '.' or ','"
            )
        mark = self.decimal or "."
        groups = rf"[1-9][0-9]{{0,2}}(?:[ '’{_OTHER[mark]}][0-9]{{3}})+"
        found = re.fullmatch(rf"([-+]?)({groups}|[0-9]*)(?:[{mark}]([0-9]*))?(e[-+]?[0-9]+)?", text)
        if found and (found[2] or found[3]):
            sign, whole, fraction, exponent = found.groups("")
            return float(f"{sign}{re.sub('[^0-9]', '', whole)}.{fraction}{exponent}")
        if _WITH_MARK.fullmatch(text):
            raise InputError(f"does not go with the table's decimal mark, '{mark}'")
        if text == "inf":
            return math.inf
        raise InputError("is not a number. Leave the cell empty, or list its column under 'ignore'")
