"""The optima among a search's ends, and their refinement."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.search import End, Search
from ratecraft_optimizers.descent import Descent

_REFINED = 16
_PROBED = 4  # at one point, the solver may be right by chance


class Optimum(NamedTuple):
    end: End
    found: int


def ranked(ends: list[End]) -> list[End]:
    """The ends that have a value, best first."""
    return sorted((end for end in ends if math.isfinite(end.value)), key=lambda end: end.value)


def same(search: Search, first: End, second: End) -> bool:
    """By value too, since a parameter that the data do not determine may end anywhere."""
    is_level = abs(first.value - second.value) <= max(search.resolution, search.blur)
    return is_level or _distance(first, second) < 1e-4


def clearly_worse(search: Search, end: End, than: End) -> bool:
    """Starts that crawl along one valley stop a few resolutions apart."""
    return end.value - than.value > 10 * max(search.resolution, search.blur)


def optima(search: Search) -> list[Optimum]:
    """The best point and the other converged ends, best first, with how often each was found."""
    found = [Optimum(search.best, 0)]
    for end in ranked(search.ends):
        if same(search, found[-1].end, end):
            found[-1] = Optimum(found[-1].end, found[-1].found + 1)
        elif end.converged and clearly_worse(search, end, found[-1].end):
            found.append(Optimum(end, 1))
    return [Optimum(end, max(count, 1)) for end, count in found]


def best_since(search: Search, first: int) -> list[End]:
    """The best of the ends from this index on, if any has a value, fit to compare with others.

    Where the data have hardly any noise, starts stall wherever the solver's error hides the way.
    Such ends have not converged, and the best of them goes on at the tight tolerance.
    """
    ends = ranked(search.ends[first:])
    if not ends or _solver_errors(search, ends[:_PROBED]).max() <= search.resolution:
        return ends[:1]
    is_sure = _solver_errors(search, ends) <= search.resolution / 100
    deque(Descent(search, rtol=None).run(ends[:1]), maxlen=0)
    polished = search.ends.pop()
    blur = float(abs(search.evaluate(polished.point) - polished.value))
    if polished.value - search.best.value <= blur < math.inf:
        search.blur = blur
    search.ends[first:] = [
        end if sure else end._replace(converged=False)
        for end, sure in zip(ends, is_sure, strict=True)
    ]
    return ranked([polished]) or ends[:1]


def _solver_errors(search: Search, ends: list[End]) -> Floats:
    return abs(search.evaluate([end.point for end in ends], None) - [end.value for end in ends])


def refine(search: Search) -> None:
    """Descends from the best ends, at the search's tolerance and then at the tight one."""
    if not search.ends:
        search.ends = _milestones(search)
    elif search.best.value < min(end.value for end in search.ends) - search.resolution:
        search.ends.append(search.best)
    for descent in (Descent(search, patience=1e4), Descent(search, rtol=None, precision=1e-5)):
        ends = ranked(search.ends)
        search.ends, waiting = ends[_REFINED:], iter(ends[:_REFINED])
        try:
            deque(descent.run(waiting), maxlen=0)
        finally:
            search.ends += waiting


def _milestones(search: Search) -> list[End]:
    """Well separated points that were once the best, for an optimizer that names no ends."""
    kept: list[End] = []
    for step in reversed(search.history):
        if len(kept) < _REFINED and all(_distance(step.best, other) > 0.1 for other in kept):
            kept.append(step.best)
    return kept


def _distance(first: End, second: End) -> float:
    return float(np.abs(first.point - second.point).max(initial=0))
