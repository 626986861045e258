"""Traces, marginal densities and pairs of the draws."""

from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.parameters import EstimatedParameter
from ratecraft.result import Figure, Panel, Series

_MOST_PANELS = 24
_MOST_PAIRED = 6
_CHAINS_SHOWN = 4
_STEPS_SHOWN = 200
_POINTS_SHOWN = 600
_BINS = 40


def of_draws(
    parameters: Sequence[EstimatedParameter], values: Floats, ess: Floats, intervals: Floats
) -> dict[str, Figure]:
    """Of many parameters, the traces are of the slowest and the pairs of the most correlated."""
    if values.shape[1] < 2:
        return {}
    pooled = values.reshape(-1, len(parameters))
    slowest = np.sort(np.argsort(ess)[:_MOST_PANELS])
    traces = tuple(_trace(parameters[at], values[..., at]) for at in slowest)
    marginals = tuple(map(_marginal, parameters, pooled.T, intervals.T))
    figures = {
        "marginals": Figure(title="Marginal posteriors, with their intervals", panels=marginals),
        "traces": Figure(title="The first chains, after the burn-in", panels=traces),
    }
    if len(parameters) > 1:
        figures["pairs"] = _pairs(parameters, _thinned(pooled, _POINTS_SHOWN))
    return figures


def _trace(parameter: EstimatedParameter, chains: Floats) -> Panel:
    draws = _thinned(np.arange(chains.shape[1], dtype=float), _STEPS_SHOWN)
    series = tuple(
        Series(label=f"chain {number}", x=draws, y=_thinned(chain, _STEPS_SHOWN))
        for number, chain in enumerate(chains[:_CHAINS_SHOWN])
    )
    return Panel(title=parameter.name, x_label="draw", y_scale=parameter.scale, series=series)


def _marginal(parameter: EstimatedParameter, values: Floats, interval: Floats) -> Panel:
    is_log = parameter.scale == "log"
    scaled = np.log10(values) if is_log else values
    lowest, highest = np.quantile(scaled, [0.0005, 0.9995])
    margin = 1e-12 * abs(lowest)  # chains that have not moved still fill a bin
    density, edges = np.histogram(scaled, _BINS, (lowest - margin, highest + margin), density=True)
    x = np.repeat(10**edges if is_log else edges, 2)
    outline = Series(label="posterior", x=x, y=np.pad(np.repeat(density, 2), 1))
    ends = (
        Series(label="", x=[end, end], y=[0, density.max()], style="dashes") for end in interval
    )
    return Panel(
        x_label=parameter.name,
        y_label="density for each decade" if is_log else "density",
        x_scale=parameter.scale,
        series=(outline, *ends),
    )


def _pairs(parameters: Sequence[EstimatedParameter], points: Floats) -> Figure:
    ranks = points.argsort(axis=0).argsort(axis=0)
    strongest = abs(np.corrcoef(ranks.T) - np.eye(len(parameters))).max(axis=0)
    shown = np.sort(np.argsort(-strongest)[:_MOST_PAIRED])
    panels = tuple(
        Panel(
            x_label=parameters[x].name,
            y_label=parameters[y].name,
            x_scale=parameters[x].scale,
            y_scale=parameters[y].scale,
            series=(Series(label="", x=points[:, x], y=points[:, y], style="points"),),
        )
        if x < y
        else Panel()
        for y in shown[1:]
        for x in shown[:-1]
    )
    return Figure(title="Pairs of parameters", panels=panels, columns=len(shown) - 1)


def _thinned(rows: Floats, most: int) -> Floats:
    return rows[:: -(-len(rows) // most)]
