"""Other forms of a network with the same dynamics."""

from collections.abc import Sequence

import numpy as np

from ratecraft.errors import InputError
from ratecraft.expression import Expr
from ratecraft_finite_field.field import Levels, count_states, gf
from ratecraft_finite_field.network import MAX_TABLE, Network
from ratecraft_finite_field.polynomials import of_table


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


def _table(network: Network, formula: Expr) -> tuple[list[str], Levels]:
    """Over the whole field: a level that a gene lacks acts as its top one."""
    names, table = network.table(formula)
    work = f"the polynomial of a rule with {len(names)} inputs"
    count_states([network.field] * len(names), MAX_TABLE, work)
    lacking = [(0, network.field - count) for count in table.shape]
    return names, np.pad(table, lacking, "edge") if names else table
