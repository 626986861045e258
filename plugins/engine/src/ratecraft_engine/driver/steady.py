"""Recognises a steady state. Integration leads there, and a Newton step proves and polishes it."""

import math

from ratecraft_engine.codegen.values import Cell, Value, larger, where
from ratecraft_engine.driver.frame import Frame
from ratecraft_engine.driver.guards import has_growing_mode
from ratecraft_engine.driver.roots import has_flipped
from ratecraft_engine.driver.step import Step
from ratecraft_engine.layout import Status

_LAST_TIME = 1e100
# What decays like 1/t would take for ever to come within `rtol` of its own size.
_LEAST_SHARE = 1e-3


def is_quiet(step: Step) -> Value:
    block = step.frame.block
    return step.squared_norm(lambda i: block.next[i] - block.y[i], _LEAST_SHARE) <= 1


def check(frame: Frame, step: Step, quiet: Value) -> Value:
    """Of the lanes whose last step changed nothing, ends and returns those at a steady state."""
    code, registers, block = frame.code, frame.lane, frame.block
    t = registers.t.value
    frame.fail(registers.end.value.equals(math.inf) & (t > _LAST_TIME), Status.NO_STEADY_STATE)
    steady = code.variable(quiet)
    with code.when(quiet):
        registers.mask.value = 1.0
        # The first look is at each state by its own rates, however slow. The second keeps conserved
        # totals, and is in the far future, in case formulas hold the time.
        for look in code.range(2):
            time = where(look.equals(0), t, 1e9 * math.e * larger(t, 1.0))
            registers.shift.value = 0.0
            registers.is_shift_shared.value = look.real()
            frame.rates_into(block.trial, time)
            frame.run("jacobian")
            frame.run("newton")
            frame.run("factor")
            frame.solve(block.trial)
            distance = step.squared_norm(lambda i: block.trial[i], _LEAST_SHARE)
            steady.value &= distance <= 1
            if not frame.features.algebraic:  # what is merely near an unstable root will leave it
                steady.value &= ~((distance > 0) & has_growing_mode(step))
            if frame.features.roots:
                steady.value &= ~has_flipped(frame, block.y, time, block.probed)
        with code.when(steady.value):
            for i in code.range(frame.count):
                block.y[i] += where(steady.value, block.trial[i], 0.0)
            registers.end.put(steady.value, t)
            _export(frame, steady.value)
    return steady.value


def _export(frame: Frame, lanes: Value) -> None:
    """Hands the state and its Jacobian to the stability check."""
    code, size = frame.code, frame.size
    frame.run("jacobian")
    for lane in code.lanes(lanes):
        index = frame.segment(lane, "steady_index").index()
        with code.when(index >= 0):
            row = frame.lane.job[lane].index() / size.experiments * size.steady_count + index
            target = frame.matrices + row * (size.states + size.lu_size)
            for i in code.range(size.states):
                target[i] = Cell(frame.block.y + i)[lane]
            for i in code.range(size.lu_size):
                target[size.states + i] = Cell(frame.block.lu + i)[lane]
