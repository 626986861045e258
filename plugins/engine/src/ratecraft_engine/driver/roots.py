"""Finds the first time in a step at which a mode flips."""

import math

from ratecraft_engine.codegen.values import Memory, Value, larger, smaller, where
from ratecraft_engine.driver.frame import EPSILON, Frame
from ratecraft_engine.driver.step import Step


def has_flipped(frame: Frame, state: Memory, time: Value, distances: Memory) -> Value:
    frame.run("distances", state, distances, time)
    flipped = frame.code.variable(frame.code.vector(False))
    for root in frame.code.range(frame.size.root_count):
        flipped.value |= distances[root] < 0
    return flipped.value


def resolution(step: Step) -> Value:
    return 2 * EPSILON * abs(step.t) + 1e-13 * step.h


def first_flip(frame: Frame, step: Step, lanes: Value, end: Value) -> tuple[Value, Value]:
    """The lanes in which a mode flips, and for those the first time at which it has."""
    code, block = frame.code, frame.block
    has_flipped(frame, block.y, step.t, block.near)
    found = code.variable(lanes & has_flipped(frame, block.next, end, block.far))
    low, high = code.variable(step.t), code.variable(end)

    def probe(time: Value) -> Value:
        return has_flipped(frame, step.state_at(time), time, block.probed)

    def keep(chosen: Value, distances: Memory) -> None:
        for root in code.range(frame.size.root_count):
            distances[root] = where(chosen, block.probed[root], distances[root])

    def end_at(time: Value, chosen: Value) -> None:
        high.put(chosen, time)
        found.value |= chosen
        keep(chosen, block.far)

    # A mode can flip and flip back within a step: look at its middle and at the likeliest dip.
    middle = step.t + 0.5 * step.h
    flipped_in_middle = lanes & probe(middle)
    dip = step.t + _first_dip(frame) * step.h
    end_at(middle, flipped_in_middle)
    may_dip = lanes & (dip < high.value)
    with code.when(may_dip):
        end_at(dip, may_dip & probe(dip))

    # The Illinois method, with a bisection now and then for distances that jump.
    margin = resolution(step)
    weight, moved_high = code.variable(code.vector(1.0)), code.variable(code.vector(True))
    rounds = code.variable(code.index(0))
    with code.loop() as go_on_if:
        searching = found.value & (high.value - low.value > 2 * margin)
        go_on_if(searching)
        share = code.variable(code.vector(math.inf))
        for root in code.range(frame.size.root_count):
            near, far = weight.value * block.near[root], block.far[root]
            share.put(far < 0, smaller(share.value, near / (near - far)))
        rounds.value += 1
        is_usable = (share.value <= 1) & (rounds.value % 5).differs(0)
        trial = low.value + where(is_usable, share.value, 0.5) * (high.value - low.value)
        trial = smaller(larger(trial, low.value + margin), high.value - margin)
        flipped = probe(trial)
        end_at(trial, searching & flipped)
        low.put(searching & ~flipped, trial)
        keep(searching & ~flipped, block.near)
        repeated = ~(flipped ^ moved_high.value)
        weight.value = where(repeated, weight.value * where(flipped, 0.5, 2.0), 1.0)
        moved_high.value = flipped
    return found.value, high.value


def _first_dip(frame: Frame) -> Value:
    """The first share of the step at which a parabola through a distance comes near zero."""
    code, block = frame.code, frame.block
    first = code.variable(code.vector(math.inf))
    for root in code.range(frame.size.root_count):
        start, middle, end = block.near[root], block.probed[root], block.far[root]
        slope, bend = 4 * middle - 3 * start - end, 2 * (start + end) - 4 * middle
        lowest = slope / (-2 * bend)
        is_close = start + 0.5 * slope * lowest < 0.5 * smaller(start, end)
        first.put((bend > 0) & (lowest > 0) & is_close, smaller(first.value, lowest))
    return first.value
