"""Amounts and concentrations, which PEtab's tables have no way to tell apart."""

from collections.abc import Mapping

from ratecraft.editing import in_order
from ratecraft.expression import Expr, call, substitute, symbol
from ratecraft.model import Model
from ratecraft.naming import as_named, by_name


class Quantities:
    """Writes `[A]` and `amount(A)` with the plain name `A`, which stands for one of the two."""

    def __init__(self, model: Model) -> None:
        self._species = {one.name: one for one in model.species}
        self._definitions = model.definitions
        self._plain = {
            call(quantity, symbol(one.name)): by_name(one, quantity)
            for one in model.species
            for quantity in ("amount", "concentration")
        }

    def formula(self, formula: Expr) -> Expr:
        return substitute(formula, self._plain)

    def settings(self, given: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
        """A species is converted with the size that the same settings give its compartment."""
        plain = {target: self.formula(value) for target, value in given.items() if target.name}
        if len(plain) == len(given):
            return plain
        after = dict(plain)
        for name, formula in in_order(self._definitions):
            after[symbol(name)] = substitute(self.formula(formula), after)
        for target, value in given.items():
            if not target.name:
                named = as_named(self._species[target.args[0].name], target.op, target)
                plain[target.args[0]] = substitute(named, after | {target: self.formula(value)})
        return plain
