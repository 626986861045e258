"""Pictures of a behaviour and of its region."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.parameters import EstimatedParameter
from ratecraft.problem import Problem
from ratecraft.result import Figure, Panel, Series
from ratecraft_robustness.behaviours.watch import Watch
from ratecraft_robustness.design import Design

_MOST_PARAMETERS, _MOST_DIRECTIONS, _MOST_POINTS, _BINS = 4, 20, 1000, 30


def plane(across: EstimatedParameter, up: EstimatedParameter, **content: Any) -> Panel:
    return Panel(
        x_label=across.name, x_scale=across.scale, y_label=up.name, y_scale=up.scale, **content
    )


def curve(across: EstimatedParameter, x: Floats, y: Floats, label: str) -> Panel:
    series = (Series(label="", x=x, y=y),)
    return Panel(x_label=across.name, x_scale=across.scale, y_label=label, series=series)


def bars(
    names: Sequence[str], values: Floats, label: str = "", ends: Floats | None = None, **panel: Any
) -> Panel:
    """On their sides, the first on top. `ends` is their intervals as (2, names)."""
    below, above = (None, None) if ends is None else abs(ends - values)[:, ::-1]
    series = Series(
        label="",
        x=values[::-1],
        y=np.arange(len(names), dtype=float),
        error=below,
        error_above=above,
        style=panel.pop("style", "bars"),
    )
    return Panel(x_label=label, y_ticks=tuple(names[::-1]), series=(series,), **panel)


def of_behaviour(problem: Problem, one_set: Floats, title: str) -> dict[str, Figure]:
    """The courses that a behaviour is judged by, if it has any."""
    panels = isinstance(problem.score, Watch) and problem.score.panels(one_set, problem.options)
    return {"behaviour": Figure(title=title, panels=panels)} if panels else {}


def of_region(design: Design, sets: Floats, centre: Floats, risks: Floats) -> Figure:
    """Each pair of the parameters that matter most, within their whole ranges."""
    shown = np.sort(np.argsort(-risks, kind="stable")[:_MOST_PARAMETERS])
    box = design.box

    def pair(across: int, up: int) -> Panel:
        corners = np.array([box.lower, box.upper])
        series = (
            Series(label="", x=corners[[0, 1, 1, 0, 0], across], y=corners[[0, 0, 1, 1, 0], up]),
            *(
                Series(label=label, x=points[:, across], y=points[:, up], style="points")
                for label, points in (("works", sets[:_MOST_POINTS]), ("centre", centre[None]))
            ),
        )
        return plane(design.parameters[across], design.parameters[up], series=series)

    def margin(column: int) -> Panel:
        counts, edges = np.histogram(box.unit(sets)[:, column], _BINS, (0, 1))
        middles = box.natural((edges[1:, None] + edges[:-1, None]) / 2)[:, column]
        return curve(design.parameters[column], middles, counts / len(sets), "share")

    panels = [
        pair(across, up) if across < up else margin(up) if across == up else Panel()
        for up in shown
        for across in shown
    ]
    return Figure(title="The workable region", panels=tuple(panels), columns=len(shown))


def of_directions(directions: list[dict[str, Any]], names: list[str], risks: Floats) -> Figure:
    shown, riskiest = directions[:_MOST_DIRECTIONS], np.argsort(-risks)[:_MOST_DIRECTIONS]
    widths = bars(
        [one["combination"] for one in shown],
        np.array([one["width"] for one in shown]),
        "width beside the prior's",
        x_scale="log",
        style="points",
    )
    by_name = bars([names[at] for at in riskiest], risks[riskiest], "risk when drawn anew")
    return Figure(title="What the design is sensitive to", panels=(widths, by_name))
