"""Rules as logic, for the formats that hold no polynomials."""

from collections.abc import Sequence

import numpy as np

from ratecraft.expression import ONE, ZERO, Expr, call, postorder, symbol
from ratecraft_finite_field.field import Levels
from ratecraft_finite_field.network import Network
from ratecraft_finite_field.polynomials import joined

MAX_CASES = 1 << 13
"""Patterns of a rule that is to be written as logic."""


def conditions(network: Network, formula: Expr) -> dict[int, Expr]:
    """When a rule gives each level above 0, in `and`, `or`, `not` and comparisons with levels."""
    if all(
        node.op in ("and", "or", "not")
        or node in (ZERO, ONE)
        or (node.name and network.radices[network.places[node.name]] == 2)
        for node in postorder([formula])
    ):
        return {} if formula is ZERO else {1: formula}
    names, table = network.table(formula, MAX_CASES)
    return {level: _when(names, table == level) for level in np.unique(table).tolist() if level}


def _when(names: Sequence[str], holds: Levels) -> Expr:
    """Splits on the first gene. A case is widened to every level at which it holds as well."""
    if holds.all() or not holds.any():
        return ONE if holds.all() else ZERO
    cases = []
    for rest in {one.tobytes(): one for one in holds if one.any()}.values():
        levels = [level for level, other in enumerate(holds) if (other >= rest).all()]
        parts = [_among(names[0], levels, len(holds)), _when(names[1:], rest)]
        cases.append(flat("and", [part for part in parts if part is not ONE], ONE))
    return flat("or", cases, ZERO)


def _among(name: str, levels: list[int], count: int) -> Expr:
    gene = symbol(name)
    if len(levels) == count:
        return ONE
    if count == 2:
        return gene if levels[0] else call("not", gene)
    if len(levels) > 1 and levels == list(range(levels[0], count)):
        return gene >= levels[0]
    return joined("or", [call("eq", gene, level) for level in levels], ZERO)


def flat(op: str, operands: list[Expr], empty: Expr) -> Expr:
    """`a & (b & c)` as `a & b & c`."""
    parts = [part for one in operands for part in (one.args if one.op == op else [one])]
    return joined(op, parts, empty)
