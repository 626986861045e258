"""The shapes of series and heat maps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.result import Heatmap, Panel
from ratecraft_report.drawing import colours
from ratecraft_report.drawing.scales import Scale, stretched
from ratecraft_report.drawing.shapes import Dots, Fill, Plot, Shape, Stroke, joined, runs

CROWD = 2000
"""From so many points on, those that would be drawn over each other are left out."""


class Trace(NamedTuple):
    """A series as places along one axis, with values along the other."""

    style: str
    label: str
    places: Floats
    values: Floats
    limits: tuple[Floats, ...]
    """The lower and the upper ends of its errors, if it has any."""
    sides: tuple[Floats, ...]
    """Where its bars begin and end, if it has any."""

    @property
    def extents(self) -> tuple[list[Floats], list[Floats]]:
        """The places and the values that the axes must reach."""
        if self.style != "bars":
            return [self.places], [self.values, *self.limits]
        return [*self.sides], [self.values, *self.limits, np.zeros(1)]


def traces(panel: Panel, is_sideways: bool) -> Iterator[Trace]:
    """Bars that share a named place stand side by side."""
    series, has_names = panel.series, bool(panel.x_ticks or panel.y_ticks)
    is_log = panel.x_scale == "log" and not has_names
    places = [one.y if is_sideways else one.x for one in series]
    bars = [index for index, one in enumerate(series) if one.style == "bars"]
    taken = [place for index in bars for place in places[index].tolist()]
    abreast = len(bars) if has_names and len(set(taken)) < len(taken) else 1
    for index, (one, at) in enumerate(zip(series, places, strict=True)):
        values = one.x if is_sideways else one.y
        sides: tuple[Floats, ...] = ()
        if one.style == "bars":
            middles = stretched(at, is_log)
            gaps = np.diff(np.unique(middles[np.isfinite(middles)]))
            half = 0.4 / abreast if has_names else 0.48 * (gaps.min() if len(gaps) else 1)
            at = at + half * (2 * (bars.index(index) % abreast) + 1 - abreast)
            sides = (at / 10**half, at * 10**half) if is_log else (at - half, at + half)
        below = 0 if one.error is None else one.error
        above = one.error if one.error_above is None else one.error_above
        limits = () if above is None else (values - below, values + above)
        yield Trace(one.style, one.label, at, values, limits, sides)


def of_trace(trace: Trace, plot: Plot, is_sideways: bool, colour: str) -> Iterator[Shape]:
    style, _, places, values, limits, sides = trace

    def at(places: Floats, values: Floats, is_cut: bool = True) -> Floats:
        """A bar or an error without end is cut at the edge. A point there is left out."""
        x, y = (values, places) if is_sideways else (places, values)
        shares = np.array([plot.x.fractions(x), plot.y.fractions(y)])
        kept = shares.clip(0, 1) if is_cut else np.where(np.abs(shares) < 2, shares, np.nan)
        return plot.box.place(kept[0], kept[1])

    if style == "bars":
        (left, right), floor = sides, np.zeros_like(values)
        corners = [at(left, floor), at(left, values), at(right, values), at(right, floor)]
        yield Fill(joined(*corners), colour, 0.7)
    if limits:
        ends = np.hstack([at(places, limit) for limit in limits])
        if style == "band" and len(ends) > 1:
            for run in runs(ends):
                yield Fill(np.vstack([ends[run, :2], ends[run, 2:][::-1]]), colour, 0.2)
        elif len(ends := _apart(ends)):
            yield Stroke(joined(ends[:, :2], ends[:, 2:]), colours.INK if sides else colour)
    if style != "bars":
        yield _line_or_dots(at(places, values, is_cut=False), style, colour)


def _line_or_dots(points: Floats, style: str, colour: str) -> Shape:
    if style == "points" or len(points) == 1:
        return Dots(_apart(points), colour, 2.8 if len(points) < 200 else 1.6)
    if style == "steps":
        points = np.column_stack([np.repeat(points[:, 0], 2)[1:], np.repeat(points[:, 1], 2)[:-1]])
    width = 1 if style == "dashes" or len(points) > 500 else 1.6
    return Stroke(_outline(points), colour, width, style == "dashes")


def _apart(rows: Floats) -> Floats:
    """The finite rows. Of a crowd, one for each pixel."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) <= CROWD:
        return rows
    keys = rows.round() @ 4096.0 ** np.arange(rows.shape[1])
    return rows[np.unique(keys, return_index=True)[1]]


def _outline(points: Floats) -> Floats:
    """A crowded line by its first, highest, lowest and last point in each half pixel."""
    if len(points) <= CROWD or not np.isfinite(points).all():
        return points
    firsts = np.flatnonzero(np.diff(np.floor(2 * points[:, 0]), prepend=np.nan))
    if 4 * len(firsts) > len(points):
        return points
    x, y = points.T
    lasts = np.append(firsts[1:], len(points)) - 1
    heights = [y[firsts], np.minimum.reduceat(y, firsts), np.maximum.reduceat(y, firsts), y[lasts]]
    return np.column_stack([np.repeat(x[firsts], 4), np.ravel(heights, order="F")])


def cell_edges(centres: Floats, is_log: bool) -> Floats:
    """In rising order."""
    middles = np.sort(stretched(centres, is_log))
    halves = np.diff(middles) / 2 if len(middles) > 1 else np.array([0.5])
    edges = np.concatenate(
        [middles[:1] - halves[0], middles + np.append(halves, halves[-1])[: len(middles)]]
    )
    return 10**edges if is_log else edges


def cells_of(heatmap: Heatmap, plot: Plot) -> Floats:
    """Its values on an even grid over the whole plot, from the top."""

    def indices(centres: Floats, scale: Scale, pixels: float) -> Ints:
        edges = scale.fractions(cell_edges(centres, scale.is_log))
        is_even = np.allclose(edges, np.linspace(0, 1, len(edges)))
        count = min(len(centres), 2 * int(pixels)) if is_even else int(pixels)
        inside = np.concatenate([[-1], np.argsort(centres), [-1]])
        return inside[np.searchsorted(edges, (np.arange(count) + 0.5) / count)]

    grid = heatmap.values.reshape(len(heatmap.y), len(heatmap.x))
    rows = indices(heatmap.y, plot.y, plot.box.height)[::-1]
    columns = indices(heatmap.x, plot.x, plot.box.width)
    return np.pad(grid, (0, 1), constant_values=np.nan)[np.ix_(rows, columns)]


def colour_scale(heatmap: Heatmap) -> tuple[Scale, Sequence[str]]:
    if heatmap.centre is None:
        return Scale.around([heatmap.values], False, (), 0), colours.RISING
    mirrored = 2 * heatmap.centre - heatmap.values
    return Scale.around([heatmap.values, mirrored], False, (), 0), colours.DIVERGING
