"""Finds the parameters that only scale or shift a prediction, or scale its noise."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import InputError
from ratecraft.expression import ONE, ZERO, Expr, evaluate, postorder, product, symbols
from ratecraft.parameters import EstimatedParameter
from ratecraft_likelihood.series import Series

Terms: TypeAlias = dict[str, Expr]
"""A sum of parameters, by name, each times a formula. The name "" stands for 1."""


def linear_terms(formula: Expr, names: Collection[str]) -> Terms | None:
    """The formula as a sum that is linear in the names, or None if it is not written as one."""
    linear: dict[Expr, Terms] = {}
    for node in postorder([formula]):
        holders = [at for at, arg in enumerate(node.args) if arg in linear]
        if node.name in names:
            linear[node] = {node.name: ONE}
        elif not holders:
            continue
        elif node.op == "add":
            linear[node] = defaultdict(lambda: ZERO)
            for arg in node.args:
                for name, term in linear.get(arg, {"": arg}).items():
                    linear[node][name] += term
        elif node.op == "mul" and len(holders) == 1:
            others = [arg for arg in node.args if arg not in linear]
            terms = linear[node.args[holders[0]]]
            linear[node] = {name: product([term, *others]) for name, term in terms.items()}
        elif node.op in ("neg", "div") and holders == [0]:
            terms = linear[node.args[0]]
            linear[node] = {
                name: -term if node.op == "neg" else term / node.args[1]
                for name, term in terms.items()
            }
        else:
            return None
    return dict(linear.get(formula, {"": formula}))


class Noise(NamedTuple):
    """A series' noise, as `known * level * spread`."""

    known: Floats
    """A number for each row."""
    level: str
    """An estimated parameter, or "" for 1."""
    spread: Expr
    """Whatever is left."""


def factor_noise(
    series: Series, candidates: Sequence[EstimatedParameter], fixed: dict[Expr, float]
) -> Noise:
    """The level is the first candidate that is a factor and cannot change the sign."""
    level, spread = "", series.noise or ONE
    present = set(symbols(spread))
    for one in candidates:
        if one.name in present and (one.lower >= 0 or spread.name):
            terms = linear_terms(spread, [one.name])
            if terms and "" not in terms:
                level, spread = one.name, terms[one.name]
                break
    try:
        known = evaluate(spread, {**fixed, **series.numbers})
    except InputError:  # it needs a parameter or a simulation
        return Noise(np.ones(len(series.rows)), level, spread)
    return Noise(np.broadcast_to(known, series.rows.shape), level, ONE)


def linear_blocks(
    series: Sequence[Series], levels: Sequence[str], candidates: dict[str, EstimatedParameter]
) -> list[tuple[str, ...]]:
    """Candidates, alone or in pairs, whose optimum is a linear least-squares solution.

    Blocks share no rows. A block's rows share one of `levels`, which then cancels.
    """
    places: dict[str, set[int]] = defaultdict(set)
    for index, one in enumerate(series):
        for name in symbols(one.prediction):
            if name in candidates:
                places[name].add(index)

    def is_solvable(block: tuple[str, ...]) -> bool:
        indices = set().union(*(places[name] for name in block))
        members = [series[index] for index in indices]
        sums = [linear_terms(one.prediction, block) for one in members]
        if not all(sums) or len({levels[index] for index in indices}) > 1:
            return False
        kinds = {(one.observable.distribution, one.is_logged) for one in members}
        if kinds == {("normal", True)}:  # a lone positive factor shifts the logarithm
            is_factor = all(tuple(terms or ()) == block[:1] for terms in sums)
            return is_factor and candidates[block[0]].lower >= 0
        return kinds == {("normal", False)}

    blocks: list[tuple[str, ...]] = []
    # The narrowest go first: many scales are worth more than the one offset that they share.
    for name in sorted(places, key=lambda name: len(places[name])):
        met = [block for block in blocks if any(places[name] & places[other] for other in block)]
        joined = (*(other for block in met for other in block), name)
        if len(joined) <= 2 and is_solvable(joined):
            blocks = [block for block in blocks if block not in met] + [joined]
    return blocks
