"""A sketch as SVG that needs no style sheet, with what the page's script needs to explore it."""

import base64
import json
from collections.abc import Iterable

import numpy as np
from markupsafe import Markup
from PIL import Image

from ratecraft.arrays import Floats
from ratecraft_report.drawing.colours import INK
from ratecraft_report.drawing.pixels import encoded
from ratecraft_report.drawing.shapes import (
    DASH,
    SPACE,
    Dots,
    Fill,
    Picture,
    Plot,
    Shape,
    Sketch,
    Stroke,
    Text,
)
from ratecraft_report.markup import tag

FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"
MOST_CELLS = 100_000
"""Of a heat map whose values the pointer shows."""


def panel(sketch: Sketch) -> Markup:
    width, height = round(sketch.width), round(sketch.height)
    return tag(
        "svg",
        tag("g", _shapes(sketch.ticks), class_="ticks"),
        _plot(sketch, sketch.plot) if sketch.plot else "",
        _shapes(sketch.frame),
        tag("g", _labelled(sketch.legend), class_="legend"),
        class_="panel",
        role="img",
        aria_label=sketch.description,
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family=FONTS,
        stroke_linejoin="round",
    )


def _plot(sketch: Sketch, plot: Plot) -> Markup:
    """An inner `svg`, so that a change of its view box zooms."""
    box = [round(length, 2) for length in plot.box]
    known: dict[str, object] = {"x": plot.x._asdict(), "y": plot.y._asdict()}
    if sketch.cells is not None and sketch.cells.size <= MOST_CELLS:
        known["cells"] = [
            " ".join(f"{value:.4g}" for value in row) for row in sketch.cells.tolist()
        ]
    return tag(
        "svg",
        _labelled(sketch.marks),
        class_="plot",
        **dict(zip(("x", "y", "width", "height"), box, strict=True)),
        viewBox=" ".join(map(str, box)),
        preserveAspectRatio="none",
        data_plot=json.dumps(known),
    )


def _labelled(parts: list[tuple[str, list[Shape]]]) -> list[Markup]:
    return [tag("g", _shapes(shapes), data_label=label) for label, shapes in parts]


def _shapes(shapes: Iterable[Shape]) -> list[Markup]:
    return [_shape(shape) for shape in shapes if not isinstance(shape, Text) or shape.text]


def _shape(shape: Shape) -> Markup:
    match shape:
        case Stroke(points, colour, width, is_dashed):
            dashes = f"{DASH} {SPACE}" if is_dashed else None
            style = {"stroke": colour, "stroke_width": width, "stroke_dasharray": dashes}
            return tag("path", d=_path(points), fill="none", **style)
        case Fill(points, colour, opacity):
            return tag("path", d=_path(points), fill=colour, fill_opacity=opacity)
        case Dots(points, colour, radius):
            dots = ("M%.2f %.2fh0" * len(points)) % tuple(points.ravel().tolist())
            return tag(
                "path", d=dots, stroke=colour, stroke_width=2 * radius, stroke_linecap="round"
            )
        case Picture(box, pixels):
            content = base64.b64encode(encoded(Image.fromarray(pixels))).decode()
            return tag(
                "image",
                **dict(zip(("x", "y", "width", "height"), np.round(box, 2), strict=True)),
                href=f"data:image/png;base64,{content}",
                preserveAspectRatio="none",
                style="image-rendering:pixelated",
            )
        case Text(x, y, text, anchor, size, is_upright):
            place = f"translate({x:.1f} {y:.1f}){' rotate(-90)' if is_upright else ''}"
            style = {"text_anchor": anchor, "font_size": size, "fill": INK}
            return tag("text", text, transform=place, dy=".35em", **style)


def _path(points: Floats) -> str:
    """A point that is not finite makes a gap."""
    numbers = np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)
    text = ("%.2f %.2f " * len(points)) % tuple(numbers.ravel().tolist())
    return "".join(f"M{piece}" for piece in text.split("nan nan ") if piece)
