"""Where everything in a panel goes."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ratecraft.result import Figure, Panel
from ratecraft_report.drawing import colours, graphs, marks
from ratecraft_report.drawing.scales import Scale
from ratecraft_report.drawing.shapes import (
    Box,
    Dots,
    Picture,
    Plot,
    Shape,
    Sketch,
    Stroke,
    Text,
    breadth,
    joined,
    shortened,
)

ALONE, USUAL, SMALL = (520, 330), (360, 270), (230, 200)
LINE = 14
LEGEND_ENTRIES = 12
MOST_NAMES = 60
NAME_ROOM = 170
COLOUR_BAR = 78


def sketches(figure: Figure) -> list[Sketch]:
    """A label has one colour throughout, unless there are too many labels for that."""
    labels = [label for panel in figure.panels for label in _labels(panel)]
    shared = colours.by_label(labels) if len({*labels, ""}) <= len(colours.DISTINCT) + 1 else None
    size = ALONE if len(figure.panels) == 1 else SMALL if (figure.columns or 0) > 3 else USUAL
    with np.errstate(all="ignore"):
        return [_sketch(panel, *size, shared) for panel in figure.panels]


def _labels(panel: Panel) -> list[str]:
    groups = [node.group for node in panel.graph.nodes] if panel.graph else []
    return list(dict.fromkeys([series.label for series in panel.series] + groups))


def _sketch(panel: Panel, width: float, height: float, shared: dict[str, str] | None) -> Sketch:
    labels = _labels(panel)
    colour_of = shared if shared and any(labels) else colours.by_label(labels)
    if panel.heatmap:
        colour_of = dict(zip(labels, itertools.cycle(colours.OVER_HEAT_MAPS)))
    if panel.graph and panel.graph.nodes:
        width = height = graphs.side_for(panel.graph) + 80
    elif panel.heatmap:
        width += COLOUR_BAR
    width = max(width, LINE * min(len(panel.x_ticks), MOST_NAMES) + 90)
    width += max(_room(panel.y_ticks) - 40, 0)
    height = max(height, LINE * min(len(panel.y_ticks), MOST_NAMES) + 70)

    captions = dict.fromkeys(filter(None, [panel.title, panel.y_label, panel.x_label]))
    sketch = Sketch(width, height, ", ".join(captions))
    sketch.frame.append(Text(width / 2, 13, shortened(panel.title, width - 8, 12), size=12))
    is_explained = {*labels} <= {"", *captions} or (len(labels) == 1 and shared and len(shared) < 3)
    named = [] if is_explained else [label for label in labels if label]
    top = _add_legend(sketch, named, colour_of, 26 if panel.title else 10)
    if panel.graph and panel.graph.nodes:
        sketch.frame += graphs.of_graph(panel.graph, Box(0, top, width, height - top), colour_of)
    elif panel.series or panel.heatmap:
        _add_plot(sketch, panel, colour_of, top)
    return sketch


def _add_legend(sketch: Sketch, labels: list[str], colour_of: dict[str, str], top: float) -> float:
    """Returns where it ends. The panel grows by all lines but the first."""
    if not labels:
        return top
    left = margin = 20.0
    for index in np.unique(np.linspace(0, len(labels) - 1, LEGEND_ENTRIES).round().astype(int)):
        label = labels[index]
        text = shortened(label, sketch.width - 2 * margin, 10)
        if left > margin and left + breadth(text, 10) + 12 > sketch.width:
            left, top = margin, top + LINE
            sketch.height += LINE
        key = Dots(np.array([[left + 4, top + 5]]), colour_of[label], 4)
        sketch.legend.append((label, [key, Text(left + 12, top + 5, text, "start", 10)]))
        left += breadth(text, 10) + 22
    return top + LINE + 2


def _add_plot(sketch: Sketch, panel: Panel, colour_of: dict[str, str], top: float) -> None:
    is_sideways = bool(panel.y_ticks) and not panel.x_ticks
    traces = list(marks.traces(panel, is_sideways))
    xs = [part for trace in traces for part in trace.extents[is_sideways]]
    ys = [part for trace in traces for part in trace.extents[not is_sideways]]
    heatmap = panel.heatmap if panel.heatmap and len(panel.heatmap.values) else None
    if heatmap:
        xs.append(marks.cell_edges(heatmap.x, panel.x_scale == "log"))
        ys.append(marks.cell_edges(heatmap.y, panel.y_scale == "log"))
    margin = 0 if heatmap else 0.04
    x = Scale.around(xs, panel.x_scale == "log", panel.x_ticks, margin)
    y = Scale.around(ys, panel.y_scale == "log", panel.y_ticks, margin)

    plot = sketch.plot = _add_axes(sketch, panel, x, y, top, COLOUR_BAR if heatmap else 0)
    if heatmap:
        scale, stops = marks.colour_scale(heatmap)
        sketch.cells = marks.cells_of(heatmap, plot)
        pixels = colours.blend(stops, scale.fractions(sketch.cells))
        sketch.marks.append(("", [Picture(plot.box, pixels)]))
        sketch.frame += _colour_bar(heatmap.label, scale, stops, plot.box)
    for trace in traces:
        shapes = marks.of_trace(trace, plot, is_sideways, colour_of[trace.label])
        sketch.marks.append((trace.label, list(shapes)))


def _add_axes(sketch: Sketch, panel: Panel, x: Scale, y: Scale, top: float, aside: float) -> Plot:
    y_ticks = y.ticks(MOST_NAMES if y.names else int(sketch.height / 42))
    left = max(_room([*y_ticks.values()]), 34) + 26
    width = sketch.width - left - 16 - aside
    x_ticks = x.ticks(MOST_NAMES if x.names else 6)
    if not x.names and _is_crowded(x_ticks, width):
        x_ticks = x.ticks(3)
    is_upright = _is_crowded(x_ticks, width)
    box = Box(left, top, width, sketch.height - top - 42)
    if is_upright:
        sketch.height += _room([*x_ticks.values()]) - 8

    across, up = np.array([*x_ticks]), np.array([*y_ticks])
    feet, sides = box.place(across, 0 * across), box.place(0 * up, up)
    grid = [joined(feet, feet - [0, box.height]), joined(sides, np.add(sides, [width, 0]))]
    sketch.ticks.append(Stroke(np.vstack(grid), colours.GRID))
    for (at, _), label in zip(feet.tolist(), x_ticks.values(), strict=True):
        text = Text(at, box.bottom + 12, shortened(label, NAME_ROOM, 10), size=10)
        upright = text._replace(y=box.bottom + 5, anchor="end", is_upright=True)
        sketch.ticks.append(upright if is_upright else text)
    for (_, at), label in zip(sides.tolist(), y_ticks.values(), strict=True):
        sketch.ticks.append(Text(left - 5, at, shortened(label, NAME_ROOM, 10), "end", 10))
    sketch.frame += [
        Stroke(np.array([[left, top], [left, box.bottom], [box.right, box.bottom]]), colours.GREY),
        Text(left + width / 2, sketch.height - 13, shortened(panel.x_label, width + 30)),
        Text(11, top + box.height / 2, shortened(panel.y_label, box.height + 50), is_upright=True),
    ]
    return Plot(box, x, y)


def _room(labels: Sequence[str]) -> float:
    return min(max((breadth(label, 10) for label in labels), default=0), NAME_ROOM)


def _is_crowded(ticks: dict[float, str], width: float) -> bool:
    return bool(_room([*ticks.values()]) + 4 > width * np.diff([*ticks]).min(initial=1))


def _colour_bar(title: str, scale: Scale, stops: Sequence[str], beside: Box) -> Iterator[Shape]:
    bar = Box(beside.right + 10, beside.top, 10, min(beside.height, 220))
    yield Picture(bar, colours.blend(stops, np.linspace(1, 0, 64)[:, None]))
    for fraction, label in scale.ticks(5).items():
        yield Text(bar.right + 4, bar.bottom - fraction * bar.height, label, "start", 10)
    label = shortened(title, bar.height + 30)
    yield Text(beside.right + COLOUR_BAR + 2, bar.top + bar.height / 2, label, is_upright=True)
