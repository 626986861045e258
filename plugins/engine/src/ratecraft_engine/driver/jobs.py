"""Gives each lane its next segment, or its next job: one parameter set in one experiment."""

import math

from ratecraft_engine.codegen.values import INDEX, Value, larger, smaller, where
from ratecraft_engine.driver.frame import Frame
from ratecraft_engine.driver.rodas import UNKNOWN_SCALE
from ratecraft_engine.layout import Status

OUTCOME_FIELDS = ("status", "t", "steps", "end")


def advance(frame: Frame, lanes: Value) -> None:
    """Moves on the lanes that have failed or have reached their segment's end."""
    code, registers = frame.code, frame.lane
    registers.starting.value = registers.changing.value = 0.0
    for lane in code.lanes(lanes):
        has_failed = registers.status[lane].differs(Status.FINE)
        with code.when(has_failed | frame.segment(lane, "is_last").flag()):
            _next_job(frame, lane)
        with code.when(registers.job[lane] >= 0):
            _next_segment(frame, lane)


def _next_job(frame: Frame, lane: Value) -> None:
    code, registers, size = frame.code, frame.lane, frame.size
    with code.when(registers.job[lane] >= 0):
        outcome = frame.outcomes + registers.job[lane].index() * len(OUTCOME_FIELDS)
        for at, name in enumerate(OUTCOME_FIELDS):
            outcome[at] = getattr(registers, name)[lane]
    job = code.emit(INDEX, False, "atomicrmw add ptr %counter, i64 1 monotonic")
    registers.job[lane] = where(job < frame.jobs, job, -1)
    with code.when(job < frame.jobs):
        row, experiment = job / size.experiments, job % size.experiments
        frame.load_row(frame.block.given, lane, frame.sets, row, size.parameters)
        frame.load_row(frame.block.setup, lane, frame.table("setups"), experiment, size.setup_size)
        registers.output_offset[lane] = row * size.readings
        registers.segment[lane] = frame.table("first_segment")[experiment] - 1
        for name in ("status", "steps", "rejections", "queued", "recorded"):
            getattr(registers, name)[lane] = 0.0
        registers.starting[lane] = registers.random[lane] = 1.0
        registers.next_event[lane] = math.inf


def _next_segment(frame: Frame, lane: Value) -> None:
    registers = frame.lane
    registers.segment[lane] += 1

    def given(field: str, otherwise: Value) -> Value:
        value = frame.segment(lane, field)
        return where(value.equals(value), value, otherwise)

    registers.t[lane] = t = given("start", registers.t[lane])
    registers.end[lane] = given("end", t)
    registers.h[lane] = given("first_step", registers.h[lane])
    registers.changing[lane] = frame.segment(lane, "has_changes")
    registers.point[lane] = point = frame.segment(lane, "first_point")
    registers.next_output[lane] = frame.table("point_time")[point.index()]
    segment = registers.segment[lane].index()
    frame.load_row(frame.block.row, lane, frame.table("rows"), segment, frame.size.row_size)


def measure_scales(frame: Frame, lanes: Value) -> None:
    """Gives each state of a new job the size that its tolerance refers to."""
    code, block, registers = frame.code, frame.block, frame.lane
    least, most = code.variable(code.vector(math.inf)), code.variable(code.vector(0.0))
    for i in code.range(frame.size.states):
        size = abs(block.y[i])
        least.put(size > 0, smaller(least.value, size))
        most.value = larger(most.value, size)
    is_unscaled = most.value.equals(0)
    # A start that is negligible beside the others would only make the solver chase rounding.
    typical = where(is_unscaled, 0.0, UNKNOWN_SCALE * larger(least.value, 1e-9 * most.value))
    for i in code.range(frame.count):
        size = abs(block.y[i])
        block.scale[i] = where(lanes, where(size > 0, size, typical), block.scale[i])
    registers.is_unscaled.put(lanes, is_unscaled.real())
    registers.slack_relative.value = 10 * frame.rtol
    registers.slack_absolute.put(lanes, where(is_unscaled, 1e100, 100 * frame.atol))
