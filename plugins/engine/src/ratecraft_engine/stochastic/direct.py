"""Gillespie's direct method, compiled for one network.

A group of runs, one in each lane, has a workspace: the registers, the counts, the constants, the
running sums of the propensities, and scratch. It holds all that is needed to go on later.
"""

import ctypes
import itertools
import math
from collections import defaultdict
from enum import IntEnum

from ratecraft.expression import ZERO, Expr, apply, postorder, select, total
from ratecraft_engine.codegen import vector_math
from ratecraft_engine.codegen.code import Code
from ratecraft_engine.codegen.jit import Library, lane_count
from ratecraft_engine.codegen.values import INDEX, REAL, Cell, Memory, Value, where
from ratecraft_engine.routines import Place, define_routine
from ratecraft_engine.stochastic.network import Network
from ratecraft_engine.system.slots import Variation, slot

Register = IntEnum("Register", "TIME DUE OUTPUT EVENTS STATUS LEAST TARGET RANDOM", start=0)
"""DUE is the time of the output with the index OUTPUT. RANDOM begins the generator's words."""
Status = IntEnum("Status", "RUNNING DONE TOO_MANY_EVENTS BAD_PROPENSITY", start=0)
RANDOM_WORDS = 4
COUNTS = Register.RANDOM + RANDOM_WORDS

_PARAMETERS = (
    "ptr %spaces, ptr %times, ptr %out, i64 %groups, i64 %outputs, double %most, i64 %budget"
)
_SIGNATURE = ctypes.CFUNCTYPE(
    None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 2, ctypes.c_double, ctypes.c_int64
)


class DirectMethod:
    """`drive` stops after `budget` steps, so that Python can be interrupted between calls.

    `times` ends with NaN, and `out` is (runs, outputs, counts).
    """

    def __init__(self, network: Network) -> None:
        self.width, self._size = lane_count(), len(network.names)
        propensities = [one.propensity for one in network.channels] or [ZERO]
        varies = Variation()
        used = [arg for node in postorder(propensities) if varies[node] for arg in node.args]
        self.constants = list(
            dict.fromkeys(
                one for one in used + propensities if one.value is None and not varies[one]
            )
        )
        counts = [slot("state", index) for index in range(self._size)]
        sums = [slot("sum", index) for index in range(len(propensities))]
        target = slot("register", "target")
        held = [*counts, *self.constants, *sums]
        places = {node: Place("workspace", COUNTS + at) for at, node in enumerate(held)}
        places[target] = Place("workspace", Register.TARGET)
        self._total = places[sums[-1]].offset

        weigh = dict(zip(map(places.get, sums), itertools.accumulate(propensities), strict=True))
        weigh[Place("workspace", Register.LEAST)] = apply("min", *propensities)
        # A channel fires if the target lies between its sum and the one before.
        changes: dict[Expr, list[Expr]] = defaultdict(list)
        for channel, before, own in zip(network.channels, [ZERO, *sums], sums, strict=False):
            fires = apply("and", before <= target, target < own)
            for count, change in channel.changes.items():
                changes[count].append(select(fires, change, 0))
        fire = {places[count]: count + total(terms) for count, terms in changes.items()}

        code = Code(self.width)
        scratch = max(
            define_routine(code, name, stores, places, self._total + 1, (), False)  # type: ignore[arg-type]
            for name, stores in (("weigh", weigh), ("fire", fire))
        )
        self.length = self._total + 1 + scratch
        with code.function("drive", _PARAMETERS):
            self._define_driver(code)
        self.drive = Library(code, ["drive"], has_variables=True).function("drive", _SIGNATURE)

    def _define_driver(self, code: Code) -> None:
        budget = code.variable(Value(code, INDEX, False, "%budget"))
        for group in code.range(Value(code, INDEX, False, "%groups")):
            space = Memory(code, "%spaces", REAL, True) + group * self.length
            with code.loop() as go_on_if:
                go_on_if(budget.value > 0)
                go_on_if(space[Register.STATUS].equals(Status.RUNNING))
                self._step(code, space, group)
                budget.value -= 1

    def _step(self, code: Code, space: Memory, group: Value) -> None:
        status, events = Cell(space + Register.STATUS), Cell(space + Register.EVENTS)

        def stop(condition: Value, cause: int) -> Value:
            """Returns which lanes are still running."""
            status.put(condition & status.value.equals(Status.RUNNING), cause)
            return status.value.equals(Status.RUNNING)

        code.call("@weigh", space, space, space)
        rate = space[self._total]
        wait, choice = _uniforms(space + Register.RANDOM)
        is_sound = (space[Register.LEAST] >= 0) & (rate < math.inf)
        is_running = stop(~is_sound, Status.BAD_PROPENSITY)
        then = where(rate > 0, space[Register.TIME] - vector_math.log(1 - wait) / rate, math.inf)
        with code.loop() as record_if:
            record_if(is_due := is_running & (then > space[Register.DUE]))
            for lane in code.lanes(is_due):
                self._record(code, space, group * self.width + lane, lane)
        stop(space[Register.DUE].differs(space[Register.DUE]), Status.DONE)
        is_running = stop(events.value >= Value(code, REAL, False, "%most"), Status.TOO_MANY_EVENTS)
        Cell(space + Register.TIME).put(is_running, then)
        events.value += 1
        space[Register.TARGET] = where(is_running, choice * rate, math.nan)
        code.call("@fire", space, space, space)

    def _record(self, code: Code, space: Memory, run: Value, lane: Value) -> None:
        output = Cell(space + Register.OUTPUT)
        at = output[lane].index()
        row = (run * Value(code, INDEX, False, "%outputs") + at) * self._size
        for index in code.range(self._size):
            Memory(code, "%out", REAL)[row + index] = Cell(space + (index + COUNTS))[lane]
        output[lane] = at + 1
        Cell(space + Register.DUE)[lane] = Memory(code, "%times", REAL)[at + 1]


def _uniforms(words: Memory) -> tuple[Value, Value]:
    """Two numbers in [0, 1) for each lane, by Blackman and Vigna's xoshiro256+."""
    a, b, c, d = (words[index].reinterpret() for index in range(RANDOM_WORDS))
    drawn = []
    for _ in range(2):
        one_to_two = ((a + d) >> 12) | a.code.vector(1.0).reinterpret()
        drawn.append(one_to_two.reinterpret() - 1)
        c, d = c ^ a, d ^ b
        a, b, c, d = a ^ d, b ^ c, c ^ (b << 17), (d << 45) | (d >> 19)
    for index, word in enumerate((a, b, c, d)):
        words[index] = word.reinterpret()
    return drawn[0], drawn[1]
