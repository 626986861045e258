"""Sketches to PNG. Pillow draws a panel in a few milliseconds, and loads in a few more."""

import functools
import io
import itertools
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ratecraft.arrays import Floats
from ratecraft_report.drawing.colours import INK
from ratecraft_report.drawing.shapes import (
    DASH,
    SPACE,
    Dots,
    Fill,
    Picture,
    Shape,
    Sketch,
    Stroke,
    Text,
    pieces,
)

HEADING = 30
FINER = 2
"""Pillow's edges are jagged, so shapes are drawn this much larger and then shrunk."""


def page(title: str, sketches: Sequence[Sketch], columns: int) -> bytes:
    rows = [sketches[first : first + columns] for first in range(0, len(sketches), columns)]
    width = max(sketch.width for sketch in sketches)
    tops = [
        *itertools.accumulate((max(one.height for one in row) for row in rows), initial=HEADING)
    ]
    zoom = 1.5 if width * columns * tops[-1] < 5e5 else 1
    image = Image.new("RGB", (round(width * columns * zoom), round(tops[-1] * zoom)), "white")
    size = min(14, 1.7 * width * columns / (len(title) + 1))
    _write(image, Text(width * columns / 2, HEADING / 2 + 2, title, size=size), zoom)
    for top, row in zip(tops, rows, strict=False):
        for column, sketch in enumerate(row):
            image.paste(_panel(sketch, zoom), (round(column * width * zoom), round(top * zoom)))
    return encoded(image)


def encoded(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _panel(sketch: Sketch, zoom: float) -> Image.Image:
    marks, legend = (
        [one for _, part in parts for one in part] for parts in (sketch.marks, sketch.legend)
    )
    shapes = [*sketch.ticks, *marks, *sketch.frame, *legend]
    size = FINER * round(sketch.width * zoom), FINER * round(sketch.height * zoom)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image, "RGBA")
    for shape in shapes:
        _draw(image, pen, shape, FINER * zoom)
    image = image.reduce(FINER)
    for shape in shapes:
        if isinstance(shape, Text):
            _write(image, shape, zoom)
    return image


def _draw(image: Image.Image, pen: ImageDraw.ImageDraw, shape: Shape, zoom: float) -> None:
    match shape:
        case Stroke(points, colour, width, is_dashed):
            for piece in pieces(points):
                for line in _dashes(piece) if is_dashed else [piece]:
                    pen.line((line * zoom).ravel().tolist(), colour, round(width * zoom))
        case Fill(points, colour, opacity):
            for piece in pieces(points):
                if len(piece) > 2:
                    pen.polygon(
                        (piece * zoom).ravel().tolist(), f"{colour}{round(255 * opacity):02x}"
                    )
        case Dots(points, colour, radius):
            for corners in (np.hstack([points - radius, points + radius]) * zoom).tolist():
                pen.ellipse(corners, colour)
        case Picture(box, pixels):
            left, top, width, height = (round(length * zoom) for length in box)
            picture = Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST)
            image.paste(picture, (left, top))


def _dashes(line: Floats) -> Iterator[Floats]:
    along = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    stops = np.arange(0, along[-1], DASH + SPACE)[:, None] + [0, DASH / 2, DASH]
    yield from np.stack([np.interp(stops, along, axis) for axis in line.T], axis=-1)


def _write(image: Image.Image, text: Text, zoom: float) -> None:
    if not text.text:
        return
    mask = _lettering(text.text, text.size * zoom, text.is_upright)
    share = {"start": 0, "middle": 0.5, "end": 1}[text.anchor]
    across, down = (0.5, 1 - share) if text.is_upright else (share, 0.5)
    corner = round(text.x * zoom - across * mask.width), round(text.y * zoom - down * mask.height)
    image.paste(INK, corner, mask)


@functools.lru_cache(maxsize=1024)
def _lettering(text: str, size: float, is_upright: bool) -> Image.Image:
    font = _font(size)
    mask = Image.new("L", (int(font.getlength(text)) + 2, sum(font.getmetrics())))
    ImageDraw.Draw(mask).text((1, 0), text, 255, font)
    return mask.transpose(Image.Transpose.ROTATE_90) if is_upright else mask


@functools.cache
def _font(size: float) -> ImageFont.FreeTypeFont:
    """DejaVu Sans has Greek letters. It comes with matplotlib, which is slow to import."""
    package = find_spec("matplotlib")
    assert package and package.origin
    file = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)
