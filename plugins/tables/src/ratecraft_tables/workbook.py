"""An Excel workbook to a grid."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

from ratecraft.errors import InputError, listing, suggest
from ratecraft.sheet import NO_TIME
from ratecraft_tables.excel import Worksheet, open_sheets
from ratecraft_tables.finding import TimeOption, find_header, top_rows
from ratecraft_tables.grid import CELL_END, Grid, Header, Row, cut
from ratecraft_tables.headers import role_of

_GROUPS = ("condition", "replicate")


class Table:
    """The one on a sheet."""

    def __init__(self, sheet: Worksheet, time: TimeOption, decimal: str | None) -> None:
        self.sheet, self.decimal = sheet, decimal or "."
        self._unmerge(lambda value, _: isinstance(value, str))
        self.header: Header = find_header([(None, top_rows(self._rows(0)))], time)[1]

    def grid(self) -> Grid:
        # A time may span its replicates, but a measured value must not count twice.
        keys = [at for at, cell in enumerate(self.header.cells) if role_of(cell) in _GROUPS]
        keys += self.header.time.columns if self.header.time else []
        self._unmerge(lambda _, column: column in keys)
        try:
            grid = cut(self.header, self._rows(self.header.line))
        except InputError as error:
            error.cause = f"in sheet '{self.sheet.name}', {error.cause}"
            raise
        return replace(grid, sheets=[(0, self.sheet.name)])

    def _rows(self, skipped: int) -> Iterator[Row]:
        mark = self.decimal
        for line, row in enumerate(islice(self.sheet.rows, skipped, None), skipped + 1):
            cells = [
                repr(one).removesuffix(".0").replace(".", mark)
                if type(one) is float
                else _text(one)
                for one in row
            ]
            yield line, cells

    def _unmerge(self, is_wanted: Callable[[Any, int], bool]) -> None:
        """Repeats a merged cell over its range, unless it is a title and alone in its row."""
        for (top, left), (bottom, right) in self.sheet.merged:
            rows = self.sheet.rows[top : bottom + 1]
            if rows and left < len(first := rows[0]) and is_wanted(first[left], left):
                is_title = first.count("") == len(first) - 1 and right > left
                for row in [] if is_title else rows:
                    row[left : right + 1] = [first[left]] * len(row[left : right + 1])


def _text(cell: object) -> str:
    """An error, such as `#DIV/0!`, has its text as its value."""
    return str(getattr(cell, "value", cell)).replace(CELL_END, "")


def read_workbook(
    path: Path, wanted: Sequence[str], role: str | None, time: TimeOption, decimal: str | None
) -> Grid:
    """The table on the wanted sheets. With a `role`, their names become a column of that header."""
    sheets = open_sheets(path)
    if wanted:
        tables = [Table(sheets[name](), time, decimal) for name in _spelt(wanted, list(sheets))]
    else:
        tables = _visible_tables((load() for load in sheets.values()), time, decimal)
    names = [one.sheet.name for one in tables]
    if len(tables) > 1 and not role:
        raise InputError(
            f"several sheets hold a table: {listing(names)}. Choose one with the option 'sheet', "
            "or set 'sheets_are' to 'conditions' or 'replicates'"
        )
    grid = _joined([one.grid() for one in tables], role) if role else tables[0].grid()
    if not wanted and (others := [name for name in sheets if name not in names]):
        grid.notes.append(f"Read from sheet {listing(names)}, and not from {listing(others)}.")
    return grid


def _spelt(wanted: Sequence[str], sheets: list[str]) -> list[str]:
    """The names of the wanted sheets as the workbook has them."""
    by_folded = {name.strip().casefold(): name for name in sheets}
    names = []
    for name in wanted:
        if (own := by_folded.get(name.strip().casefold())) is None:
            hint = suggest(name, sheets) or f" It has {listing(sheets)}."
            raise InputError(f"the workbook has no sheet '{name}'.{hint}")
        if own in names:
            raise InputError(f"the option 'sheet' names '{own}' twice")
        names.append(own)
    return names


def _visible_tables(
    sheets: Iterable[Worksheet], time: TimeOption, decimal: str | None
) -> list[Table]:
    """The time courses or, if there are none, the other tables."""
    tables = []
    for sheet in sheets:
        if sheet.is_visible:
            with suppress(InputError):
                tables.append(Table(sheet, time, decimal))
    if not tables:
        raise InputError(f"on every sheet, {NO_TIME}")
    return [one for one in tables if one.header.time] or tables


def _joined(grids: list[Grid], role: str) -> Grid:
    first, names = grids[0], [grid.sheets[0][1] for grid in grids]
    header = first.header
    for grid in grids:
        if (grid.header.cells, grid.header.time) != (header.cells, header.time):
            raise grid.error(f"the header is not the same as in sheet '{names[0]}'", 0)
    sizes = [len(grid.lines) for grid in grids]
    columns = ["".join(parts) for parts in zip(*(grid.columns for grid in grids), strict=True)]
    labels = "".join((name + CELL_END) * size for name, size in zip(names, sizes, strict=True))
    return Grid(
        header._replace(cells=[*header.cells, role]),
        [*columns, labels],
        list(chain.from_iterable(grid.lines for grid in grids)),
        [note for grid in grids for note in grid.notes],
        sheets=list(zip(accumulate([0, *sizes]), names, strict=False)),
    )
