"""Panels to pixels, by matplotlib's object interface, which leaves a user's pyplot alone."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ratecraft.result import Panel, Series

# In inches. A fixed grid draws several times faster than a layout engine.
CELL_WIDTH, CELL_HEIGHT = 4.2, 3.1
LEFT, RIGHT, BOTTOM, TOP = 0.85, 0.15, 0.55, 0.35
HEADING = 0.35
LEGEND_ENTRIES = 12
STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


def draw_page(title: str, panels: Sequence[Panel]) -> bytes:
    columns = math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    width, height = columns * CELL_WIDTH, rows * CELL_HEIGHT + HEADING
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.simplefilter("ignore", UserWarning)  # a missing glyph, or no positive value
        page = Figure(figsize=(width, height), dpi=150 if columns < 3 else 100)
        page.text(0.5, 1 - HEADING / height, title, ha="center", va="bottom", size=12)
        for index, panel in enumerate(panels):
            row, column = divmod(index, columns)
            place = (
                (column * CELL_WIDTH + LEFT) / width,
                ((rows - 1 - row) * CELL_HEIGHT + BOTTOM) / height,
                (CELL_WIDTH - LEFT - RIGHT) / width,
                (CELL_HEIGHT - BOTTOM - TOP) / height,
            )
            _draw_panel(page.add_axes(place), panel)
        content = io.BytesIO()
        FigureCanvasAgg(page).print_png(content, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
    return content.getvalue()


def _draw_panel(axes: Axes, panel: Panel) -> None:
    axes.set(xscale=panel.x_scale, yscale=panel.y_scale, xlabel=panel.x_label, ylabel=panel.y_label)
    axes.set_title(textwrap.fill(panel.title, 48, max_lines=2, placeholder="…"), size=9)
    labels = list(dict.fromkeys(series.label for series in panel.series))
    drawn: dict[str, tuple[Line2D, ...]] = dict.fromkeys(labels, ())
    for series in panel.series:
        index = labels.index(series.label)
        colour = (
            f"C{index}"
            if len(labels) <= 10
            else matplotlib.colormaps["viridis"](index / len(labels))
        )
        drawn[series.label] += (_draw_series(axes, series, colour),)
    for axis, scale in ((axes.xaxis, panel.x_scale), (axes.yaxis, panel.y_scale)):
        _mark(axis, scale == "log")
    named = [label for label in labels if label]
    if len(labels) > 1 and named:
        shown = [
            named[i] for i in np.unique(np.linspace(0, len(named) - 1, LEGEND_ENTRIES, dtype=int))
        ]
        axes.legend(
            [drawn[label][:2] for label in shown], shown, fontsize=7, framealpha=0.6, loc="best"
        )


def _mark(axis: Axis, is_log: bool) -> None:
    """Few ticks with plain labels: the usual ones are mathtext, and put a factor over the title."""
    lower, upper = axis.get_view_interval()
    if is_log and upper > 10 * lower:
        steps = (1.0,) if upper > 100 * lower else (1.0, 2.0, 5.0)
        axis.set_major_locator(LogLocator(subs=steps, numticks=6))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    dust = 0 if is_log else 1e-9 * abs(upper - lower)
    axis.set_major_formatter(lambda value, _: "0" if abs(value) <= dust else f"{value:.7g}")
    axis.set_minor_locator(NullLocator())


def _draw_series(axes: Axes, series: Series, colour: str | tuple[float, ...]) -> Line2D:
    if series.error is not None:
        ends = np.column_stack(
            [series.y - series.error, series.y + series.error, series.y * np.nan]
        )
        axes.plot(np.repeat(series.x, 3), ends.ravel(), color=colour, linewidth=0.7)
    is_dotted = series.style == "points" or len(series.x) == 1
    [line] = axes.plot(
        series.x,
        series.y,
        "o" if is_dotted else "-",
        color=colour,
        markersize=3.5,
        drawstyle="steps-post" if series.style == "steps" else "default",
    )
    return line
