"""Corrects misread levels by the states before them.

Where an input is misread, any gene that moves with it helps to predict the target, and would be
taken for a second input. Only the past corrects a level, so no target vouches for its own inputs.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ratecraft.arrays import Floats
from ratecraft_finite_field.field import LEVEL, encode
from ratecraft_finite_field.inference.evidence import Inputs
from ratecraft_finite_field.inference.transitions import UNKNOWN, Transitions

_SWEEPS = 8  # each carries what is known at least one step further
_MAX_CELLS = 10**7  # of transitions times patterns
_DOUBT = 0.005  # of a rule's entry


def corrected(
    read: Transitions, known: Transitions, wiring: Sequence[Inputs], noise: float
) -> Transitions:
    """`read` with the likeliest first state in each transition, by the rules that `known` shows."""
    order, rows = read.field, np.flatnonzero(read.continues)
    is_free = read.after[rows - 1].T != UNKNOWN
    rules = {
        gene: _chances(known, inputs, gene)
        for gene, inputs in enumerate(wiring)
        if 0 < order ** len(inputs) * is_free[gene].sum() <= _MAX_CELLS
    }
    is_read = read.before.T[:, None] == np.arange(order)[:, None]  # (genes, levels, transitions)
    likelihood = np.where(is_read, 1 - noise, noise / (order - 1))
    beliefs = likelihood / likelihood.sum(axis=1, keepdims=True)
    for _ in range(_SWEEPS):
        for gene, rule in rules.items():
            at = rows[is_free[gene]]
            patterns = np.ones((1, len(at)))
            for one in wiring[gene]:
                patterns = (beliefs[one][:, None, at - 1] * patterns).reshape(-1, len(at))
            joint = rule @ patterns * likelihood[gene][:, at]
            beliefs[gene][:, at] = joint / joint.sum(axis=0)
    likeliest = np.where(read.before == UNKNOWN, UNKNOWN, beliefs.argmax(axis=1).T)
    return replace(read, before=likeliest.astype(LEVEL))


def _chances(data: Transitions, inputs: Inputs, gene: int) -> Floats:
    """Of each level after each pattern: nearly all for the majority."""
    patterns, counts = data.tally(inputs, gene)
    rule = np.full((data.field, data.field ** len(inputs)), _DOUBT)
    rule[counts.argmax(axis=1), encode(patterns, [data.field] * len(inputs))] += 1
    return np.asarray(rule / rule.sum(axis=0))
