"""What the tables and figures of both steps are made of."""

from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.result import Panel, Series


def cell(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def forest(
    title: str, label: str, names: Sequence[str], groups: dict[str, Floats], guides: Sequence[float]
) -> Panel:
    """Each group has (middle, lower, upper) for every name, and NaN for those that it lacks."""
    places = np.arange(len(names))[::-1]
    lines = [Series(label="", x=[x, x], y=[-0.5, len(names) - 0.5], style="dashes") for x in guides]
    points = [
        Series(
            label=group,
            x=middle[own],
            y=places[own],
            error=(middle - lower)[own],
            error_above=(upper - middle)[own],
            style="points",
        )
        for group, (middle, lower, upper) in groups.items()
        if (own := np.isfinite(middle)).any()
    ]
    return Panel(title=title, x_label=label, y_ticks=tuple(names[::-1]), series=(*lines, *points))
