"""From the directions in which nothing changes to the combinations that are determined.

A combination is determined if its gradient is orthogonal to those directions at every point. For a
product of powers, or a sum of given terms, that is a linear condition on the coefficients.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, permutations, tee
from typing import Any, NamedTuple

import numpy as np
from pydantic import JsonValue

from ratecraft.errors import listing
from ratecraft_identifiability.fields import Field, Matrix

_MOST_TERMS = 40


class Probe(NamedTuple):
    point: Matrix
    flat: Matrix
    """A sparse basis, by row, of the relative changes of the parameters that have no effect."""


@dataclass(frozen=True)
class Group:
    """Parameters that can change together."""

    names: list[str]
    count: int
    """How many combinations of them are determined."""
    determined: list[str]
    """Those that were found as formulas."""

    def summary(self) -> JsonValue:
        return {"parameters": [*self.names], "count": self.count, "determined": [*self.determined]}

    def __str__(self) -> str:
        if not self.count:
            return f"Nothing that is measured depends on {listing(self.names)}."
        parts = [one.replace("*", "·") for one in self.determined]
        if rest := self.count - len(parts):
            parts.append(f"{rest} combination{'s' * (rest > 1)} of no simple form")
        spelt = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        verb = "are" if self.count > 1 else "is"
        return f"Of {listing(self.names)}, only {spelt} {verb} determined."


def groups(
    field: Field, probes: Iterator[Probe], names: Sequence[str], starts: set[str]
) -> list[Group]:
    """`probes` are at generic points. A name among `starts` is written as `x(0)`."""

    def again() -> Iterator[Probe]:
        nonlocal probes
        probes, copy = tee(probes)
        return copy

    supports: list[set[int]] = []
    for row in (flat := next(again()).flat):
        own = set(np.flatnonzero(row).tolist())
        joined = own.union(*(one for one in supports if one & own))
        supports = [*(one for one in supports if not one & own), joined]
    found = []
    for support in sorted(supports, key=min):
        # Eliminating the starts first gives `k*x(0)` and `s*x(0)` rather than `k/s`.
        columns = sorted(support, key=lambda at: (names[at] not in starts, at))
        count = len(columns) - int(flat[:, columns].any(axis=1).sum())
        labels = [f"{names[at]}(0)" if names[at] in starts else names[at] for at in columns]
        formulas = _determined(field, again, columns, labels, count)
        found.append(Group([names[at] for at in sorted(support)], count, formulas))
    return found


def _determined(
    field: Field,
    probes: Callable[[], Iterator[Probe]],
    columns: list[int],
    labels: list[str],
    count: int,
) -> list[str]:
    formulas: list[str] = []
    gradients: list[Matrix] = []
    for terms in _families(len(columns)):
        if len(formulas) == count:
            break
        slopes = functools.partial(_slopes, field, terms, columns)
        conditions, size = [], -1
        for probe in probes():
            conditions.append(_dot(field, probe.flat[:, columns], slopes(probe)))
            basis = field.null_space(np.vstack(conditions))
            if len(basis) in (0, size):
                break
            size = len(basis)
        else:
            break  # too few points to be sure
        for weights in sorted(basis, key=np.count_nonzero):
            gradient = _dot(field, weights[None], slopes(next(probes())).T)[0]
            if not len(field.null_space(np.transpose([*gradients, gradient]))):
                gradients.append(gradient)
                formulas.append(_spelt(field, weights, terms, labels))
    return formulas[:count]


def _families(size: int) -> Iterator[Matrix | None]:
    """The exponents of the terms of a sum. None stands for a product of powers."""
    single = list(np.eye(size, dtype=np.int64))
    products = [one + other for one, other in combinations(single, 2)]
    ratios = [-one for one in single] + [one - other for one, other in permutations(single, 2)]
    yield None
    yield np.array(single)
    yield from (np.array(single + more) for more in (products, ratios) if len(more) <= _MOST_TERMS)


def _slopes(field: Field, terms: Matrix | None, columns: list[int], probe: Probe) -> Matrix:
    """Of each term, or each logarithm, by the relative change of each parameter."""
    point = probe.point[columns]
    if terms is None:
        return np.eye(len(point), dtype=point.dtype)
    values = np.ones(len(terms), dtype=point.dtype)
    for value, powers in zip(point, terms.T, strict=True):
        values = field.tidy(values * np.choose(powers + 1, [field.inverse(value), 1, value]))
    return field.tidy(values[:, None] * terms)


def _dot(field: Field, rows: Matrix, others: Matrix) -> Matrix:
    """`rows @ others.T`, where a sum that cancels is exactly 0."""
    terms = field.tidy(rows[:, None] * others)
    sums = field.tidy(terms.sum(axis=2))
    return np.where(abs(sums) > field.negligible * abs(terms).sum(axis=2), sums, 0)


def _spelt(field: Field, weights: Matrix, terms: Matrix | None, labels: list[str]) -> str:
    used = sorted(np.flatnonzero(weights), key=lambda at: terms is None and "(0)" in labels[at])
    scaled = field.tidy(weights * field.inverse(weights[used[0]]))
    numbers = [field.plain(scaled[at]) for at in used]
    if terms is None:
        whole = math.lcm(*(one.denominator for one in numbers if isinstance(one, Fraction)))
        powers = [one and one * whole for one in numbers]
        return _product(list(zip([labels[at] for at in used], powers, strict=True)))
    text = ""
    for at, number in zip(used, numbers, strict=True):
        term = _product(list(zip(labels, terms[at].tolist(), strict=True)))
        size = "c" if number is None else f"{abs(float(number)):.4g}"
        text += f" {'-' if (number or 0) < 0 else '+'} {'' if size == '1' else f'{size}*'}{term}"
    return text.removeprefix(" + ")


def _product(powers: list[tuple[str, Any]]) -> str:
    def factor(label: str, power: Fraction | float | None) -> str:
        size = "c" if power is None else f"{abs(float(power)):.3g}"
        return label if size == "1" else f"{label}^{size}"

    above = [factor(label, power) for label, power in powers if power is None or power > 0]
    below = [factor(label, power) for label, power in powers if power is not None and power < 0]
    return "/".join(["*".join(above) or "1", *below])
