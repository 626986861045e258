"""Groups the measurements by the formulas that describe them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.dataset import Observable
from ratecraft.expression import ZERO, Expr, postorder, rewrite, substitute, symbol, total
from ratecraft.study import Study
from ratecraft_likelihood.roles import Roles

_SD, _NUMBER = symbol("given sd"), "given number "


class Series(NamedTuple):
    """Rows that differ only in time, experiment and numbers."""

    observable: Observable
    rows: Ints
    prediction: Expr
    noise: Expr | None
    numbers: dict[Expr, Floats]
    """Symbols in the two formulas that stand for a number in each row."""

    @property
    def is_logged(self) -> bool:
        return self.observable.transformation != "linear"


def find_series(study: Study, roles: Roles) -> list[Series]:
    dataset, data = study.dataset, study.dataset.measurements
    own_names = {*study.model.names, *study.parameter_names}
    by_name = {
        symbol(one.name): one.formula for one in dataset.observables if one.name not in own_names
    }
    noises = [one.noise and substitute(one.noise, by_name) for one in dataset.observables]
    placeholders = {name for given in dataset.placeholders for name in given}
    wanted = [
        [node for node in postorder([one.formula, noise or ZERO]) if node.name in placeholders]
        for one, noise in zip(dataset.observables, noises, strict=True)
    ]

    def pattern(observable: int, given: dict[str, Expr]) -> tuple[Expr, ...]:
        """What replaces each placeholder. A zero is written in, since it can remove a term."""
        values = (given.get(node.name, node) for node in wanted[observable])
        return tuple(
            value if value.value in (None, 0) else symbol(f"{_NUMBER}{at}")
            for at, value in enumerate(values)
        )

    cases = np.array([data.observable, data.placeholders, ~np.isnan(data.sd)])
    rows_by_case: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for row, case in enumerate(zip(*cases.tolist(), strict=True)):
        rows_by_case[case].append(row)
    alike: dict[tuple[int, tuple[Expr, ...], int], list[int]] = defaultdict(list)
    for (index, given, has_sd), rows in rows_by_case.items():
        alike[index, pattern(index, dataset.placeholders[given]), has_sd] += rows

    found = []
    for (index, values, has_sd), rows in alike.items():
        meanings = dict(zip(wanted[index], values, strict=True))
        givens = [dataset.placeholders[at] for at in data.placeholders[rows].tolist()]
        numbers = {_SD: data.sd[rows]} | {
            value: np.array([given[name.name].value for given in givens])
            for name, value in meanings.items()
            if value.name.startswith(_NUMBER)
        }
        observable, noise = dataset.observables[index], _SD if has_sd else noises[index]
        prediction = roles.spelt_out(_fill(observable.formula, meanings))
        noise = noise and roles.spelt_out(_fill(noise, meanings))
        found.append(Series(observable, np.array(rows), prediction, noise, numbers))
    return found


def _fill(formula: Expr, meanings: dict[Expr, Expr]) -> Expr:
    def without_zeros(node: Expr, args: list[Expr]) -> Expr:
        return total(args) if node.op == "add" else Expr(node.op, tuple(args)) if args else node

    return rewrite(formula, without_zeros, dict(meanings))
