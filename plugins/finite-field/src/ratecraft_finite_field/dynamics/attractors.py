"""Fixed points, cycles and basins of a deterministic network."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ratecraft.errors import InputError
from ratecraft_finite_field.dynamics.sat import Paths, fixed_points
from ratecraft_finite_field.field import Levels, count_states, decode, encode
from ratecraft_finite_field.network import Network

MAX_LISTED = 1 << 20
MAX_UNROLLED = 30_000
"""Genes times steps in the solver."""

_BATCHES = (20, 80, 900)  # of random starts
_AT_ONCE = 1 << 14

Progress = Callable[[float | None, str], None]


class Attractor(NamedTuple):
    states: Levels
    """In the order of time, as (length, genes)."""
    basin: float
    """The share of all states that end here."""


class Landscape(NamedTuple):
    attractors: list[Attractor]
    """From the largest basin."""
    is_complete: bool
    samples: int
    """The random starts from which the basins are estimated, or 0 if they are exact."""


def attractors(
    network: Network,
    rng: np.random.Generator | None = None,
    most: int = 1000,
    max_steps: int = 1000,
    progress: Progress = lambda fraction, text: None,
) -> Landscape:
    """From all states where they can be listed, and else by a SAT solver and random starts."""
    if network.is_probabilistic:
        raise InputError("a probabilistic network has a stationary distribution, and no cycles")
    if math.prod(network.radices) <= MAX_LISTED:
        return _listed(network, most, progress)
    return solved(network, rng or np.random.default_rng(0), most, max_steps, progress)


def successors(network: Network, progress: Progress = lambda fraction, text: None) -> Levels:
    """The number of each state's successor."""
    count = count_states(network.radices, MAX_LISTED, "the state graph")
    parts = []
    for first in range(0, count, _AT_ONCE):
        progress(first / count, "listing states")
        states = decode(np.arange(first, min(first + _AT_ONCE, count)), network.radices)
        parts.append(encode(network.step(states), network.radices))
    return np.concatenate(parts)


def destinations(following: Levels) -> Levels:
    """For each state, the lowest number in the cycle that it reaches."""
    lowest, leap = np.arange(len(following)), following
    for _ in range(len(following).bit_length()):
        lowest, leap = np.minimum(lowest, lowest[leap]), leap[leap]
    return np.asarray(lowest[leap])


def cycle_through(following: Levels, first: int) -> list[int]:
    """The numbers of its states, in the order of time."""
    cycle = [first]
    while following[cycle[-1]] != first:
        cycle.append(following[cycle[-1]])
    return cycle


def _listed(network: Network, most: int, progress: Progress) -> Landscape:
    following = successors(network, progress)
    firsts, sizes = np.unique(destinations(following), return_counts=True)
    found = []
    for index in np.argsort(-sizes, kind="stable")[:most]:
        cycle = cycle_through(following, firsts[index])
        found.append(Attractor(decode(cycle, network.radices), sizes[index] / len(following)))
    return Landscape(found, len(firsts) <= most, 0)


def solved(
    network: Network, rng: np.random.Generator, most: int, max_steps: int, progress: Progress
) -> Landscape:
    """Dubrova and Teslenko's method: all are known once every long path ends in a known one."""
    points = fixed_points(network, most)
    known = {state.tobytes(): index for index, state in enumerate(points)}
    cycles = [state[None] for state in points]

    def settle(starts: Levels) -> Levels:
        """The attractor of each start, or -1. By Brent's method, a run meets its earlier self."""
        ends, running = np.full(len(starts), -1), np.arange(len(starts))
        states = marks = starts
        for step in range(1, 4 * max_steps):
            progress(None, f"{len(cycles)} attractors")
            states = network.step(states)
            for state in states[(states == marks).all(axis=1)]:
                if state.tobytes() not in known and len(cycles) < most:
                    cycles.append(_cycle(network, state))
                    known.update({one.tobytes(): len(cycles) - 1 for one in cycles[-1]})
            ends[running] = [known.get(state.tobytes(), -1) for state in states]
            goes_on = (ends[running] < 0) & (states != marks).any(axis=1)
            marks = marks if step & (step - 1) else states
            running, states, marks = running[goes_on], states[goes_on], marks[goes_on]
            if not len(running):
                break
        return ends

    ends = np.empty(0, dtype=int)
    for count in _BATCHES:
        if (ends >= 0).all():  # more starts would only take as long to fail
            ends = np.append(
                ends, settle(rng.integers(0, network.radices, (count, len(network.genes))))
            )
    is_complete = False
    with Paths(network) as paths:
        excluded = 0
        while ends.min() >= 0 and len(cycles) < most:
            for cycle in cycles[excluded:]:
                paths.exclude_ends(cycle)
            excluded = len(cycles)
            progress(None, f"paths of {paths.length} steps")
            end, is_complete = paths.end()
            if end is None or settle(end[None])[0] < 0:
                break
            if len(cycles) == excluded:  # the path was too short to reach its attractor
                if 2 * paths.length * len(network.genes) > MAX_UNROLLED:
                    break
                paths.lengthen(max(paths.length, 1))
    basins = np.bincount(ends[ends >= 0], minlength=len(cycles)) / len(ends)
    found = sorted(map(Attractor, cycles, basins), key=lambda one: -one.basin)
    return Landscape(found, is_complete, len(ends))


def _cycle(network: Network, start: Levels) -> Levels:
    """From its lowest state."""
    states = [start]
    while ((following := network.step(states[-1])) != start).any():
        states.append(following)
    return np.roll(states, -np.lexsort(np.transpose(states))[0], axis=0)
