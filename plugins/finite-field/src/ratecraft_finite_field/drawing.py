"""The wiring, the state graph and states, as figures."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.result import Edge, Figure, Graph, Heatmap, Node, Panel
from ratecraft_finite_field.dynamics.attractors import cycle_through, destinations, successors
from ratecraft_finite_field.field import Levels, decode
from ratecraft_finite_field.network import Network

MAX_GENES, MAX_LINKS, MAX_STATES = 250, 1500, 1024

_NAMED_STATES, _NAMED_TICKS, _ON_A_CIRCLE = 64, 60, 16
_STYLES: dict[str, Literal["arrow", "bar"]] = {"activates": "arrow", "inhibits": "bar"}


def spelt(state: Levels) -> str:
    """With spaces between the levels, so that no spreadsheet takes it for a number."""
    return " ".join(map(str, state.tolist()))


def wiring(network: Network) -> dict[str, Figure]:
    """Empty for a network that is too large to draw."""
    if len(network.genes) > MAX_GENES or len(network.links) > MAX_LINKS:
        return {}
    place = network.places
    edges = [
        Edge(source=place[source], target=place[target], style=_STYLES.get(effect, "dashes"))
        for source, target, effect in network.links
    ]
    points = _spread(len(place), edges)
    nodes = [Node(label=gene, x=x, y=y) for gene, (x, y) in zip(place, points, strict=True)]
    title = "Wiring: arrows activate, bars inhibit, and dashes do either"
    return {"wiring": Figure(title=title, panels=(Panel(graph=Graph(nodes=nodes, edges=edges)),))}


def state_graph(network: Network) -> dict[str, Figure]:
    """Each basin as a tree that grows outwards from its attractor. Empty if there are too many."""
    if math.prod(network.radices) > MAX_STATES:
        return {}
    following = successors(network)
    ends = destinations(following)
    firsts, sizes = np.unique(ends, return_counts=True)
    points, is_recurrent = np.zeros((len(ends), 2)), np.zeros(len(ends), dtype=bool)
    width, x, y, height = 2.6 * math.sqrt(len(ends)), 0.0, 0.0, 0.0
    for first, size in sorted(zip(firsts, sizes, strict=True), key=lambda pair: -pair[1]):
        cycle = cycle_through(following, first)
        is_recurrent[cycle], radius = True, math.sqrt(size)
        if x and x + 2 * radius > width:
            x, y, height = 0, y - height, 0
        for state, point in _tree(following, cycle).items():
            points[state] = point * 0.85 * radius + (x + radius, y - radius)
        x, height = x + 2 * radius, max(height, 2 * radius)
    states, gap = decode(np.arange(len(ends)), network.radices), " " * (network.field > 10)
    nodes = [
        Node(
            label=gap.join(map(str, state)) if len(ends) <= _NAMED_STATES else "",
            x=x,
            y=y,
            group="attractor" if stays else "transient",
        )
        for state, (x, y), stays in zip(states, points, is_recurrent, strict=True)
    ]
    edges = [Edge(source=source, target=target) for source, target in enumerate(following.tolist())]
    panel = Panel(graph=Graph(nodes=nodes, edges=edges))
    return {"states": Figure(title=f"States of {', '.join(network.genes)}", panels=(panel,))}


def heat_map(
    title: str,
    values: Levels,
    label: str,
    columns: Sequence[str] = (),
    rows: Sequence[str] = (),
    centre: float | None = None,
    x_label: str = "",
) -> Figure:
    """With the first row on top."""
    height, width = values.shape
    cells = Heatmap(
        label=label,
        x=np.arange(width),
        y=np.arange(height),
        values=values[::-1].ravel(),
        centre=centre,
    )
    panel = Panel(
        heatmap=cells,
        x_label=x_label,
        x_ticks=tuple(columns) if width <= _NAMED_TICKS else (),
        y_ticks=tuple(rows[::-1]) if height <= _NAMED_TICKS else (),
    )
    return Figure(title=title, panels=(panel,))


def _tree(following: Levels, cycle: list[int]) -> dict[int, Floats]:
    """Points in the unit disc. Each state gets a wedge in proportion to the leaves behind it."""
    order, depth = list(cycle), dict.fromkeys(cycle, int(len(cycle) > 1))
    children: dict[int, list[int]] = {}
    for state in order:
        children[state] = [
            one for one in np.flatnonzero(following == state).tolist() if one not in depth
        ]
        depth |= dict.fromkeys(children[state], depth[state] + 1)
        order += children[state]
    leaves: dict[int, int] = {}
    for state in reversed(order):
        leaves[state] = max(sum(leaves[one] for one in children[state]), 1)
    begins: dict[int, int] = {}
    for begin, row in [(None, cycle), *children.items()]:
        at = 0 if begin is None else begins[begin]
        for state in row:
            begins[state], at = at, at + leaves[state]
    turn, deepest = 2 * math.pi / sum(leaves[one] for one in cycle), max(*depth.values(), 1)
    angles = {state: turn * (begins[state] + leaves[state] / 2) for state in order}
    return {
        state: np.array([math.cos(angle), math.sin(angle)]) * depth[state] / deepest
        for state, angle in angles.items()
    }


def _spread(count: int, edges: Sequence[Edge]) -> Floats:
    """On a circle, from which many nodes move by Fruchterman and Reingold's forces."""
    points = np.exp(2j * np.pi * (0.25 - np.arange(count) / count)) * math.sqrt(count)
    linked = np.zeros((count, count))
    for edge in edges:
        linked[edge.source, edge.target] = linked[edge.target, edge.source] = 0.2
    for reach in np.linspace(math.sqrt(count) / 4, 0, 80 if count > _ON_A_CIRCLE else 0):
        offsets = points[:, None] - points
        distances = np.abs(offsets).clip(min=0.01)
        force = (offsets * (1 / distances**2 - linked * distances)).sum(axis=1) - points
        points = points + force * reach / np.abs(force).clip(min=reach + 1e-9)
    return np.column_stack([points.real, points.imag])
