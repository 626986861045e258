"""Faults of a step that its error estimate cannot see, all of them near zero."""

from ratecraft_engine.codegen.values import Value, smaller, where
from ratecraft_engine.driver.step import Step
from ratecraft_engine.layout import Status

# Shares of its peak: below the first a state has faded, and above the second it is back.
_FADED, _BACK = 1e-10, 1e-7
# A peak of fewer tolerances than this may itself have been error, as while a state rises from 0.
_RESOLVED = 1e6


def is_unsound(step: Step, lanes: Value) -> Value:
    """Of these lanes, the ones whose step must be shorter although its error is small."""
    frame, block = step.frame, step.frame.block
    code, pivots = frame.code, frame.table("pivots")
    crosses, is_low = code.variable(code.vector(False)), code.variable(code.vector(False))
    least_pivot = code.variable(code.vector(0.0))
    for i in code.range(frame.size.states):
        crosses.value |= _turns_negative(step, i)
        is_low.value |= abs(block.y[i]) < _BACK * block.scale[i]
        least_pivot.value = smaller(least_pivot.value, block.lu[pivots[i]])
    unsound = code.variable(code.vector(False))
    if not frame.features.algebraic:
        suspects = lanes & (least_pivot.value < 0) & ~frame.is_explicit
        with code.when(suspects):
            unsound.value = suspects & has_growing_mode(step)
    with code.when(lanes & crosses.value):
        unsound.value |= _passes_barrier(step, lanes & crosses.value)
    with code.when(lanes & is_low.value):
        _watch_regrowth(step, lanes & is_low.value, ~unsound.value)
    return unsound.value


def _turns_negative(step: Step, i: Value) -> Value:
    block = step.frame.block
    turns = (block.y[i] > 0) & (block.next[i] < 0)
    return turns & block.mass[i].flag() if step.frame.features.algebraic else turns


def has_growing_mode(step: Step) -> Value:
    """Whether a mode grows faster than the factored matrix's shift, so that a step would damp it.

    An odd number of negative pivots proves it. So, nearly, does one at a state that is tiny.
    """
    frame, block = step.frame, step.frame.block
    is_odd, is_tiny = (frame.code.variable(frame.code.vector(False)) for _ in range(2))
    for i in frame.code.range(frame.size.states):
        size = abs(block.next[i])
        grows = (block.lu[frame.table("pivots")[i]] < 0) & (size > 0)
        is_odd.value ^= grows
        is_tiny.value |= grows & (size < 100 * step.tolerance(i))
    return is_odd.value | is_tiny.value


def _passes_barrier(step: Step, lanes: Value) -> Value:
    """A saturated rate looks constant, so a step can carry its substrate through zero.

    A state whose rate at zero is not negative cannot pass. Within tolerance, it stops short.
    """
    frame, block, rates = step.frame, step.frame.block, step.k[1]
    for i in frame.code.range(frame.size.states):
        block.trial[i] = where(_turns_negative(step, i), 0.0, block.next[i])
        rates[i] = 0.0
    frame.run("rates", block.trial, rates, step.t + step.h)
    runs_out = step.h < 1e-6 * abs(step.t)  # steps shrink towards the end of a finite life
    passes = frame.code.variable(frame.code.vector(False))
    for i in frame.code.range(frame.size.states):
        is_barred = lanes & _turns_negative(step, i) & (rates[i] >= 0)
        passes.value |= is_barred & (-block.next[i] > step.tolerance(i))
        short = where(runs_out, 0.0, smaller(1e-3 * block.y[i], -block.next[i]))
        block.next[i] = where(is_barred, short, block.next[i])
    return passes.value


def _watch_regrowth(step: Step, lanes: Value, is_sound: Value) -> None:
    """Error that was harmless in a faded state is not once that state grows back from it."""
    frame, block, rates = step.frame, step.frame.block, step.k[1]
    code = frame.code
    regrows, returns = code.variable(code.vector(False)), code.variable(code.vector(False))
    is_damped = ~is_sound & ~frame.is_explicit

    def is_back(i: Value) -> Value:
        return (
            lanes & is_sound & block.faded[i].flag() & (abs(block.next[i]) > _BACK * block.scale[i])
        )

    for i in code.range(frame.size.states):
        share_before = abs(block.y[i]) / block.scale[i]
        fades = (share_before < _FADED) & (block.scale[i] > _RESOLVED * step.tolerance(i))
        has_faded = fades | (block.faded[i].flag() & (share_before <= _BACK))
        block.faded[i] = where(lanes, has_faded.real(), block.faded[i])
        regrows.value |= has_faded & is_damped & (block.lu[frame.table("pivots")[i]] < 0)
        returns.value |= is_back(i)
    with code.when(returns.value):  # what would come back as fast from nothing is made anew
        for i in code.range(frame.size.states):
            block.trial[i], rates[i] = where(block.faded[i].flag(), 0.0, block.next[i]), 0.0
        frame.run("rates", block.trial, rates, step.t + step.h)
        for i in code.range(frame.size.states):
            is_made = abs(rates[i]) * step.h > 0.5 * abs(block.next[i] - block.y[i])
            regrows.value |= is_back(i) & ~is_made
            block.faded[i] = where(is_back(i), 0.0, block.faded[i])
    frame.fail(lanes & regrows.value & ~frame.is_strict & (frame.atol <= 0), Status.REGROWN)
