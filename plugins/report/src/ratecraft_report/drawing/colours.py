"""Colours that readers with any common kind of colour blindness can tell apart."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ratecraft.arrays import Floats

INK, GREY, GRID, WHITE = "#1f2933", "#7b8794", "#e8ebef", "#ffffff"
DISTINCT = (
    *("#1f77b4", "#e66100", "#009e73", "#cc4778", "#7b52ab"),
    *("#c9a000", "#56b4e9", "#8c564b", "#444444", "#8fb339"),
)
RISING = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")
DIVERGING = ("#2166ac", "#67a9cf", "#f7f7f7", "#ef8a62", "#b2182b")
OVER_HEAT_MAPS = ("#ff7f0e", "#e377c2", "#000000", "#17becf")
MISSING = 208


def blend(stops: Sequence[str], fractions: Floats) -> NDArray[np.uint8]:
    """The RGB at each fraction of the way through the stops, and grey for NaN."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, 1, len(stops))
    mixed = np.stack([np.interp(fractions, places, channel) for channel in channels], axis=-1)
    return np.nan_to_num(mixed, nan=MISSING).round().astype(np.uint8)


def by_label(labels: Iterable[str]) -> dict[str, str]:
    """What has no label is grey, unless nothing has one."""
    named = [label for label in dict.fromkeys(labels) if label]
    colours: Sequence[str] = DISTINCT
    if len(named) > len(DISTINCT):
        colours = [
            f"#{rgb.tobytes().hex()}" for rgb in blend(RISING, np.linspace(0, 0.9, len(named)))
        ]
    return {"": GREY if named else DISTINCT[0]} | dict(zip(named, colours, strict=False))
