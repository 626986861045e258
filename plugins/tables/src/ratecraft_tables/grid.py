"""Finds the table in delimited text, and cuts it into columns of cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from typing import NamedTuple

from ratecraft.errors import InputError
from ratecraft_tables.headers import TimeHeader, find_time, tidy

MAX_TITLE_LINES = 200

_SEPARATORS = "\t;,| "


class Header(NamedTuple):
    cells: list[str]
    line: int
    separator: str
    time: TimeHeader
    above: list[str]
    """The row before it."""


@dataclass(frozen=True)
class Grid:
    header: Header
    columns: list[list[str]]
    lines: list[int]
    """The line of each row."""
    notes: list[str]

    def error(self, cause: str, column: int, row: int | None = None) -> InputError:
        line = self.header.line if row is None else self.lines[row]
        return InputError(cause, line=line, column=column + 1)


def read_grid(text: str, time: str | None) -> Grid:
    stream = StringIO(text)
    header = _find_header(stream, time)
    width = max(at for at, cell in enumerate(header.cells) if cell) + 1
    stream.seek(0)
    body = islice(stream, header.line, None)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    cells: list[str] = []
    lines: list[int] = []
    comments, last = 0, header.line
    try:
        for row in reader:
            line, last = last + 1, header.line + reader.line_num
            if not "".join(row).strip():
                continue
            if row[0].startswith("# ") or (len(row) == 1 and row[0].startswith("#")):
                comments += 1
                continue
            cells += row if len(row) == width else _trimmed(row, width, line)
            lines.append(line)
    except csv.Error as error:
        raise InputError(
            f"this row's quotation marks are faulty ({error})", line=last + 1
        ) from None
    notes = [f"{comments} line(s) that begin with # were skipped."] if comments else []
    header = header._replace(cells=header.cells[:width])
    return Grid(header, [cells[at::width] for at in range(width)], lines, notes)


def _trimmed(row: list[str], width: int, line: int) -> list[str]:
    if len(row) < width:
        cause = f"this row has {len(row)} cell(s), but the header has {width}"
        raise InputError(
            f"{cause}. Leave a cell empty for a missing value", None, line, len(row) + 1
        )
    for at in range(width, len(row)):
        if row[at].strip():
            cause = f"'{tidy(row[at])}' has no header: the row has more than {width} cells"
            raise InputError(cause, line=line, column=at + 1)
    return row[:width]


def _find_header(stream: StringIO, time: str | None) -> Header:
    """The first row that names the time and stands over a number, since a title may name it too."""
    candidates = [found for mark in _SEPARATORS for found in _candidates(stream, mark, time)]
    if over_numbers := [header for header, is_over_number in candidates if is_over_number]:
        return min(over_numbers, key=lambda header: header.line)
    if candidates:
        return candidates[0][0]
    wanted = f"'{time}'" if time else "'time' or 't'"
    raise InputError(
        f"no row is a header such as 'time,A,B', with a column {wanted} beside the measured ones. "
        "The option 'time' names another column",
        line=1,
    )


def _candidates(
    stream: StringIO, separator: str, time: str | None
) -> Iterator[tuple[Header, bool]]:
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    rows: list[tuple[int, list[str]]] = []
    with suppress(csv.Error):  # a wrong separator can make a cell of any length
        for row in islice(reader, MAX_TITLE_LINES + 2):
            if any(cells := [tidy(cell) for cell in row]):
                rows.append((reader.line_num, cells))
    for at, (line, cells) in enumerate(rows):
        cells = cells[1:] if cells[0] == "#" and separator == " " else cells
        cells = [cells[0].removeprefix("#").lstrip(), *cells[1:]] if cells else cells
        if sum(map(bool, cells)) > 1 and (found := find_time(cells, time)):
            below = rows[at + 1][1][found.columns[0] :] if at + 1 < len(rows) else []
            is_over_number = bool(below and re.match(r"[-+−.]?[0-9]|(?i:inf)", below[0]))
            above = rows[at - 1][1] if at and rows[at - 1][0] == line - 1 else []
            yield Header(cells, line, separator, found, above), is_over_number
