"""Crossover for an objective that is nearly a sum of parts, such as one for each condition."""

import numpy as np

from ratecraft.arrays import Bools
from ratecraft.search import End, Search
from ratecraft_optimizers.optima import clearly_worse


def graft(search: Search, host: End, donors: list[End], coupled: Bools) -> End | None:
    """The host with each of the donors' parts that improves it, or None if none clearly does."""
    parts = _parts(coupled)
    if not len(parts):
        return None
    masks = np.tile(parts, (len(donors), 1))
    points = np.repeat([donor.point for donor in donors], len(parts), axis=0)
    values = search.evaluate(np.where(masks, points, host.point))
    best = host
    for index in values.argsort()[: np.count_nonzero(values < host.value - search.resolution)]:
        point = np.where(masks[index], points[index], best.point)
        if (value := float(search.evaluate(point))) < best.value:
            best = End(value, point)
    return best if clearly_worse(search, host, best) else None


def _parts(coupled: Bools) -> Bools:
    """A mask for each coordinate, of those that are coupled to nothing that it is not."""
    parts: Bools = ~(~coupled @ coupled)
    parts = parts[~parts.all(axis=1)]
    return np.unique(parts, axis=0) if len(parts) else parts
