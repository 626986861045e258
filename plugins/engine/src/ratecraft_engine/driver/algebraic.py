"""Solves the algebraic rules, at a start and after a discrete change, by damped Newton steps."""

import math

from ratecraft_engine.codegen.values import Value, larger, where
from ratecraft_engine.driver.frame import Frame
from ratecraft_engine.layout import Status

_PATIENT_ROUNDS, _MOST_ROUNDS = 80, 300


class Newton:
    def __init__(self, frame: Frame) -> None:
        self.frame, code = frame, frame.code
        self.rounds = code.variable(code.index(0))
        self.residual = code.variable(code.vector(math.inf))
        self.size = code.variable(code.vector(0.0))
        self.was_small = code.variable(code.vector(False))

    def iterate(self, lanes: Value) -> Value:
        """Moves the algebraic states in these lanes, and returns those that have further to go."""
        frame, code, block = self.frame, self.frame.code, self.frame.block
        step, last_step = block.trial, block.next
        frame.rates_into(step, frame.lane.t.value)
        residual = code.variable(code.vector(0.0))
        for i in code.range(frame.count):
            residual.value += where(block.mass[i].flag(), 0.0, abs(step[i]))
        is_better = (residual.value <= self.residual.value) | self.was_small.value
        goes_on = is_better | self.rounds.value.equals(0) | (self.rounds.value > _PATIENT_ROUNDS)
        self.residual.put(goes_on, residual.value)

        # An endlessly short step holds the other states still, and is a Newton step for these.
        frame.lane.shift.value = 1e250
        frame.run("jacobian")
        frame.run("factor")
        frame.solve(step)
        # A state that should be zero is at first held to rounding beside the largest, then less.
        negligible = where(self.rounds.value < _PATIENT_ROUNDS, 1e-15, 1e-10) * self.size.value
        is_small = code.variable(goes_on & (residual.value < math.inf))
        for i in code.range(frame.count):
            is_moved = lanes & block.mass[i].equals(0)
            self.size.put(is_better, larger(self.size.value, abs(block.y[i])))
            last_step[i] = taken = where(goes_on, step[i], 0.5 * last_step[i])
            block.y[i] += where(is_moved, where(goes_on, taken, -taken), 0.0)
            is_small.value &= ~is_moved | (abs(taken) <= 1e-10 * abs(block.y[i]) + negligible)
        unfinished = lanes & ~(is_small.value & self.was_small.value)
        self.was_small.value = is_small.value
        self.rounds.value += 1
        frame.fail(unfinished & (self.rounds.value >= _MOST_ROUNDS), Status.INCONSISTENT)
        return unfinished & frame.is_running
