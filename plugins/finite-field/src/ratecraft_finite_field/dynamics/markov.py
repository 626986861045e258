"""A probabilistic network as a Markov chain."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import gmres

from ratecraft.arrays import Floats
from ratecraft.errors import InputError, RunError
from ratecraft_finite_field.circuit import look_up
from ratecraft_finite_field.field import Levels, all_states, strides
from ratecraft_finite_field.network import Network

MAX_STATES = 1 << 16
MAX_TRANSITIONS = 1 << 24

_DENSE = 2048


class Stationary(NamedTuple):
    states: Levels
    probabilities: Floats
    """The share of time in each state in the long run, from a uniformly random start."""
    classes: int
    """The sets of states that are never left. With more than one, the start matters."""


def transition_matrix(network: Network) -> tuple[Levels, Any]:
    """All states, and the sparse matrix of the probabilities from each row to each column."""
    states = all_states(network.radices, MAX_STATES, "the stationary distribution")
    levels = dict(zip(network.genes, states.T, strict=True))
    stride = dict(zip(network.genes, strides(network.radices), strict=True))
    source = reached = np.arange(len(states))
    chance = np.ones(len(states))
    for block in network.schedule:
        moves = np.zeros((len(states), len(network.rules[block[0]])), dtype=np.int64)
        for gene in block:
            for index, one in enumerate(network.rules[gene]):
                change = network.signal(one.formula, levels, look_up) - levels[gene]
                moves[:, index] += change * stride[gene]
        weights = np.zeros(moves.shape)  # predictors that agree on a state are one branch
        for index, one in enumerate(network.rules[block[0]]):
            first = (moves == moves[:, [index]]).argmax(axis=1)
            weights[np.arange(len(states)), first] += one.probability
        seen = reached if network.sequential else source
        if (count := np.count_nonzero(weights, axis=1)[seen].sum()) > MAX_TRANSITIONS:
            raise InputError(
                f"the stationary distribution would need over {count:,} transitions between "
                f"{len(states):,} states. The limit is {MAX_TRANSITIONS:,}"
            )
        branch, choice = np.nonzero((weights > 0)[seen])
        source, chance = source[branch], chance[branch] * weights[seen[branch], choice]
        reached = reached[branch] + moves[seen[branch], choice]
    return states, sparse.csr_array((chance, (source, reached)), shape=(len(states),) * 2)


def stationary(network: Network) -> Stationary:
    states, matrix = transition_matrix(network)
    _, component = connected_components(matrix, connection="strong")
    rows, columns = matrix.nonzero()
    is_transient = np.isin(component, component[rows[component[rows] != component[columns]]])
    recurrent = np.flatnonzero(~is_transient)
    _, firsts, member = np.unique(component[recurrent], return_index=True, return_inverse=True)
    mass: Any = np.ones(1)
    if len(firsts) > 1:
        start = np.full(len(states), 1 / len(states))
        arrived = start + _visits(matrix, is_transient, start) @ matrix
        mass = np.bincount(member, arrived[recurrent])
    # A state's share is in proportion to its visits between two visits to its class's first state.
    anchors = np.zeros(len(states))
    anchors[recurrent[firsts]] = 1
    visits = anchors + _visits(matrix, ~is_transient & (anchors == 0), anchors @ matrix)
    shares = mass / np.bincount(member, visits[recurrent])
    visits[recurrent] *= shares[member]
    return Stationary(states, visits, len(firsts))


def _visits(matrix: Any, is_inside: Levels, entry: Floats) -> Floats:
    """The expected visits to each of some states before they are left."""
    inside, visits = np.flatnonzero(is_inside), np.zeros(len(entry))
    system = (sparse.eye_array(len(inside)) - matrix[inside][:, inside]).T
    if len(inside) <= _DENSE:
        visits[inside] = np.linalg.solve(system.toarray(), entry[inside])
    else:
        found, _ = gmres(system, entry[inside], rtol=1e-12, restart=100, maxiter=10)
        if np.abs(system @ found - entry[inside]).sum() > 1e-10 * np.abs(found).sum():
            raise RunError(
                f"the stationary distribution on {len(inside):,} states did not converge"
            )
        visits[inside] = found
    return visits.clip(min=0)
