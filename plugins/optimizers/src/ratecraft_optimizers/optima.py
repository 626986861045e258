"""The optima among a search's ends, and their refinement."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ratecraft.search import End, Search
from ratecraft_optimizers.descent import Descent

_REFINED = 16


class Optimum(NamedTuple):
    end: End
    found: int


def ranked(ends: list[End]) -> list[End]:
    """The ends that have a value, best first."""
    return sorted((end for end in ends if math.isfinite(end.value)), key=lambda end: end.value)


def same(search: Search, first: End, second: End) -> bool:
    """By value too, since a parameter that the data do not determine may end anywhere."""
    return abs(first.value - second.value) <= search.resolution or _distance(first, second) < 1e-4


def clearly_worse(search: Search, end: End, than: End) -> bool:
    """Starts that crawl along one valley stop a few resolutions apart."""
    return end.value - than.value > 10 * search.resolution


def optima(search: Search) -> list[Optimum]:
    """The best point and the other converged ends, best first, with how often each was found."""
    found = [Optimum(search.best, 0)]
    for end in ranked(search.ends):
        if same(search, found[-1].end, end):
            found[-1] = Optimum(found[-1].end, found[-1].found + 1)
        elif end.converged and clearly_worse(search, end, found[-1].end):
            found.append(Optimum(end, 1))
    return [Optimum(end, max(count, 1)) for end, count in found]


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
