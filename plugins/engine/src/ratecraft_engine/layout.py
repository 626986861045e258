"""What the driver, a model's routines and Python agree on.

A thread's workspace is an array of vectors with one element for each lane. It starts with the
registers. Blocks follow, whose sizes depend on the model and whose offsets are in the header.
"""

from enum import IntEnum, auto
from typing import NamedTuple

_READ_BY_ROUTINES = (
    *("time", "start_time", "mask", "shift", "is_shift_shared", "firing", "along_time"),
    *("typical", "slack_relative", "slack_absolute"),
    *("recorded", "history_offset", "history_capacity", "history_stride"),
)
_WRITTEN_BY_ROUTINES = ("next_switch", "step_limit")
_OF_THE_DRIVER = (
    *("job", "status", "segment", "point", "output_offset", "starting", "changing"),
    *("t", "h", "end", "horizon", "rising_until", "next_output", "next_event", "queued", "random"),
    *("steps", "rejections", "is_unscaled", "noise", "strain", "next_look", "solved"),
    *("step_taken", "share_taken"),
)
REGISTERS = {
    name: offset
    for offset, name in enumerate((*_READ_BY_ROUTINES, *_WRITTEN_BY_ROUTINES, *_OF_THE_DRIVER))
}

ROUTINES = (
    *("guess", "start", "change", "locate", "update", "triggers", "fire", "prepare"),
    *("rates", "jacobian", "factor", "solve", "couple", "distances", "limit", "observe", "newton"),
    *(
        f"{name}_back"
        for name in ("start", "change", "fire", "locate", "rates", "jacobian", "observe", "solve")
    ),
)
TAPED_BLOCKS = ("y", "stored", "row", "constants", "carried")
BLOCKS = (
    *("given", "setup", *TAPED_BLOCKS, "hoisted", "observed", "events", "armed"),
    *("lu", "coupling", "drift", "mass", "scale", "unit", "faded"),
    *("next", "trial", "stages", "dense", "near", "far", "probed"),
    *("y_back", "given_back", "stored_back", "stages_back", "seed", "along"),
    *("scratch", "queue", "history", "tape"),
)
SIZES = (
    *("states", "copies", "parameters", "setup_size", "row_size", "constant_count", "lu_size"),
    *("stored_size", "observed_size", "root_count", "event_count", "carried_size"),
    *("history_length", "tape_length", "taped_size", "experiments", "readings", "steady_count"),
)
TABLES = (
    *("first_segment", "setups", "segments", "rows"),
    *("point_time", "point_constants", "first_copy", "copy_from", "copy_to", "pivots"),
)
HEADER = {name: index for index, name in enumerate((*ROUTINES, *BLOCKS, *SIZES, *TABLES))}

EVENT_FIELDS = ("trigger", "delay", "priority", "persistent")
"""Each event's part of the block `events`. The values that it carries follow."""

OUTCOME_FIELDS = ("status", "t", "steps", "end")
"""The registers that the driver reports for each job."""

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
    horizon: float
    """The experiment's last time."""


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
    adjoint: bool

    @property
    def tries_explicit(self) -> bool:
        return not (self.algebraic or self.steady or self.adjoint)


class Status(IntEnum):
    FINE = 0
    # Each of the driver's three passes takes the jobs that have one of these.
    NEW = auto()
    STIFF = auto()
    REGROWN = auto()
    TAKEN = auto()
    TOO_MANY_STEPS = auto()
    STEP_TOO_SMALL = auto()
    INCONSISTENT = auto()
    QUEUE_FULL = auto()
    BAD_DELAY = auto()
    NO_STEADY_STATE = auto()
    UNSTABLE = auto()
    TAPE_FULL = auto()
