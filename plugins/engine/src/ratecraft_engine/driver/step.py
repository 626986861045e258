"""What a step of either method has: stages, a result, a measure of error and an interpolant."""

from collections.abc import Callable

from ratecraft_engine.codegen.values import Memory, Value, larger, smaller, where
from ratecraft_engine.driver.frame import Frame

STAGES, DENSE_TERMS = 8, 3

# With no `atol`, a state is held to `rtol` down to this share of its largest size so far.
_ABSOLUTE_SHARE = 1e-10
# It is also allowed these shares of its start or, if that is zero, of the model's typical start:
# while states are rising from zero, from then on, and at most, where rounding defeats the control.
_FLOOR_AT_FIRST, _FLOOR_LATER, _COARSEST_FLOOR = 1e-6, 1e-10, 1e-3
_ROUNDING = 1e-16
# How much further down the last pass follows states, for jobs in which one has grown back.
_STRICT = 1e-130
# Tangents are controlled too, since they can move while the states rest, but less strictly.
_TANGENT_SLACK = 10.0


def interpolant(theta: Value, start: Value, end: Value, dense: list[Value]) -> tuple[Value, Value]:
    """A state at the share θ of a step, and its derivative by θ."""
    bend = dense[0] + theta * (dense[1] + theta * dense[2])
    chord = (end - start) + (1 - theta) * bend
    turn = (1 - theta) * (dense[1] + 2 * theta * dense[2]) - bend
    return start + theta * chord, chord + theta * turn


class Step:
    """An attempt from `y` at `t` to `next` at `t + h`. Its error is left in the last `k`."""

    def __init__(self, frame: Frame, t: Value, h: Value) -> None:
        self.frame, self.t, self.h, self.per_h = frame, t, h, 1 / h
        self.k: list[Memory] = [frame.block.stages + frame.count * at for at in range(STAGES)]
        self.dense: list[Memory] = [
            frame.block.dense + frame.count * at for at in range(DENSE_TERMS)
        ]
        self.typical = frame.code.variable(frame.lane.typical.value)

    def squared_error(self) -> Value:
        """Fixes the step's tolerances, and measures its error by them."""
        frame, code = self.frame, self.frame.code
        is_unscaled = frame.lane.is_unscaled.value.flag()
        with code.when(is_unscaled):  # a model that starts wholly at zero has only this to go by
            for i in code.range(frame.count):
                self.typical.put(is_unscaled, larger(self.typical.value, abs(frame.block.next[i])))
        strictness = where(frame.is_strict, _STRICT, 1.0)
        at_first = _FLOOR_AT_FIRST * frame.rtol
        later = smaller(larger(_FLOOR_LATER * frame.rtol, _ROUNDING), at_first)
        floor = strictness * where(self.t < frame.lane.rising_until.value, at_first, later)
        # Times are rounded too, and the shortest steps cannot resolve a kink or a jump any further.
        is_short = self.h < 1e-10 * abs(self.t)
        coarsest = _COARSEST_FLOOR * frame.rtol
        floor = smaller(floor * larger(frame.lane.noise.value, 1.0), coarsest)
        floor = where(is_short, coarsest, floor)
        self._unit = larger(self.typical.value, where(is_short & is_unscaled, 1e-9, 0.0))
        self._floor = where(frame.atol > 0, 0.0, floor)
        self._share = where(frame.atol > 0, 0.0, strictness * _ABSOLUTE_SHARE * frame.rtol)
        return self.squared_norm(lambda i: self.k[-1][i])

    def tolerance(self, i: Value, least_share: float = 0) -> Value:
        block = self.frame.block
        size = larger(abs(block.next[i]), abs(block.y[i]))
        floor = self._floor * smaller(block.unit[i], self._unit) + self.frame.atol
        size = larger(size, least_share * block.scale[i]) if least_share else size
        return self.frame.rtol * size + (self._share * block.scale[i] + floor)

    def squared_norm(self, change: Callable[[Value], Value], least_share: float = 0) -> Value:
        """The mean square of a change in the states, in units of their tolerances.

        Each state counts as at least `least_share` of its peak.
        """
        frame = self.frame
        squares = frame.code.variable(frame.code.vector(0.0))
        for i in frame.code.range(frame.size.states):
            allowed = self.tolerance(i, least_share)
            share = change(i) / allowed
            squares.value += share * share
            if frame.features.tangents:
                for copy in frame.code.range(1, frame.size.copies):
                    at = copy * frame.size.states + i
                    share = change(at) / (
                        _TANGENT_SLACK * (allowed + self.tolerance(at, least_share))
                    )
                    squares.value += share * share
        return squares.value * (1 / larger(frame.size.states.real(), 1.0))

    def state_at(self, time: Value) -> Memory:
        block, theta = self.frame.block, (time - self.t) * self.per_h
        for i in self.frame.code.range(self.frame.count):
            dense = [memory[i] for memory in self.dense]
            block.trial[i], _ = interpolant(theta, block.y[i], block.next[i], dense)
        return block.trial
