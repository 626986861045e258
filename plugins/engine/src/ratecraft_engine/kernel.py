"""A system as machine code: its routines, and the layout of the workspace that they use."""

import itertools
import queue
from collections.abc import Iterable

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.expression import TIME, ZERO, Expr, apply, postorder, select, total
from ratecraft.expression.calculus import STEPWISE
from ratecraft_engine.codegen.code import Code
from ratecraft_engine.codegen.jit import Library, lane_count
from ratecraft_engine.driver import history
from ratecraft_engine.driver.step import DENSE_TERMS, STAGES
from ratecraft_engine.layout import (
    BLOCKS,
    EVENT_FIELDS,
    QUEUE_CAPACITY,
    REGISTERS,
    ROUTINES,
    Features,
)
from ratecraft_engine.routines import Place, define_routine
from ratecraft_engine.sparse_lu import SparseLU
from ratecraft_engine.system.jumps import firing
from ratecraft_engine.system.semantics import Request
from ratecraft_engine.system.slots import Variation, partials, register, slot
from ratecraft_engine.system.system import Stores, System

# A rate that is this small beside its terms is zero as far as rounding can tell.
_ROUNDING = 64 * 2.0**-52
# Newton's matrix is shifted by this share of its size, which conservation laws make singular.
_NEWTON_SHIFT = 1e-13
# Larger systems are bound by the cache: narrow vectors do a batch as fast, and one set faster.
_MOST_STATES_IN_WIDE_LANES = 30


class Kernel:
    def __init__(self, request: Request, system: System, setup_size: int) -> None:
        self.system = system
        self.size = size = len(system.names)
        states, count = system.states, len(system.rates)
        self.slopes = partials(system.rates, [*states[:size], TIME])
        self._index = {state: index for index, state in enumerate(states)}
        self.entries = {(row, row): ZERO for row in range(size)} | self._entries(range(size))
        self.couplings = self._entries(range(size, count))
        self.lu = SparseLU(size, self.entries, is_shifted=not any(system.is_algebraic))
        stored_at = [(*entry, self.lu.slot[entry]) for entry in self.entries]
        self.structure = np.array(stored_at, dtype=np.int64).reshape(-1, 3).T
        """The rows, columns and slots of the Jacobian's entries."""
        self.pivots = np.array([self.lu.slot[row, row] for row in range(size)], dtype=np.int32)
        self._workspaces: queue.SimpleQueue[Floats] = queue.SimpleQueue()

        distances = system.switches.distances()
        carried = max((len(jump.carried) for jump in system.jumps), default=0)
        self.features = Features(
            width=lane_count() if count <= _MOST_STATES_IN_WIDE_LANES else 4,
            switches=len(system.update) > 1 or bool(system.jumps) or system.has_history,
            roots=bool(distances),
            events=bool(system.jumps),
            algebraic=any(system.is_algebraic),
            history=system.has_history,
            steady=request.has_steady_state,
            tangents=bool(system.locate),
        )
        smooth = {
            "rates": _block(
                "out", (rate + slot("out", at) for at, rate in enumerate(system.rates))
            ),
            "jacobian": self._jacobian(),
            "couple": self._couple(),
            "distances": _block("out", distances),
            "limit": {register("step_limit"): system.step_limit},
            "observe": _block("observed", system.observed),
        }
        discrete = {
            "guess": system.guess,
            "start": system.start,
            "change": system.change,
            "locate": system.locate,
            "update": system.update,
            "triggers": self._triggers(carried),
            "fire": firing(system.jumps),
            "newton": self._newton() if request.has_steady_state else {},
        }
        nodes = postorder(formula for stores in smooth.values() for formula in stores.values())
        hoisted = _constant_parts(nodes, smooth.values())
        self.sizes = {
            "states": size,
            "copies": count // size if size else 1,
            "parameters": len(request.parameters),
            "setup_size": setup_size,
            "row_size": 2 * len(request.changes),
            "constant_count": len(request.constants),
            "lu_size": len(self.lu.rows),
            "root_count": len(distances),
            "event_count": len(system.jumps),
            "carried_size": carried,
            "history_length": history.capacity(size) if system.has_history else 0,
        }
        lengths = {
            "given": len(request.parameters),
            "setup": setup_size,
            "row": self.sizes["row_size"],
            "constants": len(request.constants),
            "stored": system.stored_count,
            "hoisted": len(hoisted),
            "observed": len(system.observed),
            "events": len(system.jumps) * (len(EVENT_FIELDS) + carried),
            "armed": len(system.jumps),
            "carried": carried,
            "lu": len(self.lu.rows),
            "coupling": len(self.couplings),
            "stages": STAGES * count,
            "dense": DENSE_TERMS * count,
            **dict.fromkeys(
                ("drift", "mass", "y", "scale", "unit", "faded", "next", "trial"), count
            ),
            **dict.fromkeys(("near", "far", "probed"), len(distances)),
            "scratch": 0,
            "queue": QUEUE_CAPACITY * (2 + carried) if system.jumps else 0,
            "history": self.sizes["history_length"] * history.stride(size),
        }
        self._lay_out(lengths)
        code = Code(self.features.width)
        lengths["scratch"] = self._define(code, smooth, discrete, hoisted, nodes)
        self._lay_out(lengths)
        self.lu.define(code, self.offsets["lu"])
        self._library = Library(code, ROUTINES)
        self.addresses = {name: self._library.address(name) for name in ROUTINES}

    def take_workspace(self) -> Floats:
        try:
            return self._workspaces.get_nowait()
        except queue.Empty:
            return self._new_workspace()

    def return_workspace(self, workspace: Floats) -> None:
        self._workspaces.put(workspace)

    def _new_workspace(self) -> Floats:
        """Aligned for vectors. The system gives it pages only as they are used."""
        width = self.features.width
        memory = np.zeros((self._length + 1) * width)
        workspace = memory[-memory.ctypes.data % (8 * width) // 8 :][: self._length * width]
        mass = workspace.reshape(-1, width)[self.offsets["mass"] :][: len(self.system.rates)]
        mass.T[:] = np.logical_not(self.system.is_algebraic)
        return workspace

    def _lay_out(self, lengths: dict[str, int]) -> None:
        *offsets, self._length = itertools.accumulate(
            (lengths[block] for block in BLOCKS), initial=len(REGISTERS)
        )
        self.offsets = dict(zip(BLOCKS, offsets, strict=True))

    def _place(self, node: Expr) -> Place:
        block, index = (register("time") if node is TIME else node).name.split()
        if block in ("state", "out"):
            return Place(block, int(index))
        offset = REGISTERS[index] if block == "register" else self.offsets[block] + int(index)
        return Place("workspace", offset)

    def _define(
        self,
        code: Code,
        smooth: dict[str, Stores],
        discrete: dict[str, Stores],
        hoisted: Stores,
        smooth_nodes: list[Expr],
    ) -> int:
        """Defines the routines, and returns the size of the scratch block that they share."""
        prepare = {target: node for node, target in hoisted.items()}
        prepared = {node: self._place(target) for node, target in hoisted.items()}
        # What decides a comparison must come out the same in every routine. The rates hold none
        # that varies: those are modes.
        under_steps = set(postorder(node for node in smooth_nodes if node.op in STEPWISE))
        deciding = dict.fromkeys(("prepare", "distances", "observe"), under_steps)
        scratch = 0
        for name, stores in (smooth | discrete | {"prepare": prepare}).items():
            places = prepared if name in smooth else {}
            nodes = postorder(stores.values(), places)
            places = places | {n: self._place(n) for n in nodes if n.op in ("slot", "time")}
            exact = set(nodes) if name in discrete else deciding.get(name, ())
            targets = {self._place(target): formula for target, formula in stores.items()}
            needed = define_routine(
                code, name, targets, places, self.offsets["scratch"], exact, name in discrete
            )
            scratch = max(scratch, needed)
        return scratch

    def _entries(self, rows: Iterable[int]) -> dict[tuple[int, int], Expr]:
        return {
            (row, self._index[by]): slope
            for row in rows
            for by, slope in self.slopes[row].items()
            if by is not TIME
        }

    def _jacobian(self) -> Stores:
        """The matrix `shift·M − J`, the slopes in time, and how tangents follow the states."""
        shift = [ZERO if fixed else register("shift") for fixed in self.system.is_algebraic]
        return (
            {
                slot("lu", self.lu.slot[row, column]): (shift[row] if row == column else 0) - slope
                for (row, column), slope in sorted(self.entries.items())
            }
            | {slot("drift", row): by[TIME] for row, by in enumerate(self.slopes) if TIME in by}
            | _block("coupling", self.couplings.values())
        )

    def _couple(self) -> Stores:
        terms: dict[int, list[Expr]] = {}
        for index, (row, column) in enumerate(self.couplings):
            terms.setdefault(row, [slot("out", row)]).append(
                slot("coupling", index) * slot("out", column)
            )
        return {slot("out", row): total(parts) for row, parts in terms.items()}

    def _triggers(self, carried: int) -> Stores:
        return {
            slot("events", index * (len(EVENT_FIELDS) + carried) + at): formula
            for index, jump in enumerate(self.system.jumps)
            for at, formula in enumerate([*(getattr(jump, f) for f in EVENT_FIELDS), *jump.carried])
        }

    def _newton(self) -> Stores:
        """From the rates in `out` and an unshifted `lu`, the system for a step to the root."""
        states = self.system.states
        terms: list[list[Expr]] = [[] for _ in states]
        for first in range(0, len(states), self.size or 1):
            for row, column in self.entries:
                entry = slot("lu", self.lu.slot[row, column])
                terms[first + row].append(entry * states[first + column])
        for index, (row, column) in enumerate(self.couplings):
            terms[row].append(slot("coupling", index) * states[column])
        stores = {}
        for row, parts in enumerate(terms):
            rate, noise = slot("out", row), _ROUNDING * total(apply("abs", part) for part in parts)
            stores[rate] = select(apply("abs", rate) <= noise, 0, rate)
        sizes: list[list[Expr]] = [[] for _ in range(self.size)]
        for row, column in self.entries:
            sizes[row].append(apply("abs", slot("lu", self.lu.slot[row, column])))
        own = [apply("max", 1e-100, *row) for row in sizes]
        shared = apply("max", 0, *own)
        for row, size in enumerate(own):
            pivot = slot("lu", self.lu.slot[row, row])
            stores[pivot] = pivot + _NEWTON_SHIFT * select(
                register("is_shift_shared"), shared, size
            )
        return stores


def _block(name: str, formulas: Iterable[Expr]) -> Stores:
    return {slot(name, index): formula for index, formula in enumerate(formulas)}


def _constant_parts(nodes: list[Expr], routines: Iterable[Stores]) -> Stores:
    """A slot for each largest part of the formulas that only discrete changes alter."""
    varies = Variation()
    used = [arg for node in nodes if varies[node] for arg in node.args]
    used += [formula for stores in routines for formula in stores.values()]
    parts = dict.fromkeys(node for node in used if node.args and not varies[node])
    return {node: slot("hoisted", index) for index, node in enumerate(parts)}
