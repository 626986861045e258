"""How formulas depend on species and time, seen through the model's definitions."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from ratecraft.expression import TIME, ZERO, Expr, postorder

_ZERO_AT_ZERO = ("neg", "abs", "sin", "tanh", "atan", "floor", "amount", "concentration")


class Dependence(NamedTuple):
    species: str | None
    """One species that the formula reads, if it reads any."""
    on_time: bool
    powers: dict[str, float]
    """The formula goes as each of these species to this power, as that species runs out."""

    def needs(self, species: Iterable[str]) -> bool:
        """Whether the formula falls to zero with one of these."""
        return any(self.powers.get(name, 0) > 0 for name in species)


class Dependences:
    def __init__(self, species: Container[str]) -> None:
        self.species = species
        self.defined: dict[str, Dependence] = {}
        self._known: dict[Expr, Dependence] = {}

    def define(self, name: str, formula: Expr) -> None:
        """Definitions come before the formulas that use them."""
        self.defined[name] = self.of(formula)

    def of(self, formula: Expr) -> Dependence:
        for node in postorder([formula], self._known):
            self._known[node] = self._of_name(node.name) if node.name else self._of_call(node)
        return self._known[formula]

    def _of_name(self, name: str) -> Dependence:
        through = self.defined.get(name, Dependence(None, False, {}))
        if name in self.species:
            return Dependence(name, through.on_time, through.powers | {name: 1.0})
        return through

    def _of_call(self, node: Expr) -> Dependence:
        parts = [self._known[arg] for arg in node.args]
        return Dependence(
            next((part.species for part in parts if part.species), None),
            node is TIME or any(part.on_time for part in parts),
            _powers(node, {arg: self._known[arg].powers for arg in node.args}),
        )


def _powers(node: Expr, of: Mapping[Expr, dict[str, float]]) -> dict[str, float]:
    op, args = node.op, node.args
    if op in ("add", "max", "piecewise"):
        # What is subtracted is left out, so that a net rate kf*A - kr*B goes as its forward part.
        values = args[::2] if op == "piecewise" else args
        terms = [of[arg] for arg in values if arg is not ZERO and not _is_negated(arg)]
        names = {name for term in terms for name, power in term.items() if power < 0}
        names.update(*terms[:1])
        least = {name: min(term.get(name, 0) for term in terms) for name in names}
        return {name: power for name, power in least.items() if power}
    if op in ("mul", "min") or op in _ZERO_AT_ZERO:
        weights = [1.0] * len(args)
    elif op == "div":
        weights = [1.0, -1.0]
    elif op == "pow":
        exponent = args[1].value
        weights = [exponent if exponent is not None else -1.0 if _is_negated(args[1]) else 1.0]
    else:
        weights = [0.5] if op == "sqrt" else []
    powers: dict[str, float] = defaultdict(float)
    for arg, weight in zip(args, weights, strict=False):
        for name, power in of[arg].items():
            powers[name] += weight * power
    return dict(powers)


def _is_negated(term: Expr) -> bool:
    while term.op in ("mul", "div"):
        term = term.args[0]
    return term.op == "neg" or (term.value or 0) < 0
