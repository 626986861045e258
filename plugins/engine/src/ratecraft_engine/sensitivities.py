"""Shares out the parameters among jobs, each of which carries a few tangents."""

import functools
import math
from dataclasses import replace as changed

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.expression import Expr, number, postorder
from ratecraft.plan import Readings
from ratecraft_engine.batch import Batch
from ratecraft_engine.kernel import Kernel
from ratecraft_engine.schedule import Timeline, build_tables
from ratecraft_engine.system.reverse import has_adjoint
from ratecraft_engine.system.semantics import Request
from ratecraft_engine.system.slots import block_of, index_of, partials, replace, slot
from ratecraft_engine.system.system import System
from ratecraft_engine.system.tangents import with_tangents

# More tangents share more work, until the job no longer fits the first-level cache.
_MOST_DIRECTIONS, _MOST_STATES = 6, 160
# In solutions: one for the values, one for the tape, and the way back.
_ADJOINT_COST = 8


def has_exact_sensitivities(system: System) -> bool:
    return not (system.has_history or (any(system.is_algebraic) and system.is_hybrid))


def adjoint_pays(request: Request, system: System, timeline: Timeline) -> bool:
    """Judged for one set, whose jobs may not fill the lanes, and whatever the batch's size."""
    if request.has_steady_state or not has_adjoint(system):
        return False
    counts = list(map(len, _moving_parameters(request, system, timeline.setups)))
    width = _direction_count(len(system.rates), counts)
    forward = math.ceil(_run_count(counts, width) / 4) * (1 + width)
    return forward > _ADJOINT_COST * math.ceil(len(counts) / 4)


def sensitivity_batch(
    request: Request, system: System, timeline: Timeline, readings: Readings
) -> tuple[Batch, Ints]:
    """A batch whose output is the readings and then their slopes by each parameter in turn.

    Also returns the experiment of each of its runs.
    """
    moving = _moving_parameters(request, system, timeline.setups)
    width = _direction_count(len(system.rates), list(map(len, moving)))
    parameters = [slot("given", index) for index in range(len(request.parameters))]

    # A parameter that does not move an experiment's states needs only a partial derivative.
    sometimes_still = [one for at, one in enumerate(parameters) if any(at not in m for m in moving)]
    direct = [
        (formula, index_of(by), slope)
        for formula, slopes in enumerate(partials(system.observed, sometimes_still))
        for by, slope in slopes.items()
    ]
    count, formulas = len(readings.time), len(system.observed)
    runs: list[int] = []
    followed, copies = [], []
    for experiment, rows in enumerate(timeline.rows):
        own = readings.formula[rows]
        parts: list[tuple[int, Ints, Ints | int, Ints]] = [(len(runs), rows, own, rows)]
        for at, (formula, parameter, _) in enumerate(direct, (1 + width) * formulas):
            if parameter not in moving[experiment] and len(chosen := rows[own == formula]):
                parts.append((len(runs), chosen, at, (1 + parameter) * count + chosen))
        order = sorted(moving[experiment])
        for first in range(0, max(len(order), 1), width):
            group = order[first : first + width]
            parts += [
                (len(runs), rows, direction * formulas + own, (1 + parameter) * count + rows)
                for direction, parameter in enumerate(group, 1)
            ]
            runs.append(experiment)
            followed.append(group + [-1] * (width - len(group)))
        copies += [np.stack(np.broadcast_arrays(*part)) for part in parts]

    used = tuple(parameters[index] for index in sorted(set().union(*moving)))
    kernel = _kernel(request, system, used, width, tuple(slope for *_, slope in direct))
    setups = np.hstack([timeline.setups[runs], followed])
    tables = build_tables(timeline, readings, np.array(runs), setups, np.hstack(copies))
    batch = Batch(kernel, tables, count * (1 + len(parameters)), timeline.steady_count)
    return batch, np.array(runs)


@functools.lru_cache(maxsize=8)
def _kernel(
    request: Request, system: System, used: tuple[Expr, ...], width: int, direct: tuple[Expr, ...]
) -> Kernel:
    first = 2 * len(request.setup)
    extended = with_tangents(system, used, [slot("setup", first + at) for at in range(width)])
    return Kernel(request, changed(extended, observed=[*extended.observed, *direct]), first + width)


def _moving_parameters(request: Request, system: System, setups: Floats) -> list[set[int]]:
    """For each experiment, the parameters on which its states or stored values may depend."""
    formulas = [
        *system.rates,
        *(formula for stores in (system.start, system.change) for formula in stores.values()),
        *system.update.values(),
        *(part for jump in system.jumps for part in (jump.delay, *jump.carried)),
        *(formula for jump in system.jumps for formula in jump.result.values()),
    ]
    selectors = {choice.selector: index_of(choice.selector) for choice in request.setup}
    choices = {
        node: None
        for node in postorder(formulas)
        if node.op == "piecewise" and node.args[1:] and selectors.keys() & node.args[1].args
    }
    common = postorder(formulas, choices)
    outermost = {*formulas, *(arg for node in common for arg in node.args)} & choices.keys()

    def given(nodes: list[Expr]) -> set[int]:
        return {index_of(node) for node in nodes if block_of(node) == "given"}

    @functools.cache
    def moving(*chosen: float) -> set[int]:
        made = replace(outermost, dict(zip(selectors, map(number, chosen), strict=True)))
        return given(common) | given(postorder(made))

    return [moving(*row) for row in setups[:, list(selectors.values())].tolist()]


def _direction_count(states: int, counts: list[int]) -> int:
    """A job costs one unit for its states and one for each tangent, used or not."""
    most = min(_MOST_DIRECTIONS, max(_MOST_STATES // max(states, 1) - 1, 1))
    return min(range(1, most + 1), key=lambda width: _run_count(counts, width) * (1 + width))


def _run_count(counts: list[int], width: int) -> int:
    return sum(max(math.ceil(count / width), 1) for count in counts)
