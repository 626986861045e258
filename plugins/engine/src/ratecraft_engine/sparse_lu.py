"""Sparse LU with a pivot order fixed at compile time, so that all lanes can share it.

The pivots are on the diagonal of `1/(γh) − J`. One that is too small spoils the step's error
estimate, and the smaller step that follows restores it.
"""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from ratecraft_engine.codegen.code import Code
from ratecraft_engine.codegen.values import Memory, Operand, Value, where
from ratecraft_engine.routines import CHUNK, Routine, define_in_parts

# Beyond these many operations, loops over index tables replace unrolled code.
UNROLL_FACTOR, UNROLL_SOLVE = 2500, 6000
_FOR_A_ZERO_PIVOT = 1e-8


class SparseLU:
    """The factors are stored by column, in pivot order, with each pivot as its reciprocal."""

    def __init__(self, size: int, entries: Collection[tuple[int, int]], is_shifted: bool) -> None:
        """Without a shift on every pivot, as with algebraic rules, one can be exactly zero."""
        self._is_shifted = is_shifted
        self.order, columns = _eliminate(size, entries)
        rank = {index: position for position, index in enumerate(self.order)}
        self.rows: list[int] = []
        self.starts = [0]
        self.slot: dict[tuple[int, int], int] = {}
        for column in self.order:
            for row in sorted(columns[column], key=rank.__getitem__):
                self.slot[row, column] = len(self.rows)
                self.rows.append(row)
            self.starts.append(len(self.rows))
        self.pivots = [self.slot[index, index] for index in self.order]
        self.fill = [slot for entry, slot in self.slot.items() if entry not in entries]
        self.ranks = [rank[row] for row in self.rows]

        # For each entry above a pivot, the slots that it updates, from `targets[first + below]`.
        self.targets: list[int] = []
        self.first = [0] * len(self.rows)
        for position, column in enumerate(self.order):
            for above in range(self.starts[position], self.pivots[position]):
                begin, end = self.pivots[self.ranks[above]] + 1, self.starts[self.ranks[above] + 1]
                self.first[above] = len(self.targets) - begin + len(self.rows)
                self.targets += [self.slot[row, column] for row in self.rows[begin:end]]

    def define(self, code: Code, offset: int, transposed_too: bool) -> None:
        """Adds `factor`, `solve` and perhaps `solve_back`, for factors at this offset."""
        self._define(code, "factor", self._factor, offset, len(self.targets) <= UNROLL_FACTOR)
        self._define(code, "solve", self._solve, offset, len(self.rows) <= UNROLL_SOLVE)
        if transposed_too:
            self._define(
                code, "solve_back", self._solve_back, offset, len(self.rows) <= UNROLL_SOLVE
            )

    def _factor(self, lu: Any, _: Any, each: Any, table: Any) -> Iterator[None]:
        starts, pivots, ranks = table(self.starts), table(self.pivots), table(self.ranks)
        first, targets, fill = table(self.first), table(self.targets), table(self.fill)
        for index in each(0, len(self.fill)):
            lu[fill[index]] = 0.0
        for column in each(0, len(self.order)):
            pivot = pivots[column]
            for above in each(starts[column], pivot):
                upper, earlier, base = lu[above], ranks[above], first[above] - len(self.rows)
                for below in each(pivots[earlier] + 1, starts[earlier + 1]):
                    lu[targets[base + below]] -= lu[below] * upper
            if not self._is_shifted:
                lu[pivot] = where(lu[pivot].equals(0), _FOR_A_ZERO_PIVOT, lu[pivot])
            lu[pivot] = reciprocal = 1 / lu[pivot]
            for below in each(pivot + 1, starts[column + 1]):
                lu[below] *= reciprocal
            yield

    def _solve(self, lu: Any, x: Any, each: Any, table: Any) -> Iterator[None]:
        starts, pivots, rows = table(self.starts), table(self.pivots), table(self.rows)
        for column in each(0, len(self.order)):
            known = x[rows[pivots[column]]]
            for below in each(pivots[column] + 1, starts[column + 1]):
                x[rows[below]] -= lu[below] * known
            yield
        for done in each(0, len(self.order)):
            column = len(self.order) - 1 - done
            pivot = pivots[column]
            x[rows[pivot]] = known = x[rows[pivot]] * lu[pivot]
            for above in each(starts[column], pivot):
                x[rows[above]] -= lu[above] * known
            yield

    def _solve_back(self, lu: Any, x: Any, each: Any, table: Any) -> Iterator[None]:
        starts, pivots, rows = table(self.starts), table(self.pivots), table(self.rows)
        for column in each(0, len(self.order)):
            pivot = pivots[column]
            for above in each(starts[column], pivot):
                x[rows[pivot]] -= lu[above] * x[rows[above]]
            x[rows[pivot]] *= lu[pivot]
            yield
        for done in each(0, len(self.order)):
            column = len(self.order) - 1 - done
            for below in each(pivots[column] + 1, starts[column + 1]):
                x[rows[pivots[column]]] -= lu[below] * x[rows[below]]
            yield

    def _define(
        self, code: Code, name: str, body: Callable[..., Iterator[None]], offset: int, unroll: bool
    ) -> None:
        """The same body gives loops when run on generated values, and none on Python's."""
        routine = Routine(code)
        lu, x = _Registers(routine.workspace, offset), _Registers(routine.out, 0)

        def unrolled() -> Iterator[None]:
            for _ in body(lu, x, range, list):
                if len(code.lines) > 2 * CHUNK:
                    lu.flush()
                    x.flush()
                    yield
            lu.flush()
            x.flush()

        def looped() -> Iterator[None]:
            list(body(routine.workspace + offset, routine.out, code.range, code.table))
            yield

        define_in_parts(code, name, unrolled() if unroll else looped())


class _Registers:
    """Stands before memory in unrolled code, so that each element is loaded and stored once."""

    def __init__(self, memory: Memory, offset: int) -> None:
        self.memory, self.offset = memory, offset
        self.held: dict[int, Value] = {}
        self.changed: dict[int, Value] = {}

    def __getitem__(self, index: int) -> Value:
        if index not in self.held:
            self.held[index] = self.memory[self.offset + index]
        return self.held[index]

    def __setitem__(self, index: int, value: Operand) -> None:
        held = value if isinstance(value, Value) else self.memory.code.vector(value)
        self.held[index] = self.changed[index] = held

    def flush(self) -> None:
        for index, value in self.changed.items():
            self.memory[self.offset + index] = value
        self.held, self.changed = {}, {}


def _eliminate(size: int, entries: Iterable[tuple[int, int]]) -> tuple[list[int], list[set[int]]]:
    """Markowitz's pivot order, which keeps fill low, and each column's rows after that fill."""
    rows: list[set[int]] = [set() for _ in range(size)]
    columns: list[set[int]] = [set() for _ in range(size)]
    for row, column in entries:
        if row != column:
            rows[row].add(column)
            columns[column].add(row)

    def cost(index: int) -> tuple[int, int]:
        return len(rows[index]) * len(columns[index]), index

    filled = [{index} for index in range(size)]
    order: dict[int, None] = {}
    queue = sorted(map(cost, range(size)))
    while queue:
        candidate = heapq.heappop(queue)
        pivot = candidate[1]
        if pivot in order or candidate != cost(pivot):
            continue
        order[pivot] = None
        filled[pivot] |= columns[pivot]
        for row in columns[pivot]:
            rows[row] |= rows[pivot]
            rows[row] -= {row, pivot}
        for column in rows[pivot]:
            filled[column].add(pivot)
            columns[column] |= columns[pivot]
            columns[column] -= {column, pivot}
        for neighbour in rows[pivot] | columns[pivot]:
            heapq.heappush(queue, cost(neighbour))
    return list(order), filled
