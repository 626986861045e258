"""The shapes of a network. A point is a complex number here."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ratecraft.arrays import Floats
from ratecraft.result import Edge, Graph
from ratecraft_report.drawing import colours
from ratecraft_report.drawing.shapes import Box, Fill, Shape, Stroke, Text, breadth, shortened

Points = NDArray[np.complex128]

SIZE, LONGEST = 10, 130
EDGE = "#52606d"
_RING = np.exp(2j * np.pi * np.linspace(0, 1, 25))
_ALONG = (1 - np.cos(np.linspace(0, np.pi, 160))) / 2
"""From 0 to 1, and finest at the ends, where an edge meets its nodes."""


def side_for(graph: Graph) -> float:
    """The length of a panel's side at which most neighbours have room for their labels."""
    places = _places(graph)
    distances = np.abs(places[:, None] - places)
    nearest = np.where(distances > 0, distances, 1).min(axis=1)
    return float(np.clip(np.median((2 * _radii(graph).real + 26) / nearest), 320, 1400))


def of_graph(graph: Graph, box: Box, colour_of: dict[str, str]) -> Iterator[Shape]:
    radii, places = _radii(graph), _places(graph)
    across, down = radii.real.max() + 22, 40
    inner = Box(box.left + across, box.top + down, box.width - 2 * across, box.height - 2 * down)
    centres = inner.place(places.real, places.imag) @ [1, 1j]
    pairs, drawn = {(edge.source, edge.target) for edge in graph.edges}, Counter[tuple[int, int]]()
    for edge in graph.edges:
        pair = edge.source, edge.target
        start, end = centres[edge.source], centres[edge.target]
        if edge.source == edge.target:
            loop = (10 + 4 * drawn[pair]) * np.exp(2j * np.pi * _ALONG)
            path = start + 1j * (loop - radii[edge.source].imag - 6)
        else:  # edges between the same nodes bend apart
            bend = 0.4 * ((pair[::-1] in pairs) + drawn[pair]) * _ALONG * (1 - _ALONG)
            path = start + (end - start) * (_ALONG + 1j * bend)
        drawn[pair] += 1
        for node in pair:
            offset, reach = path - centres[node], radii[node] + 2 + 2j
            path = path[np.hypot(offset.real / reach.real, offset.imag / reach.imag) > 1]
        if len(path) > 3:
            yield from _edge(edge, path)
    for one, centre, radius in zip(graph.nodes, centres, radii, strict=True):
        ring = _xy(centre + radius.real * _RING.real + 1j * radius.imag * _RING.imag)
        yield Fill(ring, colours.WHITE)
        yield Fill(ring, colour_of[one.group], 0.18 if one.label else 0.8)
        yield Stroke(ring, colour_of[one.group])
        yield Text(centre.real, centre.imag, shortened(one.label, LONGEST, SIZE), size=SIZE)


def _edge(edge: Edge, path: Points) -> Iterator[Shape]:
    tip, heading = path[-1], np.exp(1j * np.angle(path[-1] - path[-4]))
    line = path[np.linspace(0, len(path) - 1, 16, dtype=int)]
    yield Stroke(_xy(line), EDGE, 1.1, edge.style == "dashes")
    if edge.style == "bar":
        yield Stroke(_xy(tip + heading * np.array([5j, -5j])), EDGE, 2)
    else:
        yield Fill(_xy(tip + heading * np.array([1, -7 + 3.2j, -7 - 3.2j])), EDGE)


def _places(graph: Graph) -> Points:
    """In the unit square."""
    given = np.nan_to_num([[node.x, node.y] for node in graph.nodes])
    spans = np.ptp(given, axis=0)
    return np.where(spans > 1e-9 * spans.max(), (given - given.min(axis=0)) / spans, 0.5) @ [1, 1j]


def _radii(graph: Graph) -> Points:
    widths = [min(breadth(node.label, SIZE), LONGEST) for node in graph.nodes]
    return np.array([max(width / 2 + 7, 11) + 11j if width else 4 + 4j for width in widths])


def _xy(points: Points) -> Floats:
    return np.column_stack([points.real, points.imag])
