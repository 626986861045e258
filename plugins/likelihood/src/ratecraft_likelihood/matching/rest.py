"""Variables that can never leave 0, as a population or an infection that starts there."""

from collections.abc import Collection

from ratecraft.editing import in_order
from ratecraft.equations import rate_equations
from ratecraft.expression import Expr, postorder, substitute, symbol, symbols
from ratecraft.model import Model
from ratecraft.plan import target_name


class Rates:
    """A model's rate equations, with every rule and reaction written out."""

    def __init__(self, model: Model) -> None:
        self._meanings: dict[Expr, Expr] = {}
        for name, formula in in_order(model.definitions):
            self._meanings[symbol(name)] = self.expanded(formula)
        equations = rate_equations(model).items()
        self.by_name = {target_name(target): self.expanded(rate) for target, rate in equations}
        self._uses = {name: set(symbols(rate)) for name, rate in self.by_name.items()}

    def expanded(self, formula: Expr) -> Expr:
        return substitute(formula, self._meanings)

    def at_rest(self, zeros: Collection[str]) -> set[str]:
        """Those of the variables that start at 0 whose rates keep them there."""
        resting = set(zeros)
        doubtful = resting & self.by_name.keys()
        while moved := {name for name in doubtful if not _vanishes(self.by_name[name], resting)}:
            resting -= moved
            doubtful = {name for name in resting if not moved.isdisjoint(self._uses.get(name, ()))}
        return resting


def _vanishes(formula: Expr, zeros: set[str]) -> bool:
    """False where that is not plain from the formula's form."""
    is_zero: dict[Expr, bool] = {}
    for node in postorder([formula]):
        parts = [is_zero[arg] for arg in node.args]
        if node.op == "mul":
            is_zero[node] = any(parts)
        elif node.op in ("div", "pow", "sqrt", "neg", "amount", "concentration"):
            is_zero[node] = parts[0]
        elif node.op == "add":
            is_zero[node] = all(parts)
        else:
            is_zero[node] = node.name in zeros or node.value == 0
    return is_zero[formula]
