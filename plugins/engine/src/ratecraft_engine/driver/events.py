"""Each lane's queue of triggered events, kept as SBML Level 3 prescribes."""

import math

from ratecraft_engine.codegen.values import Cell, Value, smaller, where
from ratecraft_engine.driver.frame import Frame
from ratecraft_engine.layout import EVENT_FIELDS, QUEUE_CAPACITY, Status

_DUE, _EVENT, _CARRIED = range(3)
_EXECUTED = -1.0


class Queue:
    """One lane's queue. It reads what the routine `triggers` has just computed."""

    def __init__(self, frame: Frame, lane: Value) -> None:
        self.frame, self.lane, self.code = frame, lane, frame.code
        self.now = frame.lane.t[lane]
        self.stride = frame.size.carried_size + _CARRIED
        self.entries = frame.block.queue.scalars() + lane * self.stride * QUEUE_CAPACITY

    def add_triggered(self) -> None:
        frame, code, lane = self.frame, self.code, self.lane
        for event in code.range(frame.size.event_count):
            was_true, is_true = Cell(frame.block.armed + event), self._field(event, "trigger")
            with code.when(is_true.flag() & ~was_true[lane].flag()):
                length, delay = frame.lane.queued[lane].index(), self._field(event, "delay")
                is_full = length >= QUEUE_CAPACITY
                with code.when(is_full | ~(delay >= 0)):
                    frame.lane.status[lane] = where(is_full, Status.QUEUE_FULL, Status.BAD_DELAY)
                with code.when(~is_full):
                    entry = self.entries + length * self.stride
                    entry[_DUE], entry[_EVENT] = self.now + delay, event.real()
                    for at in code.range(frame.size.carried_size):
                        entry[at + _CARRIED] = self._field(event, at + len(EVENT_FIELDS))
                    frame.lane.queued[lane] = length + 1
            was_true[lane] = is_true

    def drop_finished(self) -> None:
        """Removes what was executed, and what is not persistent and has lost its trigger."""
        code, queued = self.code, self.frame.lane.queued
        kept = code.variable(code.index(0))
        for position in code.range(queued[self.lane].index()):
            entry = self.entries + position * self.stride
            with code.when(entry[_EVENT] >= 0):
                event = entry[_EVENT].index()
                holds = self._field(event, "trigger").flag()
                with code.when(holds | self._field(event, "persistent").flag()):
                    for at in code.range(self.stride):
                        self.entries[kept.value * self.stride + at] = entry[at]
                    kept.value += 1
        queued[self.lane] = kept.value

    def choose(self) -> None:
        """Sets `firing` to the due event of highest priority, if any, and `next_event`."""
        frame, code, lane = self.frame, self.code, self.lane
        chosen, ties = code.variable(code.index(-1)), code.variable(code.real(0))
        highest, earliest = code.variable(code.real(-math.inf)), code.variable(code.real(math.inf))
        for position in code.range(frame.lane.queued[lane].index()):
            entry = self.entries + position * self.stride
            earliest.value = smaller(earliest.value, entry[_DUE])
            with code.when(entry[_DUE] <= self.now):
                priority = self._field(entry[_EVENT].index(), "priority")
                is_higher = (priority > highest.value) | (chosen.value < 0)
                # Events with no priority go in the order in which they were triggered.
                is_tied = priority.equals(highest.value) & (priority > -math.inf)
                ties.value = where(is_higher, 1.0, ties.value + is_tied.real())
                wins = is_higher | (is_tied & (self._random() * ties.value < 1))
                chosen.put(wins, position)
                highest.put(wins, priority)
        frame.lane.next_event[lane] = earliest.value
        with code.when(chosen.value >= 0):
            entry = self.entries + chosen.value * self.stride
            frame.lane.firing[lane] = entry[_EVENT]
            entry[_EVENT] = _EXECUTED
            frame.load_row(
                frame.block.carried, lane, entry + _CARRIED, code.index(0), frame.size.carried_size
            )

    def _field(self, event: Value, field: str | Value) -> Value:
        offset = EVENT_FIELDS.index(field) if isinstance(field, str) else field
        stride = self.frame.size.carried_size + len(EVENT_FIELDS)
        return Cell(self.frame.block.events + (event * stride + offset))[self.lane]

    def _random(self) -> Value:
        """Lehmer's generator. Every job starts it alike, so results do not depend on the lane."""
        state, modulus = self.frame.lane.random, 2**31 - 1
        state[self.lane] = state[self.lane].index() * 950706376 % modulus
        return state[self.lane] / modulus
