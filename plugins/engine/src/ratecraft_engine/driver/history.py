"""The past of each lane's states, for `delay`: a ring of the interpolants of its steps."""

import math
from collections.abc import Sequence

from ratecraft_engine.codegen.values import REAL, Cell, Memory, Value, larger, smaller, where
from ratecraft_engine.driver.frame import Frame
from ratecraft_engine.driver.step import DENSE_TERMS, interpolant
from ratecraft_engine.layout import HEADER, REGISTERS

_PER_STATE = 2 + DENSE_TERMS
_REACH = 4
_NUMBERS_PER_LANE = 4_000_000


def stride(states: int) -> int:
    """A record is a step's start and length, then each state's interpolant."""
    return 2 + _PER_STATE * states


def capacity(states: int) -> int:
    return _NUMBERS_PER_LANE // stride(states)


class _Ring:
    def __init__(self, workspace: Memory, lane: Value) -> None:
        self.count, offset, self.capacity, self.stride = (
            Cell(workspace + REGISTERS[name])[lane].index()
            for name in ("recorded", "history_offset", "history_capacity", "history_stride")
        )
        self.memory = (workspace + offset).scalars() + lane * self.capacity * self.stride

    def __getitem__(self, index: Value) -> Memory:
        return self.memory + (index % self.capacity) * self.stride


def set_up(frame: Frame) -> None:
    frame.lane.history_offset.value = frame.header[HEADER["history"]].real()
    frame.lane.history_capacity.value = frame.size.history_length.real()
    frame.lane.history_stride.value = (frame.size.states * _PER_STATE + 2).real()


def record(frame: Frame, lanes: Value, t: Value, h: Value, parts: Sequence[Memory]) -> None:
    """`parts` are the states at both ends and the interpolant's terms, which default to zero."""
    for lane in frame.code.lanes(lanes):
        ring = _Ring(frame.workspace, lane)
        entry = ring[ring.count]
        entry[0], entry[1] = t.lane(lane), h.lane(lane)
        for i in frame.code.range(frame.size.states):
            for at in range(_PER_STATE):
                entry[i * _PER_STATE + (2 + at)] = Cell(parts[at] + i)[lane] if parts[at:] else 0.0
        frame.lane.recorded[lane] = ring.count + 1


def look_up(workspace: Memory, op: str, state: Value, time: Value) -> Value:
    """A state's value (`past`) or slope (`past_rate`), NaN if the ring no longer holds it.

    `past_reach` is the time that the next few steps took from then on.
    """
    code = workspace.code
    if op not in code:
        with code.function(op, "ptr %workspace, ptr %state, ptr %time"):
            states, times = (Cell(Memory(code, name, REAL, True)) for name in ("%state", "%time"))
            for lane in code.range(code.width):
                ring, wanted = _Ring(workspace, lane), times[lane]
                low = code.variable(larger(ring.count - ring.capacity, 0))
                high = code.variable(ring.count)
                with code.loop() as go_on_if:
                    go_on_if(high.value - low.value > 1)
                    middle = (low.value + high.value) >> 1
                    has_begun = ring[middle][0] <= wanted
                    low.put(has_begun, middle)
                    high.put(~has_begun, middle)
                entry = ring[low.value]
                start, end, *dense = (
                    entry[states[lane].index() * _PER_STATE + (2 + at)] for at in range(_PER_STATE)
                )
                value, slope = interpolant((wanted - entry[0]) / entry[1], start, end, dense)
                is_lost = (wanted < entry[0]) & (low.value > 0)
                later = smaller(low.value + _REACH, ring.count)
                found = {
                    "past": value,
                    "past_rate": slope / entry[1],
                    "past_reach": where(later < ring.count, ring[later][0] - wanted, math.inf),
                }
                times[lane] = where(is_lost, math.nan, found[op])
    result = code.variable(time)
    code.call(f"@{op}", workspace, code.variable(state).memory, result.memory)
    return result.value
