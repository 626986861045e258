"""The methods that choose a few inputs for each gene, and then its rule."""

from collections.abc import Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from ratecraft.errors import InputError, listing
from ratecraft.expression import Expr
from ratecraft_finite_field import polynomials
from ratecraft_finite_field.field import LEVEL, gf
from ratecraft_finite_field.inference.evidence import (
    USUAL_INPUTS,
    Inputs,
    Wiring,
    assess,
    is_padded,
    left_open,
    weigh,
)
from ratecraft_finite_field.inference.misreadings import corrected
from ratecraft_finite_field.inference.search import MAX_PATTERNS, Search
from ratecraft_finite_field.inference.transitions import Transitions
from ratecraft_finite_field.network import Network, Predictor

MAX_SETS = 10**6

_CORRECTIONS, _GAIN = 3, 0.97
_ALL_SIZES = 12  # genes, up to which minimal sets of every size are listed
_INTERPOLATED = 128  # patterns


class Inferred(NamedTuple):
    network: Network
    wirings: Sequence[Sequence[Wiring]] = ()
    """For each gene, those that the data leave open, from the chosen one."""


def sparsest(search: Search) -> Inferred:
    """Searches again while the rules show misread levels whose correction helps them."""
    read, weighed = search.data, weigh(search.data, search.run())
    noise = sum(one[0].errors for one in weighed) / read.after.size / 2  # half are the inputs'
    tried: list[list[Inputs]] = []
    while noise and len(tried) < _CORRECTIONS:
        if (wiring := [one[0].inputs for one in weighed]) in tried:
            break
        tried.append(wiring)
        better = corrected(read, search.data, wiring, noise)
        if _errors(better, wiring) > _GAIN * _errors(read, wiring):
            break
        search.data = better
        weighed = weigh(search.data, search.run())
    return _deterministic(search.data, list(map(left_open, weighed)))


def best_fit(search: Search, penalty: float | None = None) -> Inferred:
    """The least error of each size. The evidence picks the size, or a penalty for each input."""
    search.is_exact = True
    found = []
    for candidates in search.run():
        least: dict[int, int] = {}
        for one in candidates:
            least[len(one.inputs)] = min(one.errors, least.get(len(one.inputs), one.errors))
        if penalty is not None:
            size = min(least, key=lambda size: (least[size] + penalty * size, size))
            least = {size: least[size]}
        found.append([one for one in candidates if one.errors == least.get(len(one.inputs))])
    return _deterministic(search.data, list(map(left_open, weigh(search.data, found))))


def reveal(search: Search) -> Inferred:
    search.data.require_determinism()
    search.is_exact = True
    exact = [[one for one in candidates if not one.errors] for candidates in search.run()]
    _require_some(search, exact)
    return _deterministic(search.data, weigh(search.data, exact))


def minimal_sets(search: Search) -> Inferred:
    """Every set that explains a gene, and of which no part does."""
    data = search.data
    data.require_determinism()
    genes, count = np.arange(len(data.genes)), len(data.candidates)
    consistent: list[set[Inputs]] = [
        set() if assess(data, gene, [()])[0].errors else {()} for gene in range(len(genes))
    ]
    minimal, total = [list(sets) for sets in consistent], 0
    targets = genes[[not sets for sets in consistent]]
    most = min(search.max_inputs or (count if count <= _ALL_SIZES else USUAL_INPUTS), count)
    passes = [search.errors(size, targets) for size in range(1, most + 1) if len(targets)]
    for size, scan in enumerate(passes, 1):
        smaller, consistent = consistent, [set() for _ in genes]
        for prefix, lasts, errors in scan:
            last, column = np.nonzero(errors == 0)
            if (total := total + len(last)) > MAX_SETS:
                cause = f"over {MAX_SETS:,} sets of up to {size} inputs explain the data"
                raise InputError(f"{cause}: lower `max_inputs`")
            for gene, target in zip(lasts[last].tolist(), targets[column].tolist(), strict=True):
                consistent[target].add(inputs := (*prefix, gene))
                if smaller[target].isdisjoint(combinations(inputs, size - 1)):
                    minimal[target].append(inputs)
    search.reached = search.complete = most
    _require_some(search, minimal)
    return _deterministic(
        data, [[Wiring(one, 0, 1 / len(sets)) for one in sets] for sets in minimal]
    )


def probabilistic(search: Search, predictors: int = 3) -> Inferred:
    """Each gene's best predictors, in proportion to their coefficients of determination."""
    data, rules = search.data, {}
    weighed = weigh(search.data, search.run())
    for target, wirings in enumerate(weighed):
        baseline = next(one.errors for one in wirings if not one.inputs)
        useful = (one for one in wirings if one.errors < baseline and not is_padded(one, wirings))
        chosen = islice(useful, predictors)
        weights = {one.inputs: (baseline - one.errors) / baseline for one in chosen} or {(): 1.0}
        rules[data.genes[target]] = [
            Predictor(formula=rule(data, inputs, target), probability=w / sum(weights.values()))
            for inputs, w in weights.items()
        ]
    return Inferred(Network(field=data.field, rules=rules))


def rule(data: Transitions, inputs: Inputs, target: int) -> Expr:
    """The majority in each pattern. The polynomial of lowest degree fills in unseen patterns."""
    field, names = gf(data.field), [data.genes[gene] for gene in inputs]
    patterns, counts = data.tally(inputs, target)
    if not len(patterns):
        return data.resting(target)
    # A tie goes to the level that is commoner overall.
    majority = (counts + counts.sum(axis=0) / (counts.sum() + 1)).argmax(axis=1)
    is_large = data.field ** len(inputs) > MAX_PATTERNS
    if len(patterns) < data.field ** len(inputs) and (is_large or len(patterns) <= _INTERPOLATED):
        return polynomials.through(field, names, patterns, majority[:, None])[0]
    shape = [data.field] * len(inputs)
    table = np.full([1, *shape], counts.sum(axis=0).argmax(), LEVEL)
    table[0, *patterns.T] = majority if inputs else majority[0]
    return polynomials.of_table(field, names, table[0, ...])


def _errors(data: Transitions, wiring: Sequence[Inputs]) -> int:
    return sum(assess(data, gene, [inputs])[0].errors for gene, inputs in enumerate(wiring))


def _deterministic(data: Transitions, wirings: list[list[Wiring]]) -> Inferred:
    rules = {gene: rule(data, wirings[at][0].inputs, at) for at, gene in enumerate(data.genes)}
    return Inferred(Network(field=data.field, rules=rules), wirings)


def _require_some(search: Search, found: Sequence[Sequence[object]]) -> None:
    if lacking := [gene for gene, sets in zip(search.data.genes, found, strict=True) if not sets]:
        raise InputError(
            f"no set of up to {search.reached} inputs explains {listing(lacking)} without error: "
            "raise `max_inputs`, or for noisy data use the method sparsest"
        )
