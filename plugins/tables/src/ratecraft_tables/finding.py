"""Finds a table's header among the first rows of a file."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, TypeVar

from ratecraft.errors import InputError
from ratecraft.sheet import NO_TIME
from ratecraft_tables.grid import Header, Row, cell_at
from ratecraft_tables.headers import TIME_UNIT, find_time, tidy
from ratecraft_tables.numbers import is_missing, looks_numeric
from ratecraft_tables.stacking import counts_replicates, qualifies, stacked
from ratecraft_tables.timeless_header import TopRows

MAX_TITLE_LINES = 200
_MOST_CELLS = 100_000

K = TypeVar("K")
TimeOption = str | Literal[False] | None


def top_rows(rows: Iterable[Row]) -> list[Row]:
    """The first rows that are not empty, tidied."""
    top, count = list[Row](), 0
    for line, row in islice(rows, MAX_TITLE_LINES + 3):
        if "".join(row).strip() and not row[0].startswith("!"):  # as in GEO's matrices
            cells = list(map(tidy, row))
            top.append((line, [cells[0].removeprefix("#").lstrip(), *cells[1:]]))  # as NumPy's
            count += len(cells) - cells.count("")
            if count > _MOST_CELLS and len(top) > 8:
                break
    return top


def find_header(readings: Iterable[tuple[K, list[Row]]], time: TimeOption) -> tuple[K, Header]:
    """Of several readings of a file, the one that shows a table, and that table's header.

    A header that names the time should stand over a number, since a title or a gene may too.
    """
    tried, doubtful = [], []
    for key, rows in readings:
        tried.append((key, rows))
        for header, is_over_number in () if time is False else _timed(rows, time):
            if is_over_number:
                return key, header
            doubtful.append((key, header))
    for key, rows in () if time else sorted(tried, key=lambda one: _is_ragged(one[1])):
        if found := TopRows(rows).header():
            named = [one for one in doubtful if 0 <= found.line - one[1].line < len(found.rows)]
            return named[0] if named else (key, found)
    if doubtful:
        return doubtful[0]
    if time is False:
        raise InputError("no row is a header, such as 'gene,A,B', over columns of numbers", line=1)
    raise InputError(NO_TIME.replace("'time' or 't'", f"'{time}'") if time else NO_TIME, line=1)


def _timed(rows: list[Row], name: str | None) -> Iterator[tuple[Header, bool]]:
    for at, (line, cells) in enumerate(rows):
        if len(cells) < 2 or not (time := find_time(cells, name)):
            continue
        column = time.columns[0]
        above = [upper for number, upper in rows[:at][-1:] if number == line - 1]
        below = [*rows[at + 1 : at + 3], (0, []), (0, [])]
        if _continues(cells, below[0][1], column):
            line, lower = below.pop(0)
            time = time._replace(unit=_unit_in(lower, column) or time.unit)
            cells = stacked(cells, lower)
        elif above and _continues(above[0], cells, column) and qualifies(cells[column + 1 :]):
            cells = [*cells[: column + 1], *stacked(above.pop(), cells)[column + 1 :]]
        elif above and not time.unit:
            time = time._replace(unit=_unit_in(above[0], column))
        is_wide = len(cells) - cells.count("") > 1
        yield (
            Header(cells, line, time, above),
            is_wide and looks_numeric(cell_at(below[0][1], column)),
        )


def _continues(upper: list[str], lower: list[str], time: int) -> bool:
    """Whether two rows are one header, which is told by the time column."""
    if _unit_in(lower, time):
        return True
    if len({cell_at(upper, time), cell_at(lower, time)} - {""}) > 1 or all(map(is_missing, lower)):
        return False
    return counts_replicates(upper, lower) or not any(map(looks_numeric, lower))


def _unit_in(cells: list[str], column: int) -> str | None:
    found = re.fullmatch(rf"[(\[]?({TIME_UNIT})\.?[)\]]?", cell_at(cells, column))
    return found[1] if found else None


def _is_ragged(rows: list[Row]) -> bool:
    """As where the separator is only a mark in some text."""
    widths = [len(cells) for _, cells in rows[-4:]]
    return 2 * widths.count(max(widths, default=0)) <= len(widths)
