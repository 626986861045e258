"""Finds the table in delimited text, and cuts it into columns of cells."""

import csv
import re
from array import array
from collections.abc import Iterator, MutableSequence, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import islice, pairwise
from typing import NamedTuple, TextIO

from ratecraft.errors import InputError
from ratecraft_tables.headers import TimeHeader, find_time, tidy

MAX_TITLE_LINES = 200
CELL_END = "\0"

_ROWS_AT_ONCE = 256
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
    columns: list[str]
    """Each as one text, with `CELL_END` after every cell: a million strings take far more room."""
    lines: Sequence[int]
    """The line of each row."""
    notes: list[str]

    def cells(self, column: int) -> list[str]:
        return self.columns[column].split(CELL_END)[:-1]

    def error(self, cause: str, column: int, row: int | None = None) -> InputError:
        line = self.header.line if row is None else self.lines[row]
        return InputError(cause, line=line, column=column + 1)


def read_grid(text: str, time: str | None) -> Grid:
    if CELL_END in text:
        raise InputError("this is not UTF-8 text: save it again as CSV in UTF-8")
    stream = TextIOWrapper(BytesIO(text.encode()), "utf-8")  # a quarter of a StringIO's memory
    header = _find_header(stream, time)
    width = max(at for at, cell in enumerate(header.cells) if cell) + 1
    header = header._replace(cells=header.cells[:width])
    lines, comments = array("q"), list[int]()
    rows = _rows(stream, header, lines, comments)
    pieces: list[list[str]] = [[] for _ in range(width)]
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        for column, cells in zip(pieces, zip(*chunk, strict=True), strict=True):
            column.append(CELL_END.join(cells) + CELL_END)
    notes = [f"{len(comments)} line(s) that begin with # were skipped."] if comments else []
    return Grid(header, list(map("".join, pieces)), lines, notes)


def _rows(
    stream: TextIO, header: Header, lines: MutableSequence[int], comments: list[int]
) -> Iterator[list[str]]:
    """The rows under the header. Their lines, and those of comments, are added to the lists."""
    stream.seek(0)
    body = islice(stream, header.line, None)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    width, top, last = len(header.cells), header.line, header.line
    try:
        for row in reader:
            line, last = last + 1, top + reader.line_num
            if not "".join(row).strip():
                continue
            if row[0].startswith("# " if len(row) > 1 else "#"):
                comments.append(line)
            else:
                lines.append(line)
                yield row if len(row) == width else _trimmed(row, width, line)
    except csv.Error as error:
        cause = f"this row's quotation marks are faulty ({error})"
        raise InputError(cause, line=last + 1) from None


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


def _find_header(stream: TextIO, time: str | None) -> Header:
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


def _top_rows(stream: TextIO, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first rows that are not empty, after their lines, and then an empty one."""
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a wrong separator can make a cell of any length
        for row in islice(reader, MAX_TITLE_LINES + 1):
            if any(cells := [tidy(cell) for cell in row]):
                first = cells[0].removeprefix("#").lstrip()  # as NumPy writes a header
                yield reader.line_num, [first, *cells[1:]][cells[0] == "#" and separator == " " :]
    yield 0, []
