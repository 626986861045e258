"""Turns a table's columns into a dataset, whose order does not depend on that of the rows."""

import functools
import re
from itertools import compress
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Bools, Floats, Ints
from ratecraft.dataset import Dataset, Measurements, Observable
from ratecraft.errors import InputError
from ratecraft.experiment import Experiment
from ratecraft_tables.grid import Grid
from ratecraft_tables.headers import formula_of, role_of, tidy
from ratecraft_tables.layout import Layout, Measured
from ratecraft_tables.numbers import Numbers


class Labels(NamedTuple):
    names: list[str]
    of_row: Ints
    """An index into the names."""


def to_dataset(grid: Grid, layout: Layout, decimal: str | None, name: str) -> Dataset:
    pairs = [pair for copies in layout.measured.values() for pair in copies]
    numeric = [layout.time, *(column for pair in pairs for column in pair if column is not None)]
    numbers = Numbers(grid, numeric, decimal)
    time = numbers.column(layout.time)
    readings = {pair: _readings(numbers, pair) for pair in pairs}
    present = {pair: ~np.isnan(value) for pair, (value, _) in readings.items()}
    is_used = functools.reduce(np.logical_or, present.values(), np.zeros(len(time), dtype=bool))
    if not is_used.any():
        raise InputError("the table has no measured values", line=grid.header.line)
    _refuse(grid, is_used & ~(time > -np.inf), layout.time, "this row has a value, but no time")

    kinds = _labels(grid, layout.observable, is_used)
    conditions = _sorted(_labels(grid, layout.condition, is_used))
    replicates = _sorted(_labels(grid, layout.replicate, is_used))
    if replicates.names == [""]:
        replicates = _repeats(time, conditions.of_row, kinds.of_row)
    order = np.lexsort((time, replicates.of_row, conditions.of_row, kinds.of_row))
    copies = max(map(len, layout.measured.values()))

    names: list[str] = []
    blocks = []
    notes = grid.notes + layout.notes + _alike(conditions.names)
    for header, columns in layout.measured.items():
        if not any(present[pair].any() for pair in columns):
            notes.append(f"Column '{header}' has no values.")
            continue
        for copy, pair in enumerate(columns):
            rows, (value, sd) = order[present[pair][order]], readings[pair]
            block = {
                "observable": len(names) + kinds.of_row[rows],
                "experiment": conditions.of_row[rows],
                "replicate": replicates.of_row[rows] * copies + copy,
            }
            blocks.append(block | {"time": time[rows], "value": value[rows], "sd": sd[rows]})
        names += [header] if layout.observable is None else kinds.names
    return Dataset(
        name=name,
        observables=tuple(Observable(name=one, formula=formula_of(one)) for one in names),
        measurements=Measurements(
            **{
                field: np.concatenate([block.pop(field) for block in blocks])
                for field in list(blocks[0])
            }
        ),
        experiments=tuple(Experiment(name=one) for one in conditions.names),
        replicates=tuple(
            ".".join(filter(None, [one, str(copy + 1) if copies > 1 else ""]))
            for one in replicates.names
            for copy in range(copies)
        ),
        notes=tuple(notes),
    )


def _refuse(grid: Grid, is_faulty: Bools, column: int, cause: str) -> None:
    if is_faulty.any():
        raise grid.error(cause, column, int(is_faulty.argmax()))


def _readings(numbers: Numbers, columns: Measured) -> tuple[Floats, Floats]:
    value = numbers.column(columns.value)
    _refuse(numbers.grid, np.isinf(value), columns.value, "a measured value must be finite")
    if columns.sd is None:
        return value, np.broadcast_to(np.nan, value.shape)
    sd = numbers.column(columns.sd)
    cause = "a standard deviation must be finite and above 0. Leave it empty if it is not known"
    _refuse(numbers.grid, ~np.isnan(value) & ((sd <= 0) | np.isinf(sd)), columns.sd, cause)
    return value, sd


def _labels(grid: Grid, column: int | None, is_used: Bools) -> Labels:
    """The labels of the rows that have values, in order of appearance. Other labels count as -1."""
    if column is None:
        return Labels([""], np.zeros(len(is_used), dtype=np.int64))
    cells = grid.cells(column)
    header = grid.header.cells[column]
    label = _replicate if role_of(header) == "replicate" else tidy
    used = dict.fromkeys(map(label, dict.fromkeys(compress(cells, is_used.tolist()))))
    places = {name: at for at, name in enumerate(used)}
    by_cell = {cell: places.get(label(cell), -1) for cell in set(cells)}
    index = np.fromiter(map(by_cell.__getitem__, cells), np.int64)
    if "" in places and (len(places) > 1 or role_of(header) == "observable"):
        cause = f"this row has a value, but no '{header}'. Give it in every row"
        _refuse(grid, is_used & (index == places[""]), column, cause)
    return Labels(list(used), index)


def _replicate(cell: str) -> str:
    return re.sub(r"^([0-9]+)[.,]0+$", r"\1", tidy(cell))


def _sorted(labels: Labels) -> Labels:
    """By name, with `dose 2` before `dose 10`."""
    keys = [(re.sub("[0-9]+", lambda m: m[0].zfill(20), name), name) for name in labels.names]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return Labels(
        [labels.names[at] for at in order], np.append(np.argsort(order), -1)[labels.of_row]
    )


def _repeats(time: Floats, *groups: Ints) -> Labels:
    """Makes the second row at one time the second replicate, and so on."""
    order = np.lexsort((time, *groups))
    is_first = np.ones(len(time), dtype=bool)
    is_first[1:] = np.any([key[order[1:]] != key[order[:-1]] for key in (time, *groups)], axis=0)
    position = np.arange(len(time))
    index = np.empty_like(position)
    index[order] = position - np.maximum.accumulate(position * is_first)
    count = index.max() + 1
    return Labels([str(at + 1) for at in range(count)] if count > 1 else [""], index)


def _alike(names: list[str]) -> list[str]:
    first = {name.casefold(): name for name in reversed(names)}
    return [
        f"Conditions '{first[name.casefold()]}' and '{name}' differ only in case."
        for name in names
        if first[name.casefold()] != name
    ]
