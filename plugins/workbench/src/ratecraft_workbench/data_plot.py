"""The plot of a table as it was read, before it is matched to a model."""

from collections.abc import Iterator

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.dataset import Dataset
from ratecraft.record import Document
from ratecraft.result import Figure, Panel, Series
from ratecraft.sheet import Sheet

MOST_COLUMNS = 12


def plot_data(data: Document) -> Figure:
    panels: list[Panel] = []
    if isinstance(data, Dataset):
        count = len(data.observables)
        panels = [one for at in range(min(count, MOST_COLUMNS)) for one in _measured(data, at)]
    else:
        columns = data.columns if isinstance(data, Sheet) else ()
        for column in columns[:MOST_COLUMNS]:
            numbers = np.arange(len(column.values)) + 1
            points = Series(label="", x=numbers, y=column.values, error=column.sd, style="points")
            panels.append(Panel(title=column.name, x_label="row", series=(points,)))
        count = len(columns)
    part = f": the first {MOST_COLUMNS} of {count:,}" if count > MOST_COLUMNS else ""
    return Figure(title=f"Measurements{part}", panels=tuple(panels))


def _measured(data: Dataset, observable: int) -> Iterator[Panel]:
    """Its values in time, and its steady states by condition."""
    rows, title = data.measurements, data.observables[observable].name
    is_own, is_timed = rows.observable == observable, np.isfinite(rows.time)

    def points(label: str, x: Floats | Ints, chosen: Ints) -> Series:
        y, error = rows.value[chosen], rows.sd[chosen]
        return Series(label=label, x=x, y=y, error=error, style="points")

    if len(timed := np.flatnonzero(is_own & is_timed)):
        conditions = rows.experiment[timed]
        groups = ((data.experiments[at], timed[conditions == at]) for at in np.unique(conditions))
        series = tuple(points(one.name, rows.time[members], members) for one, members in groups)
        yield Panel(title=title, x_label="time", series=series)
    if len(steady := np.flatnonzero(is_own & ~is_timed)):
        conditions, places = np.unique(rows.experiment[steady], return_inverse=True)
        names = tuple(data.experiments[at].name for at in conditions)
        series = (points("", places, steady),)
        yield Panel(title=title, x_label="steady state", x_ticks=names, series=series)
