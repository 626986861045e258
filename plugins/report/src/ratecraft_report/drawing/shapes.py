"""What a picture is made of. Lengths are CSS pixels, and y runs downwards.

Points are (n, 2). A row that is not finite is a gap between the pieces of a stroke or a fill.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratecraft.arrays import Floats
from ratecraft_report.drawing.scales import Scale

DASH, SPACE = 5, 4
LETTER = 0.6
"""The width of an average letter, by its size."""


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def place(self, across: Floats, up: Floats) -> Floats:
        """The points at these fractions of its width and height."""
        return np.array([self.left + across * self.width, self.bottom - up * self.height]).T


class Stroke(NamedTuple):
    points: Floats
    colour: str
    width: float = 1.0
    is_dashed: bool = False


class Fill(NamedTuple):
    points: Floats
    colour: str
    opacity: float = 1.0


class Dots(NamedTuple):
    points: Floats
    colour: str
    radius: float


class Text(NamedTuple):
    x: float
    y: float
    """Of the middle of the line."""
    text: str
    anchor: Literal["start", "middle", "end"] = "middle"
    size: float = 11
    is_upright: bool = False
    """Whether it reads from the bottom to the top."""


class Picture(NamedTuple):
    box: Box
    pixels: NDArray[np.uint8]
    """(rows, columns, RGB), from the top."""


Shape = Stroke | Fill | Dots | Text | Picture


class Plot(NamedTuple):
    """Where the data lie."""

    box: Box
    x: Scale
    y: Scale


@dataclass
class Sketch:
    """A panel, in the order in which it is drawn."""

    width: float
    height: float
    description: str
    plot: Plot | None = None
    cells: Floats | None = None
    """The values of a heat map, as the pixels of its picture."""
    ticks: list[Shape] = field(default_factory=list)
    marks: list[tuple[str, list[Shape]]] = field(default_factory=list)
    """The data, by label."""
    frame: list[Shape] = field(default_factory=list)
    legend: list[tuple[str, list[Shape]]] = field(default_factory=list)


def joined(*corners: Floats) -> Floats:
    """One piece for each row of the arrays, through its point in each."""
    return np.hstack([*corners, corners[0] * np.nan]).reshape(-1, 2)


def runs(points: Floats) -> list[slice]:
    """The stretches between gaps."""
    changes = np.flatnonzero(np.diff(np.isfinite(points).all(axis=1), prepend=False, append=False))
    return [slice(*ends) for ends in changes.reshape(-1, 2).tolist()]


def pieces(points: Floats) -> list[Floats]:
    return [points[run] for run in runs(points)]


def breadth(text: str, size: float = 11) -> float:
    return len(text) * size * LETTER


def shortened(text: str, room: float, size: float = 11) -> str:
    """One line that fits. The end stays, since that is where long names differ."""
    text, most = " ".join(text.split()), max(int(room / (size * LETTER)), 3)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
