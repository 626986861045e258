"""Polynomials in several genes, through a whole table or through some points."""

import functools
import heapq
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any, Literal

import numpy as np

from ratecraft.expression import ONE, ZERO, Expr, call, symbol
from ratecraft_finite_field.field import LEVEL, Field, Levels

TermOrder = Literal["grevlex", "grlex", "lex"]
Monomial = tuple[int, ...]
"""Its factors in rising order, each counted from the last gene, which is the smallest."""

_KEYS: dict[str, Callable[[Monomial], Any]] = {
    "grevlex": lambda monomial: (len(monomial), monomial),
    "grlex": lambda monomial: (len(monomial), monomial[::-1]),
    "lex": lambda monomial: monomial[::-1],
}


def of_table(field: Field, names: Sequence[str], table: Levels) -> Expr:
    """The one reduced polynomial with these values. The table has an axis for each name."""
    coefficients = table
    for _ in names:  # transforms the last axis, and makes it the first
        flat = field.matmul(_inverse_vandermonde(field), coefficients.reshape(-1, field.order).T)
        coefficients = flat.reshape(table.shape)
    ranks = np.arange(len(names))
    terms = {
        tuple(np.repeat(ranks, exponents[::-1]).tolist()): int(coefficients[tuple(exponents)])
        for exponents in np.argwhere(coefficients)
    }
    return _formula(names, sorted(terms.items(), key=lambda term: _KEYS["grevlex"](term[0])))


def through(
    field: Field, names: Sequence[str], points: Levels, values: Levels, order: TermOrder = "grevlex"
) -> list[Expr]:
    """For each column of values, the polynomial with the smallest monomials that takes them.

    The points are distinct. As Buchberger and Möller do, it keeps in term order each monomial whose
    values at the points are independent of those kept before.
    """
    columns, key = points.T[::-1], _KEYS[order]
    reducer = np.eye(len(points), dtype=LEVEL)  # maps each kept monomial to a unit vector
    is_free = np.ones(len(points), dtype=bool)
    kept: dict[Monomial, int] = {}
    evaluated: dict[Monomial, Levels] = {(): np.ones(len(points), LEVEL)}
    waiting: list[tuple[Any, Monomial]] = [(key(()), ())]
    while is_free.any():
        _, monomial = heapq.heappop(waiting)
        if any(monomial[:at] + monomial[at + 1 :] not in kept for at in range(len(monomial))):
            continue  # a multiple of a dependent monomial is dependent
        if monomial:
            evaluated[monomial] = field.mul[evaluated[monomial[:-1]], columns[monomial[-1]]]
        reduced = field.matmul(reducer, evaluated[monomial][:, None])[:, 0]
        for pivot in np.flatnonzero(reduced * is_free)[:1]:
            row = field.mul[field.inverse[reduced[pivot]], reducer[pivot]]
            reducer = field.add[reducer, field.mul[field.neg[reduced][:, None], row]]
            reducer[pivot], is_free[pivot], kept[monomial] = row, False, pivot
            for factor in range(max(monomial, default=0), len(names)):
                heapq.heappush(waiting, (key((*monomial, factor)), (*monomial, factor)))
    coefficients = field.matmul(reducer[list(kept.values())], values).T.tolist()
    return [_formula(names, zip(kept, column, strict=True)) for column in coefficients]


def joined(op: str, operands: Sequence[Expr], empty: Expr) -> Expr:
    return call(op, *operands) if len(operands) > 1 else operands[0] if operands else empty


def _formula(names: Sequence[str], terms: Iterable[tuple[Monomial, int]]) -> Expr:
    def term(monomial: Monomial, coefficient: int) -> Expr:
        powers = ((names[~rank], len(list(same))) for rank, same in groupby(monomial[::-1]))
        factors = [_power(name, exponent) for name, exponent in powers]
        return joined("mul", [ONE * coefficient] * (coefficient > 1) + factors, ONE)

    return joined("add", [term(*one) for one in terms if one[1]], ZERO)


@functools.lru_cache(maxsize=4096)
def _power(name: str, exponent: int) -> Expr:
    return symbol(name) ** exponent


@functools.cache
def _inverse_vandermonde(field: Field) -> Levels:
    """Column a has the coefficients of 1 − (x − a)^(q−1), which is 1 at a and 0 elsewhere."""
    matrix = field.neg[field.power.T[::-1]]
    matrix[0] = field.add[1, matrix[0]]
    return np.asarray(matrix)
