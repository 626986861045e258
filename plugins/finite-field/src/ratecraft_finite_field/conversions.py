"""Other forms of a network with the same dynamics."""

from collections.abc import Sequence

import numpy as np

from ratecraft.errors import InputError
from ratecraft.expression import ONE, ZERO, Expr, call, postorder, symbol
from ratecraft_finite_field.field import Levels, count_states, gf
from ratecraft_finite_field.network import MAX_TABLE, Network
from ratecraft_finite_field.polynomials import joined, of_table

MAX_CASES = 1 << 13
"""Patterns of a rule that is to be written as logic."""


def as_polynomials(network: Network) -> Network:
    """With every rule, logical ones too, as its reduced polynomial."""
    field = gf(network.field)
    rules = {
        gene: [one.replace(formula=of_table(field, *_table(network, one.formula))) for one in rule]
        for gene, rule in network.rules.items()
    }
    return network.replace(rules=rules)


def split_nodes(network: Network) -> Network:
    """Over the prime field: `X` of GF(pᵐ) becomes `X_0`, `X_1` and so on, with X = Σ X_i·αⁱ."""
    field = gf(network.field)
    if field.degree == 1:
        return network
    if network.levels:
        raise InputError("only genes that have all of the field's levels can be split")

    def nodes(genes: Sequence[str]) -> list[str]:
        return [f"{gene}_{place}" for gene in genes for place in range(field.degree)]

    def digit(formula: Expr, place: int) -> Expr:
        names, table = _table(network, formula)
        inputs = nodes(names)
        values = field.digits[table, place].reshape([field.prime] * len(inputs), order="F")
        return of_table(gf(field.prime), inputs, values)

    rules = {
        node: [one.replace(formula=digit(one.formula, place)) for one in rule]
        for gene, rule in network.rules.items()
        for place, node in enumerate(nodes([gene]))
    }
    digits = field.digits[list(network.initial.values())].ravel().tolist()
    is_tied = network.sequential or network.is_probabilistic
    return network.replace(
        field=field.prime,
        rules=rules,
        blocks=list(map(nodes, network.schedule)) if is_tied else (),
        initial=dict(zip(nodes(list(network.initial)), digits, strict=True)),
    )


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
    parts = [part for one in operands for part in (one.args if one.op == op else [one])]
    return joined(op, parts, empty)


def _table(network: Network, formula: Expr) -> tuple[list[str], Levels]:
    """Over the whole field: a level that a gene lacks acts as its top one."""
    names, table = network.table(formula)
    work = f"the polynomial of a rule with {len(names)} inputs"
    count_states([network.field] * len(names), MAX_TABLE, work)
    lacking = [(0, network.field - count) for count in table.shape]
    return names, np.pad(table, lacking, "edge") if names else table
