"""One step in every lane, each with its own time and step size."""

import math

from ratecraft_engine.codegen.values import Value, larger, smaller, where
from ratecraft_engine.driver import history, outputs, roots, steady
from ratecraft_engine.driver.frame import EPSILON, Frame
from ratecraft_engine.driver.rodas import Step
from ratecraft_engine.layout import Status

_SAFETY, _LEAST_FACTOR, _MOST_FACTOR = 0.85, 0.1, 10.0
_MOST_REJECTIONS = 100
_POWER_OFFSET = (1023 << 20) + ((1023 << 20) * 6554 >> 16)  # 6554 / 2¹⁶ is a tenth


def step_all(frame: Frame) -> Value:
    """Returns the lanes that have failed or have reached something discrete."""
    code, registers, block, features = frame.code, frame.lane, frame.block, frame.features
    running, t, stop, wanted = frame.is_running, registers.t.value, frame.stop, registers.h.value
    if features.roots or features.history:
        frame.run("limit", time=t)
        # The floor lets a delay shrink to nothing; its past is then extrapolated.
        floor = 1e-5 * (t - registers.start_time.value)
        wanted = smaller(wanted, larger(registers.step_limit.value, floor))
    lands = t + 1.02 * wanted >= stop
    reached = code.variable(where(lands, stop, t + wanted))
    step = Step(frame, t, reached.value - t)

    error = code.variable(step.error)
    looks_inside = running & (step.error <= 1)
    if not (features.roots or features.history):
        looks_inside &= registers.next_output.value < reached.value
    with code.when(looks_inside):
        error.put(looks_inside, larger(step.build_interpolant(), step.error))
    accepted = running & (error.value <= 1)
    _choose_next_size(frame, step.h, error.value, where(lands, wanted, 0.0))
    arrives = accepted & lands

    if features.history:
        history.record(frame, accepted, t, step.h, [block.y, block.next, *step.dense])
    if features.roots:
        flips, time = roots.first_flip(frame, step, accepted, reached.value)
        reached.put(flips, time)
        arrives |= flips
    outputs.emit(
        frame,
        lambda time: accepted & (time < reached.value),
        lambda time: (time, step.state_at(time)),
    )
    if features.roots:
        with code.when(flips):
            state = step.state_at(reached.value)
            for i in code.range(frame.count):
                block.next[i] = where(flips, state[i], block.next[i])
    if features.steady:
        quiet = accepted & ~arrives & stop.equals(math.inf)
        quiet &= step.squared_norm(lambda i: block.next[i] - block.y[i]) <= 1
    _move(frame, step, accepted, reached.value)
    if features.tangents and features.switches:
        with code.when(arrives):
            frame.apply("locate", arrives)
    if features.steady:
        arrives |= steady.check(frame, step, quiet)
    frame.count_step(running)
    return arrives | (running & ~frame.is_running)


def _choose_next_size(frame: Frame, h: Value, squared_error: Value, uncut: Value) -> None:
    """`uncut` is the size that was wanted, where a stop made the step shorter."""
    registers = frame.lane
    is_accepted = squared_error <= 1
    # A real's bits are nearly its logarithm, which gives error^(-1/5) to within a few percent.
    bits = squared_error.reinterpret() >> 32
    factor = _SAFETY * ((bits.like(_POWER_OFFSET) - ((bits * 6554) >> 16)) << 32).reinterpret()
    factor = where(squared_error < 1e10, larger(factor, _LEAST_FACTOR), _LEAST_FACTOR)
    factor = smaller(factor, where(registers.rejections.value > 0, 1.0, _MOST_FACTOR))
    registers.h.value = larger(h * factor, where(factor >= 1, uncut, 0.0))
    registers.rejections.value = where(is_accepted, 0.0, registers.rejections.value + 1)
    is_stuck = (h <= 8 * EPSILON * abs(registers.t.value)) | (
        registers.rejections.value > _MOST_REJECTIONS
    )
    frame.fail(~is_accepted & is_stuck, Status.STEP_TOO_SMALL)


def _move(frame: Frame, step: Step, lanes: Value, time: Value) -> None:
    block = frame.block
    frame.lane.t.put(lanes, time)
    for i in frame.code.range(frame.count):
        new, scale = block.next[i], block.scale[i]
        # What has decayed to nothing becomes zero, since subnormal numbers are slow.
        block.y[i] = where(lanes, where(abs(new) < 1e-100 * scale, 0.0, new), block.y[i])
        block.scale[i] = where(lanes, larger(larger(scale, step.least_scale), abs(new)), scale)
