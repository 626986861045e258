"""Passes over all sets of inputs of one size, for many targets at once, by matrix products.

Each yields the sets that share all but their last input, with a cost for each set and target.
"""

import math
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ratecraft.arrays import Ints
from ratecraft_finite_field.field import Levels, strides
from ratecraft_finite_field.inference.transitions import UNKNOWN, Transitions

Singles = NDArray[np.float32]

_DISAGREEMENT = 0.2  # among the pairs that agree on a gene's true inputs, allowing for noise
_CALL = 1e6  # the cost of a call of NumPy, in operations


class Scanned(NamedTuple):
    prefix: list[int]
    lasts: Ints
    costs: Singles
    """As (lasts, targets)."""


def errors(data: Transitions, size: int, targets: Ints) -> Iterator[Scanned]:
    """The transitions outside the majority of their pattern."""
    order, genes = data.field, data.candidates
    before, after = _columns(data, targets)
    is_known, is_raised = before != UNKNOWN, (after > 0).astype(np.float32)
    raised, has_gaps = is_raised.sum(axis=0), not is_known.all()
    # In a pattern, a level of the target outnumbers level 0 by the sum of its leads.
    leads = np.stack([(after == level) * np.float32(1) - (after == 0) for level in range(1, order)])
    if order == 2 and size > 1 and not has_gaps:
        for prefix, gains in _binary_gains(before, leads[0], size):
            yield Scanned(genes[prefix].tolist(), genes[prefix[-1] + 1 :], raised - gains)
        return
    inputs = (before[..., None] == np.arange(order)).reshape(len(data), -1).astype(np.float32)
    by_gene, weights = np.ascontiguousarray(before.T), strides([order] * (size - 1))
    for prefix, first in _prefixes(len(genes), size):
        patterns = weights @ by_gene[prefix]
        rows = patterns.argsort()
        if has_gaps:
            rows = rows[is_known[:, prefix].all(axis=1)[rows]]
            raised = is_known[rows, first:].T @ is_raised[rows]
        patterns = patterns[rows]
        cells = [0, *((patterns[1:] != patterns[:-1]).nonzero()[0] + 1).tolist(), len(rows)]
        gains = _gains(inputs[rows, first * order :], leads[:, rows], cells)
        gains = gains.reshape(-1, order, len(targets)).sum(axis=1)
        yield Scanned(genes[prefix].tolist(), genes[first:], raised - gains)


def _gains(inputs: Singles, leads: Singles, cells: list[int]) -> Singles:
    """The errors that the majorities save against level 0, at each level of each last input."""
    gains = np.zeros((inputs.shape[1], leads.shape[2]), np.float32)
    for start, end in pairwise(cells):
        gains += (inputs[start:end].T @ leads[:, start:end]).max(axis=0, initial=0)
    return gains


def _binary_gains(before: Levels, leads: Singles, size: int) -> Iterator[tuple[list[int], Singles]]:
    """By prefix, in a quarter of the work, which two identities each halve.

    The leads a and b at the last input's levels gain (a + b + max(|a + b|, |a − b|)) / 2. And what
    the commoner level of the input before it holds of a pattern is what the rarer one leaves.
    """
    count, halves = before.shape[1], leads / 2
    signs = np.column_stack([2 * before - 1, np.ones(len(before))]).astype(np.float32)  # for a + b
    total = halves.sum(axis=0)
    for outer, first in _prefixes(count - 1, size - 1):
        patterns = before[:, outer] @ strides([2] * len(outer))
        cells = [np.flatnonzero(patterns == one) for one in np.unique(patterns)]
        is_rare = [before[rows].T != before[rows].mean(axis=0).round()[:, None] for rows in cells]
        wholes = np.stack([signs[rows].T @ halves[rows] for rows in cells])
        for middle in range(first, count - 1):
            sums = np.empty((2 * len(cells), count - middle, leads.shape[1]), np.float32)
            for part, cell, rare in zip(sums, cells, is_rare, strict=False):
                rows = cell[rare[middle]]
                np.matmul(signs[rows, middle + 1 :].T, halves.take(rows, axis=0), out=part)
            np.subtract(wholes[:, middle + 1 :], sums[: len(cells)], out=sums[len(cells) :])
            np.maximum(np.abs(sums, out=sums), sums[:, -1:].copy(), out=sums)
            yield [*outer, middle], sums.sum(axis=0)[:-1] + total


def errors_work(data: Transitions, size: int, targets: int) -> float:
    order, genes = data.field, len(data.candidates)
    cells = min(order ** (size - 1), len(data))
    each = (order * (order - 1) - (order == 2)) * (2 * len(data) + 40 * cells)
    return math.comb(genes, size) * targets * each + math.comb(genes, size - 1) * cells * _CALL


def collisions(
    data: Transitions, size: int, targets: Ints, rng: np.random.Generator
) -> Iterator[Scanned]:
    """The evidence against a set, from sampled pairs of transitions that agree on it.

    Such pairs agree on the target if the set holds its inputs, whatever the rule, and else by
    chance. The work does not grow with the transitions or the patterns.
    """
    genes, wanted = data.candidates, _pairs(data.field)
    count = min(wanted * data.field ** (size - 1) * 2, 2 * 10**7 // len(data.genes))
    total = math.comb(len(data), 2)
    drawn = rng.choice(total, min(total, count), replace=False)
    one = ((1 + np.sqrt(1 + 8 * drawn)) // 2).astype(int)
    other = drawn - one * (one - 1) // 2
    before, after = _columns(data, targets)
    agrees = (before[one] == before[other]) & (before[one] != UNKNOWN)
    is_known, is_same = np.minimum(after[one], after[other]) != UNKNOWN, after[one] == after[other]
    chance = ((is_known & ~is_same).sum(axis=0) + 1) / (is_known.sum(axis=0) + 2)
    odds = np.where(is_same, (1 - chance) / (1 - _DISAGREEMENT * chance), 1 / _DISAGREEMENT)
    against = (np.log(odds) * is_known).astype(np.float32)
    by_gene, weights = np.ascontiguousarray(agrees.T), agrees.astype(np.float32)
    for prefix, first in _prefixes(len(genes), size):
        pairs = np.flatnonzero(by_gene[prefix].all(axis=0))[:wanted]
        yield Scanned(
            genes[prefix].tolist(), genes[first:], weights[pairs, first:].T @ against[pairs]
        )


def collisions_work(data: Transitions, size: int, targets: int) -> float:
    genes, each = len(data.candidates), 2 * _pairs(data.field) + 40
    return math.comb(genes, size) * targets * each + math.comb(genes, size - 1) * 2 * _CALL


def _pairs(order: int) -> int:
    """For each prefix: enough to lift the true set out of millions, at 5 % noise."""
    return max(768 // (order - 1), 96 * order)


def _columns(data: Transitions, targets: Ints) -> tuple[Levels, Levels]:
    """Unlike an index, `take` keeps the rows contiguous, and the passes gather rows."""
    return data.before.take(data.candidates, axis=1), data.after.take(targets, axis=1)


def _prefixes(count: int, size: int) -> Iterator[tuple[list[int], int]]:
    for prefix in combinations(range(count - 1), size - 1):
        yield list(prefix), max(prefix, default=-1) + 1
