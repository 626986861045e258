"""A record of all that the lanes did, which the adjoint walks through backwards.

An entry is its kind, the registers that matter, and every value from which work can be repeated.
"""

from enum import IntEnum

from ratecraft_engine.codegen.values import Memory, Value
from ratecraft_engine.driver.frame import Frame
from ratecraft_engine.layout import Status

_REGISTERS = ("mask", "time", "step_taken", "share_taken", "point", "firing")
_VECTORS = 8_000_000


class Kind(IntEnum):
    STEP = 0
    READING_IN_STEP = 1
    READING = 2
    START = 3
    CHANGE = 4
    FIRE = 5
    LOCATE = 6
    UPDATE = 7


def stride(values: int) -> int:
    return 1 + len(_REGISTERS) + values


def capacity(values: int) -> int:
    return _VECTORS // stride(values)


def entry(frame: Frame, position: Value) -> Memory:
    return frame.block.tape + position * (frame.size.taped_size + stride(0))


def record(frame: Frame, kind: Kind, lanes: Value, time: Value) -> None:
    if not frame.features.adjoint:
        return
    position = frame.taped.value
    frame.lane.mask.value, frame.lane.time.value = lanes.real(), time
    is_full = position >= frame.size.tape_length
    frame.fail(is_full.spread(), Status.TAPE_FULL)
    with frame.code.when(lanes.any() & ~is_full):
        target = entry(frame, position)
        target[0] = float(kind)
        for at, name in enumerate(_REGISTERS, 1):
            target[at] = getattr(frame.lane, name).value
        for i in frame.code.range(frame.size.taped_size):
            target[i + stride(0)] = frame.block.y[i]
        frame.taped.value = position + 1


def kind_at(frame: Frame, position: Value) -> Value:
    return entry(frame, position).scalars()[0]


def restore_last(frame: Frame) -> None:
    frame.taped.value -= 1
    source = entry(frame, frame.taped.value)
    for at, name in enumerate(_REGISTERS, 1):
        getattr(frame.lane, name).value = source[at]
    for i in frame.code.range(frame.size.taped_size):
        frame.block.y[i] = source[i + stride(0)]
