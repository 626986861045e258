"""The methods that pass a polynomial through all transitions, and enumerate no inputs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.errors import InputError
from ratecraft_finite_field import polynomials
from ratecraft_finite_field.field import Levels, gf
from ratecraft_finite_field.inference.transitions import UNKNOWN, Transitions, distinct
from ratecraft_finite_field.network import Network
from ratecraft_finite_field.univariate import MAX_WORK, StateField, Univariate

MAX_POINTS = 600
"""Distinct states, for a basis. The work grows with their cube."""


def laubenbacher_stigler(data: Transitions, order: polynomials.TermOrder = "grevlex") -> Network:
    data.require_determinism()
    usable = (data.after != UNKNOWN).T & (data.before != UNKNOWN).all(axis=1)
    masks, group = distinct(usable)
    sizes = [len(distinct(data.before[mask])[0]) for mask in masks]
    if sum(size**3 for size in sizes) > MAX_POINTS**3:
        raise InputError(
            f"{len(sizes)} basis(es) for up to {max(sizes):,} distinct states would take too long. "
            f"The limit is one for {MAX_POINTS} states: use the method sparsest"
        )
    rules = {gene: data.resting(at) for at, gene in enumerate(data.genes)}
    for index in np.flatnonzero(sizes):
        targets = np.flatnonzero(group == index)
        points, values = _commonest(data.before[masks[index]], data.after[masks[index]][:, targets])
        found = polynomials.through(gf(data.field), data.genes, points, values, order)
        rules.update(zip((data.genes[target] for target in targets), found, strict=True))
    return Network(field=data.field, rules=rules)


def whole(data: Transitions) -> Bools:
    """The transitions in which every gene was measured and none was held."""
    is_whole = (np.minimum(data.before, data.after) != UNKNOWN).all(axis=1)
    if not is_whole.any():
        raise InputError("interpolation needs a transition with no missing or held gene")
    return np.asarray(is_whole)


def lagrange(data: Transitions, modulus: Sequence[int] = ()) -> Univariate:
    data.require_determinism()
    rows, space = whole(data), StateField(data.field, data.genes, modulus)
    return Univariate.through(space, *_commonest(data.before[rows], data.after[rows]))


def lagrange_by_series(
    data: Transitions, modulus: Sequence[int] = ()
) -> tuple[list[Univariate], Floats]:
    """An interpolant of each series, and its correlation with all the transitions."""
    rows, space = whole(data), StateField(data.field, data.genes, modulus)
    before, after, series = data.before[rows], data.after[rows], data.series[rows]
    states, index = distinct(before)
    if (work := len(states) * len(before) * space.context.degree()) > MAX_WORK:
        raise InputError(
            f"comparing the interpolants with {len(before):,} transitions of {len(data.genes):,} "
            f"genes would take {work:,} operations. The limit is {MAX_WORK:,}"
        )
    candidates = [
        Univariate.through(space, *_commonest(before[series == one], after[series == one]))
        for one in np.unique(series)
    ]
    return candidates, np.array(
        [_correlation(one.step(states)[index], after) for one in candidates]
    )


def _commonest(before: Levels, after: Levels) -> tuple[Levels, Levels]:
    """The distinct states, each with its commonest successor."""
    (states, source), (successors, reached) = distinct(before), distinct(after)
    ranked = Counter(zip(source.tolist(), reached.tolist(), strict=True)).most_common()
    chosen = dict(pair for pair, _ in reversed(ranked))
    return states, successors[[chosen[state] for state in range(len(states))]]


def _correlation(predicted: Levels, observed: Levels) -> float:
    """Pearson's, over all genes and transitions."""
    if not (np.ptp(predicted) and np.ptp(observed)):
        return float((predicted == observed).all())
    return float(np.corrcoef(predicted.ravel(), observed.ravel())[0, 1])
