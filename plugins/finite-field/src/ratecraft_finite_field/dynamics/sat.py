"""Questions about a network's states, put to a SAT solver."""

from collections.abc import Mapping
from itertools import combinations, product
from typing import Any, Self

import numpy as np
from pysat.solvers import Solver

from ratecraft.errors import InputError
from ratecraft_finite_field.circuit import look_up
from ratecraft_finite_field.field import LEVEL, Levels
from ratecraft_finite_field.network import Network

Signal = list[int]
"""A literal for each level, of which exactly one is true."""

_EFFORT = 10**9


class _Clauses:
    def __init__(self, network: Network) -> None:
        self.network, self.solver, self.variables = network, Solver(name="cadical153"), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.solver.delete()

    def state(self) -> dict[str, Signal]:
        return dict(zip(self.network.genes, map(self._signal, self.network.radices), strict=True))

    def require_step(self, old: dict[str, Signal], new: dict[str, Signal]) -> None:
        """Under every predictor."""
        seen = dict(old)
        for block in self.network.schedule:
            for gene in block:
                for one in self.network.rules[gene]:
                    result = self.network.signal(one.formula, seen, self._gate)
                    for level, literal in enumerate(result):
                        self.solver.add_clause([-literal, *new[gene][level : level + 1]])
            if self.network.sequential:
                seen |= {gene: new[gene] for gene in block}

    def exclude(self, state: dict[str, Signal], levels: Levels) -> None:
        pairs = zip(state.values(), levels.tolist(), strict=True)
        self.solver.add_clause([-signal[level] for signal, level in pairs])

    def solve(self) -> Any:
        """None if the solver gave up. A conflict takes longer among more variables."""
        self.solver.conf_budget(_EFFORT // (self.variables + 1000))
        return self.solver.solve_limited()

    def levels(self, state: dict[str, Signal]) -> Levels:
        model = self.solver.get_model()
        truths = ([model[abs(one) - 1] == one for one in signal] for signal in state.values())
        return np.array([truth.index(True) for truth in truths], LEVEL)

    def _signal(self, count: int) -> Signal:
        first = self.variables + 1
        self.variables += 1 if count == 2 else count
        signal = [-first, first] if count == 2 else list(range(first, first + count))
        self.solver.add_clause(signal)
        if count > 2:
            for pair in combinations(signal, 2):
                self.solver.add_clause([-one for one in pair])
        return signal

    def _gate(self, table: Levels, *inputs: Signal) -> Signal:
        values = np.ravel(table[tuple(slice(len(signal)) for signal in inputs)]).tolist()
        output = self._signal(max(*values, 1) + 1)
        for pattern, value in zip(product(*inputs), values, strict=True):
            self.solver.add_clause([output[value], *(-one for one in pattern)])
        return output


def fixed_points(
    network: Network, most: int = 1000, given: Mapping[str, int] | None = None
) -> Levels:
    """Up to `most` states that no rule changes, among those with the given levels."""
    network.require_levels(given or {})
    found: list[Levels] = []
    with _Clauses(network) as clauses:
        state = clauses.state()
        clauses.require_step(state, state)
        for gene, level in (given or {}).items():
            clauses.solver.add_clause([state[gene][level]])
        while len(found) < most and (answer := clauses.solve()) is not False:
            if answer is None:
                raise InputError(
                    f"the solver gave up on the fixed points of these {len(state):,} genes, "
                    f"which take {clauses.variables:,} variables"
                )
            found.append(clauses.levels(state))
            clauses.exclude(state, found[-1])
    states = np.array(found, LEVEL).reshape(-1, len(network.genes))
    return states[np.lexsort(states.T)]


def violated(network: Network, state: Mapping[str, int]) -> list[str]:
    """The genes that a rule would change in a whole state."""
    network.require_levels(state)
    levels = {gene: np.asarray(state[gene]) for gene in network.genes}
    return [
        gene
        for gene, predictors in network.rules.items()
        if any(network.signal(one.formula, levels, look_up) != state[gene] for one in predictors)
    ]


class Paths(_Clauses):
    """The paths of one length. They grow backwards, so what is said of their end stays true."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.first = self.last = self.state()
        self.length = 0

    def lengthen(self, steps: int) -> None:
        for _ in range(steps):
            earlier = self.state()
            self.require_step(earlier, self.first)
            self.first, self.length = earlier, self.length + 1

    def exclude_ends(self, states: Levels) -> None:
        for levels in states:
            self.exclude(self.last, levels)

    def end(self) -> tuple[Levels | None, bool]:
        """The end of some path if one was found, and whether there is surely none."""
        answer = self.solve()
        return self.levels(self.last) if answer else None, answer is False
