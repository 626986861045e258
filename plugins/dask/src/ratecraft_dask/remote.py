"""A simulation whose larger batches are cut up and solved by a cluster's workers."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from distributed import KilledWorker

from ratecraft.arrays import Floats, Ints
from ratecraft.errors import RunError
from ratecraft.plan import Plan
from ratecraft.simulator import Simulation, Simulator, Solution, SolveOptions

_FIRST_GUESS = 1e-3  # seconds a set
_LEAST_SHARE = 0.25  # seconds of work, beside which a task's own cost is small
_MOST_BYTES_A_SECOND = 2e7  # of work; larger results would make the network the limit
_PATIENCE = 1  # seconds between checks that any worker is left

_Solved = tuple[float, Sequence[Any]]
"""The seconds taken; the values, the failures and any derivatives."""


@dataclass
class _Job:
    """It travels as its plan, so that each machine compiles for its own CPU."""

    simulator: Simulator
    plan: Plan

    def __reduce__(self) -> tuple[Any, ...]:
        return _Job, (self.simulator, self.plan)

    @cached_property
    def simulation(self) -> Simulation:
        return self.simulator.prepare(self.plan)


def _solve(
    job: _Job, method: str, options: SolveOptions, sets: Floats, *weights: Floats
) -> _Solved:
    solver = getattr(job.simulation, method)
    began = time.perf_counter()
    found = solver(sets, options, *(lambda _, given=one: given for one in weights))
    solution, *derivatives = (found,) if method == "run" else found
    return time.perf_counter() - began, [solution.values, solution.failed, *derivatives]


class RemoteSimulation(Simulation):
    """A set's result does not depend on its batch, so it does not matter where that is solved."""

    def __init__(
        self, simulator: Simulator, plan: Plan, client: Callable[[], Any], least_seconds: float
    ) -> None:
        self._job, self._client, self._least = _Job(simulator, plan), client, least_seconds
        self._local = self._job.simulation
        self._sent: Any = None
        self._costs: dict[tuple[str, float], tuple[float, float]] = {}
        """By method and tolerance: the seconds of work and the bytes of results, for a set."""

    @property
    def has_cheap_gradient(self) -> bool:
        return self._local.has_cheap_gradient

    def run(self, sets: Floats, options: SolveOptions) -> Solution:
        return self._solved("run", options, sets)[0]

    def sensitivities(self, sets: Floats, options: SolveOptions) -> tuple[Solution, Floats]:
        solution, [slopes] = self._solved("sensitivities", options, sets)
        return solution, slopes

    def gradient(
        self, sets: Floats, options: SolveOptions, weigh: Callable[[Floats], Floats]
    ) -> tuple[Solution, Floats]:
        if not self.has_cheap_gradient:
            return super().gradient(sets, options, weigh)
        weights = weigh(self.run(sets, options).values)
        solution, [gradient] = self._solved("gradient", options, sets, weights)
        return solution, gradient

    def _solved(
        self, method: str, options: SolveOptions, sets: Floats, *weights: Floats
    ) -> tuple[Solution, list[Floats]]:
        client, kind = self._client(), (method, options.rtol)
        seconds, size = self._costs.get(kind, (_FIRST_GUESS, 0))
        work, is_bulky = len(sets) * seconds, size > _MOST_BYTES_A_SECOND * seconds
        solved = None
        if client is not None and work > self._least and not (is_bulky and self._least):
            solved = self._remotely(client, method, options, work, sets, *weights)
        spent, arrays = solved or _solve(self._job, method, options, sets, *weights)
        values, failed, *derivatives = arrays
        received = sum(array.nbytes for array in arrays)
        self._costs[kind] = spent / max(len(sets), 1), received / max(len(sets), 1)

        def explain(index: int) -> str:
            return self._local.run(sets[index : index + 1], options).explain(0)

        return Solution(values, failed, explain), derivatives

    def _remotely(
        self, client: Any, method: str, options: SolveOptions, work: float, *arrays: Floats
    ) -> _Solved | None:
        """Dask repeats the work of a worker that dies. None if no worker is left."""
        # Neighbouring sets tend to cost alike, so shares of shuffled ones are more even.
        order = np.random.default_rng(0).permutation(len(arrays[0]))
        try:
            threads = [at for at, count in client.nthreads().items() for _ in range(count)]
            if not threads:
                return None
            if self._sent is None:  # as a task, since scattered data die with their worker
                self._sent = client.submit(_Job, self._job.simulator, self._job.plan, pure=False)
            call = (_solve, self._sent, method, replace(options, workers=1))
            free: SimpleQueue[str] = SimpleQueue()
            for worker in threads:
                free.put(worker)
            futures = []
            for rows in _shares(order, len(threads), work):
                if (worker := _next_free(client, free)) is None:
                    return None
                share = (array[rows] for array in arrays)
                # Left to itself, Dask sends most shares to the worker that made the job.
                place = {"workers": [worker], "allow_other_workers": True}
                futures.append(client.submit(*call, *share, pure=False, **place))
                futures[-1].add_done_callback(lambda _, worker=worker: free.put(worker))
            if not all(_next_free(client, free) for _ in threads):
                return None
            seconds, parts = zip(*client.gather(futures), strict=True)
        except (KilledWorker, CancelledError, OSError) as error:
            raise RunError(f"the Dask cluster failed: {error}. Go on with --resume") from None
        back = order.argsort()
        return sum(seconds), [np.concatenate(pieces)[back] for pieces in zip(*parts, strict=True)]


def _shares(rows: Ints, threads: int, work: float) -> Iterator[Ints]:
    """Rounds of one share a thread. They shrink, so that all threads finish together."""
    least = threads * max(len(rows) * _LEAST_SHARE / work, 1)
    while len(rows):
        count = len(rows) if len(rows) < 3 * least else 2 * len(rows) // 3
        yield from np.array_split(rows[:count], min(threads, count))
        rows = rows[count:]


def _next_free(client: Any, free: SimpleQueue[str]) -> str | None:
    """The next worker with a thread that has finished. None if the cluster has no worker left."""
    while True:
        try:
            return free.get(timeout=_PATIENCE)
        except Empty:
            if not client.nthreads():
                return None
