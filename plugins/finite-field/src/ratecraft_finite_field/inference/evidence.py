"""How well sets of inputs explain a gene, and which of them the data leave open.

A rule is a table with equally likely entries, which each transition misses with a probability that
is the gene's noise. Each further input is five times less likely, and 25 times beyond the third.
The sets of one size are alike.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft_finite_field.field import Levels
from ratecraft_finite_field.inference.transitions import UNKNOWN, Transitions

Inputs = tuple[int, ...]

USUAL_INPUTS = 3
OPEN_ODDS = 20
"""A wiring is open unless the best is so many times as probable."""

_NOISE = np.linspace(1e-9, 1, 17) ** 2  # as a share of the errors of guessing
_CLEAN_ODDS, _INPUT_ODDS = 1000, 5
_SLIPS = 2  # outvoted values, up to which data can still be clean
_MAX_CELLS = 10**6


class Candidate(NamedTuple):
    inputs: Inputs
    errors: int
    impurity: float
    """Gini's, which also sees an input that shifts the odds and no majority."""
    evidence: Floats
    """The log of the prior times the likelihood, at each level of noise."""


class Wiring(NamedTuple):
    inputs: Inputs
    errors: int
    probability: float


def assess(data: Transitions, target: int, sets: Sequence[Inputs]) -> list[Candidate]:
    """Sets of one size."""
    if not sets:
        return []
    order, size = data.field, len(sets[0])
    is_measured = data.after[:, target] != UNKNOWN
    seen = data.before[:, np.array(sets, dtype=int)][is_measured]
    row, owner = np.nonzero((seen != UNKNOWN).all(axis=2))
    keys = (seen @ order ** np.arange(size))[row, owner] * len(sets) + owner
    if order**size <= 4 * len(data):
        cells, cell = np.arange(order**size * len(sets)), keys
    else:
        cells, cell = np.unique(keys, return_inverse=True)
    outcome = data.after[is_measured, target][row]
    counts = np.bincount(outcome * np.int64(len(cells)) + cell, minlength=order * len(cells))
    counts = counts.reshape(order, -1)
    total, most = counts.sum(axis=0), counts.max(axis=0)
    of_set = (cells % len(sets) == np.arange(len(sets))[:, None]).astype(float)
    errors, covered = of_set @ (total - most), of_set @ total
    impurity = of_set @ (total - (counts**2).sum(axis=0) / total.clip(min=1))
    miss = _NOISE / order  # the probability of each wrong level
    hit = 1 - (order - 1) * miss
    ratios = (miss / hit) ** np.arange(most.max(initial=0) + 1)[:, None]
    evidence = (
        np.outer(covered - errors, np.log(hit))
        + np.outer(errors, np.log(miss))
        + of_set @ np.log(ratios[most - counts].mean(axis=0))
        - math.log(math.comb(len(data.candidates), size))
        - max(size - USUAL_INPUTS, 0) * math.log(_INPUT_ODDS)  # so many fit any one misreading
    )
    if len(row) < is_measured.sum() * len(sets):
        owner, shares = _forecasts(seen, data.after[is_measured, target], order)
        np.add.at(evidence, owner, np.log(miss + np.outer(shares, hit - miss)))
    return list(map(Candidate, sets, map(int, errors), impurity.tolist(), evidence))


def _forecasts(seen: Levels, outcome: Levels, order: int) -> tuple[Ints, Floats]:
    """For each set and transition that lacks an input, the chance that the rule gives its outcome.

    The transitions that agree on its other inputs stand in for it. Were it left to a guess, a part
    of a gene's inputs, being measured more often, would outweigh the whole.
    """
    is_whole, (_, sets, size) = (seen != UNKNOWN).all(axis=2), seen.shape
    row, owner = np.nonzero(~is_whole)
    shape = (order, sets, *[order + 1] * size)  # the last level, which `UNKNOWN` indexes, is any
    if math.prod(shape) > _MAX_CELLS:
        return owner, np.full(len(owner), 1 / order)
    counts, whole = np.zeros(shape), np.nonzero(is_whole)
    np.add.at(counts, (outcome[whole[0]], whole[1], *seen[whole].T), 1)
    is_top = counts == counts.max(axis=0)
    votes = is_top * (counts.sum(axis=0) / is_top.sum(axis=0))
    for axis in range(2, votes.ndim):
        np.moveaxis(votes, axis, 0)[UNKNOWN] = votes.sum(axis=axis)
    votes = votes[:, owner, *seen[row, owner].T] + 1 / order
    return owner, votes[outcome[row], np.arange(len(row))] / votes.sum(axis=0)


def weigh(data: Transitions, found: Sequence[Sequence[Candidate]]) -> list[list[Wiring]]:
    """Each gene's wirings, from the most probable. The genes inform each other's noise."""
    evidence = [np.array([one.evidence for one in candidates]) for candidates in found]
    by_noise = np.array([np.logaddexp.reduce(one) for one in evidence])
    slips = data.outvoted * (data.outvoted.sum() <= _SLIPS)
    clean = by_noise[:, 0].sum() - slips.sum() * math.log(_NOISE[0] / data.field)
    own = (np.logaddexp.reduce(by_noise, axis=1) - math.log(len(_NOISE))).sum()
    shared = np.logaddexp.reduce(by_noise.sum(axis=0)) - math.log(len(_NOISE))
    is_clean = clean + math.log(_CLEAN_ODDS) >= max(own, shared) and all(
        any(one.errors == least for one in candidates)
        for candidates, least in zip(found, slips, strict=True)
    )
    prior = np.ones(len(_NOISE))
    for _ in range(10):
        prior = _shares(by_noise + np.log(prior)).sum(axis=0) + 1 / len(_NOISE)
    weighed = []
    for candidates, table, least in zip(found, evidence, slips, strict=True):
        scores = table[:, 0] if is_clean else np.logaddexp.reduce(table + np.log(prior), axis=1)
        if is_clean:
            scores = np.where([one.errors > least for one in candidates], -np.inf, scores)
        scores = scores - np.log(_INPUT_ODDS) * np.array([len(one.inputs) for one in candidates])
        wirings = [
            Wiring(one.inputs, one.errors, share)
            for one, share in zip(candidates, _shares(scores).tolist(), strict=True)
        ]
        weighed.append(sorted(wirings, key=_rank))
    return weighed


def _rank(wiring: Wiring) -> tuple[float, Inputs]:
    """Rounded, so that the last digits do not decide a tie."""
    return -float(f"{wiring.probability:.9g}"), wiring.inputs


def left_open(wirings: Sequence[Wiring]) -> list[Wiring]:
    """The best, those nearly as probable, and those as small that are as free of errors."""
    best = wirings[0]
    return [
        one
        for one in wirings
        if one is best
        or (not one.errors and len(one.inputs) <= len(best.inputs))
        or (one.probability * OPEN_ODDS >= best.probability and not is_padded(one, wirings))
    ]


def is_padded(wiring: Wiring, others: Sequence[Wiring]) -> bool:
    """Whether it only adds idle inputs to another."""
    return any(
        set(other.inputs) < set(wiring.inputs) and other.errors <= wiring.errors for other in others
    )


def _shares(logs: Floats) -> Floats:
    return np.asarray(np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True)))
