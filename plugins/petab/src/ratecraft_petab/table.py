"""Tab-separated tables whose cells remember where they stood."""

import csv
import difflib
import io
import math
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

from pydantic import ValidationError

from ratecraft.errors import InputError, suggest
from ratecraft.record import first_cause

T = TypeVar("T")

_EMPTY = {"NaN", "nan", "NAN", "NA"}  # as pandas, MATLAB and R write an empty cell


class Row(dict[str, str]):
    """The cells that are filled, by column. Any other reads as empty text."""

    __slots__ = ("file", "line")
    file: Path
    line: int

    def __missing__(self, column: str) -> str:
        return ""

    def fault(self, column: str, cause: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"column '{column}': {cause}", self.file, self.line)

    def read(self, column: str, convert: Callable[[str], T], default: str = "") -> T:
        """The cell's meaning. What `convert` objects to becomes an error that names the cell."""
        text = self.get(column, default)
        if not text:
            raise self.fault(column, "the cell is empty")
        try:
            return convert(text)
        except ValidationError as error:
            raise self.fault(column, first_cause(error)) from None
        except InputError as error:
            where = f" (at character {error.column})" if error.column else ""
            raise self.fault(column, error.cause + where, type(error)) from None

    def choose(self, column: str, options: Mapping[str, T], default: str = "") -> T:
        def look_up(text: str) -> T:
            if text not in options:
                listed = f" Expected {', '.join(options)}." if 0 < len(options) < 13 else ""
                raise InputError(f"'{text}' is not known.{suggest(text, options) or listed}")
            return options[text]

        return self.read(column, look_up, default)


def to_number(text: str) -> float:
    try:
        value = math.nan if "_" in text else float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        hint = ": the decimal mark is a point" if "," in text else ""
        raise InputError(f"'{text}' is not a number{hint}")
    return value


def to_finite(text: str) -> float:
    if math.isinf(value := to_number(text)):
        raise InputError(f"expected a finite number, but found '{text}'")
    return value


def to_identifier(text: str) -> str:
    if not (text.isascii() and text.isidentifier()):
        raise InputError(f"'{text}' is not an id: use letters, digits and '_', and no digit first")
    return text


def split(text: str) -> list[str]:
    return [part.strip() for part in text.split(";")] if text else []


@dataclass(frozen=True)
class Columns:
    """The columns that PEtab defines for a table."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def spell(self, header: list[str]) -> list[str]:
        """Extra columns are allowed, so a mistyped one must not pass for an extra."""
        known = {name.casefold(): name for name in self.required + self.optional}
        header = [known.get(name.casefold(), name) for name in header]
        absent = [name for name in known.values() if name not in header]
        for name in header:
            if name and header.count(name) > 1:
                raise InputError(f"there are two columns '{name}'")
            if name not in known.values():
                for meant in difflib.get_close_matches(name, absent, n=1, cutoff=0.9):
                    raise InputError(f"PEtab has no column '{name}'. Did you mean '{meant}'?")
        for name in self.required:
            if name not in header:
                raise InputError(
                    f"there is no column '{name}': the first row must name the columns, "
                    "with tabs between them"
                )
        return header


@dataclass
class Table:
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @classmethod
    def parse(cls, texts: Mapping[Path, str], defined: Columns, names: Container[str] = ()) -> Self:
        """The rows of all the files. A model's `names` are never taken for empty cells."""
        table, empty = cls(), {"", *(word for word in _EMPTY if word not in names)}
        for file, text in texts.items():
            lines = csv.reader(io.StringIO(text), delimiter="\t", strict=True)
            filled = (cells for line in lines if any(cells := [cell.strip() for cell in line]))
            try:
                header = defined.spell(next(filled, []))
                table.columns += [name for name in header if name and name not in table.columns]
                for cells in filled:
                    row = Row(
                        pair for pair in zip(header, cells, strict=False) if pair[1] not in empty
                    )
                    if not header[0] and all(header[1:]):  # the row numbers that pandas writes
                        row.pop("", None)
                    if "" in row or any(cells[len(header) :]):
                        raise InputError("a cell stands in a column that has no name")
                    row.file, row.line = file, lines.line_num
                    table.rows.append(row)
            except InputError as error:
                raise InputError(error.cause, file, lines.line_num) from None
            except csv.Error as error:
                raise InputError(f"the row cannot be read: {error}", file, lines.line_num) from None
        return table

    def by_id(self, column: str) -> dict[str, Row]:
        found: dict[str, Row] = {}
        for row in self.rows:
            if found.setdefault(row.read(column, to_identifier), row) is not row:
                raise row.fault(column, f"'{row[column]}' is defined more than once")
        return found


def to_text(rows: Iterable[Mapping[str, str]], columns: Iterable[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(header := list(columns))
    writer.writerows([row.get(column, "") for column in header] for row in rows)
    return text.getvalue()
