"""What the driver, a model's routines and Python agree on.

A thread's workspace is an array of vectors with one element for each lane. It starts with the
registers. Blocks follow, whose sizes depend on the model and whose offsets are in the header.
"""

from enum import IntEnum, auto
from typing import NamedTuple

REGISTERS = {
    name: offset
    for offset, name in enumerate(
        (
            # Read by a model's routines.
            *("time", "start_time", "mask", "shift", "slack_relative", "slack_absolute", "firing"),
            *("recorded", "history_offset", "history_capacity", "history_stride"),
            # Written by them.
            *("next_switch", "step_limit"),
            # The driver's own.
            *("job", "status", "segment", "point", "output_offset", "starting", "changing"),
            *("t", "h", "end", "next_output", "next_event", "queued", "random"),
            *("steps", "rejections", "is_unscaled"),
        )
    )
}

ROUTINES = (
    *("guess", "start", "change", "locate", "update", "triggers", "fire", "prepare"),
    *("rates", "jacobian", "factor", "solve", "couple", "distances", "limit", "observe", "newton"),
)
BLOCKS = (
    *("given", "setup", "row", "constants", "stored", "hoisted", "observed"),
    *("events", "armed", "carried", "lu", "coupling", "drift", "mass"),
    *("y", "scale", "next", "trial", "stages", "dense", "near", "far", "probed"),
    *("scratch", "queue", "history"),
)
SIZES = (
    *("states", "copies", "parameters", "setup_size", "row_size", "constant_count", "lu_size"),
    *("root_count", "event_count", "carried_size", "history_length", "time_checks"),
    *("experiments", "readings", "steady_count"),
)
TABLES = (
    *("first_segment", "setups", "segments", "rows"),
    *("point_time", "point_constants", "first_copy", "copy_from", "copy_to"),
)
HEADER = {name: index for index, name in enumerate((*ROUTINES, *BLOCKS, *SIZES, *TABLES))}

EVENT_FIELDS = ("trigger", "delay", "priority", "persistent")
"""Each event's part of the block `events`. The values that it carries follow."""

QUEUE_CAPACITY = 4096


class Segment(NamedTuple):
    """A stretch of one experiment between changes. NaN keeps the clock or the step size."""

    start: float
    end: float
    first_step: float
    has_changes: float
    is_last: float
    first_point: float
    steady_index: float
    """Where the Jacobian at its steady state goes, or -1."""


class Features(NamedTuple):
    """The parts of the driver that a plan needs. Each combination is compiled once."""

    width: int
    switches: bool
    roots: bool
    events: bool
    algebraic: bool
    history: bool
    steady: bool
    tangents: bool


class Status(IntEnum):
    FINE = 0
    TOO_MANY_STEPS = auto()
    STEP_TOO_SMALL = auto()
    INCONSISTENT = auto()
    QUEUE_FULL = auto()
    BAD_DELAY = auto()
    NO_STEADY_STATE = auto()
    UNSTABLE = auto()
