"""Gives each column of a table its meaning."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, repeat
from typing import NamedTuple

from ratecraft.errors import InputError, suggest
from ratecraft_tables.grid import Grid
from ratecraft_tables.headers import deviation_of, role_of, split_unit, tidy, without_replicate


class Measured(NamedTuple):
    """A column of values, and that of their standard deviations."""

    value: int
    sd: int | None


class Layout:
    def __init__(self, grid: Grid, ignore: Sequence[str]) -> None:
        self.grid, self.notes = grid, list[str]()
        self.time, *other_times = grid.header.time.columns
        for column in other_times:
            raise grid.error("this is a second time column. Put all rows under one", column)
        if unit := grid.header.time.unit:
            self.notes.append(f"Times are in {unit}, which is taken as the model's unit of time.")

        self.units: dict[int, str | None] = {}
        self.names: dict[int, str] = {}
        for column in self._wanted(ignore):
            self.names[column], self.units[column] = split_unit(grid.header.cells[column])
        if units := dict.fromkeys(filter(None, self.units.values())):
            self.notes.append(f"Values are used as they stand, in {', '.join(units)}.")

        self.condition, self.replicate = self._take("condition"), self._take("replicate")
        self.observable = None
        """In the long layout, the column that says what each row measures."""
        self.measured: dict[str, list[Measured]]
        """By name, with several where the header is repeated. In the long layout, one."""
        if {"observable", "value"} <= set(map(role_of, self.names.values())):
            self.observable, value = self._take("observable"), self._take("value")
            self.measured = {"": [Measured(value or 0, self._take("sd"))]}
            for column, name in self.names.items():
                raise grid.error(
                    f"a table of observables and values has no place for a column '{name}'. "
                    "The option 'ignore' leaves it out",
                    column,
                )
        else:
            self.measured = self._wide()

    def _wanted(self, ignore: Sequence[str]) -> list[int]:
        headers = self.grid.header.cells
        spellings = [{header, split_unit(header)[0]} for header in headers]
        unwanted = set(map(tidy, ignore))
        for name in unwanted.difference(*spellings):
            raise InputError(f"there is no column '{name}' to ignore.{suggest(name, headers)}")
        wanted = []
        for column, header in enumerate(headers):
            if not header:
                self._check_unnamed(column)
            elif role_of(header) == "remark":
                self.notes.append(f"Column '{header}' was left out.")
            elif column != self.time and unwanted.isdisjoint(
                {*spellings[column], deviation_of(split_unit(header)[0])}
            ):
                wanted.append(column)
        return wanted

    def _check_unnamed(self, column: int) -> None:
        """It is empty, or holds the row numbers that R and pandas write."""
        cells = [cell.strip() for cell in self.grid.cells(column)]
        if not (column == 0 and all(cell.isdigit() for cell in cells)):
            for row, cell in enumerate(cells):
                if cell:
                    raise self.grid.error(
                        f"'{cell}' stands in a column with no header", column, row
                    )

    def _take(self, role: str) -> int | None:
        columns = [column for column, name in self.names.items() if role_of(name) == role]
        for column in columns[1:]:
            raise self.grid.error(f"this is a second {role} column", column)
        for column in columns:
            del self.names[column]
            return column
        return None

    def _wide(self) -> dict[str, list[Measured]]:
        values: dict[str, list[int]] = defaultdict(list)
        deviations: dict[str, list[int]] = defaultdict(list)
        for column, name in self.names.items():
            of = deviation_of(name)
            (deviations if of else values)[without_replicate(of or name)].append(column)
        for name, columns in list(deviations.items()):
            if name not in values:
                alike = [other for other in values if other.casefold() == name.casefold()]
                if len(alike) != 1:
                    cause = f"there is no column '{name}' for these standard deviations"
                    raise self.grid.error(f"{cause}.{suggest(name, values)}", columns[0])
                deviations[alike[0]] += columns
        return {name: self._paired(name, values[name], deviations[name]) for name in values}

    def _paired(self, name: str, values: list[int], deviations: list[int]) -> list[Measured]:
        if len(deviations) not in (0, 1, len(values)):
            cause = f"'{name}' has {len(values)} column(s), but {len(deviations)} of deviations"
            raise self.grid.error(cause, deviations[-1])
        for column in values[1:] + deviations:
            if self.units[column] not in (self.units[values[0]], None):
                raise self.grid.error(f"the columns of '{name}' differ in their units", column)
        if len(values) > 1 and any(self.grid.header.above[self.time + 1 :]):
            raise self.grid.error(
                f"'{name}' is repeated under a second row of headers. Remove that row if these are "
                "replicates; if they are conditions, name them in a column 'condition'",
                values[1],
            )
        return list(map(Measured, values, cycle(deviations) if deviations else repeat(None)))
