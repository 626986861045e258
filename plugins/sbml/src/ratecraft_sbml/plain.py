"""Rewrites formulas in the terms that SBML has."""

from ratecraft.expression import TIME, Expr, call, gradients, rewrite, symbol, symbols, total
from ratecraft.model import Model
from ratecraft.naming import by_name


class Plain:
    """Removes `[A]` and `amount(A)`, and `rateOf` of anything but a variable."""

    def __init__(self, model: Model) -> None:
        self.species = {species.name: species for species in model.species}
        self.definitions = model.definitions | {one.name: one.formula() for one in model.inputs}
        self.done: dict[Expr, Expr] = {}

    def __call__(self, formula: Expr) -> Expr:
        return rewrite(formula, self._node, self.done)

    def _node(self, node: Expr, args: list[Expr]) -> Expr:
        if node.op in ("amount", "concentration"):
            return by_name(self.species[args[0].name], node.op)
        if node.op == "rateOf":
            return self._rate_of(args[0])
        return call(node.op, *args) if args else node

    def _rate_of(self, formula: Expr) -> Expr:
        """By the chain rule."""
        if formula.name in self.definitions:
            return self._rate_of(self(self.definitions[formula.name]))
        if formula.name:
            return call("rateOf", formula)
        (slopes,) = gradients([formula], [TIME, *map(symbol, symbols(formula))])
        return total(slope * (1 if x is TIME else self._rate_of(x)) for x, slope in slopes.items())
