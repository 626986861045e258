"""Finds the table in delimited text, and cuts it into columns of cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import islice, pairwise
from typing import NamedTuple

from ratecraft.errors import InputError
from ratecraft_tables.headers import TimeHeader, find_time, tidy

MAX_TITLE_LINES = 200

_SEPARATORS = "\t;,| "
_NUMBER = re.compile(r"[-+−.]?[0-9]|(?i:inf)")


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
    if "\0" in text:
        raise InputError("this is not UTF-8 text: save it again as CSV in UTF-8")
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
    doubtful = []
    for separator in _SEPARATORS:
        above: list[str] = []
        for (line, cells), (next_line, below) in pairwise(_top_rows(stream, separator)):
            if sum(map(bool, cells)) > 1 and (found := find_time(cells, time)):
                header = Header(cells, line, separator, found, above)
                if any(map(_NUMBER.match, below[found.columns[0] :][:1])):
                    return header
                doubtful.append(header)
            above = cells if next_line == line + 1 else []
    if doubtful:
        return doubtful[0]
    wanted = f"'{time}'" if time else "'time' or 't'"
    raise InputError(
        f"no row is a header such as 'time,A,B', with a column {wanted} beside the measured ones. "
        "The option 'time' names another column",
        line=1,
    )


def _top_rows(stream: StringIO, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first rows that are not empty, after their lines, and then an empty one."""
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a wrong separator can make a cell of any length
        for row in islice(reader, MAX_TITLE_LINES + 1):
            if any(cells := [tidy(cell) for cell in row]):
                first = cells[0].removeprefix("#").lstrip()  # as NumPy writes a header
                yield reader.line_num, [first, *cells[1:]][cells[0] == "#" and separator == " " :]
    yield 0, []
