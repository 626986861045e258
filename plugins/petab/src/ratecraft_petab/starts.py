"""What a model's names stand for at the start of an experiment."""

from collections.abc import Collection, Iterable, Mapping

from ratecraft.editing import constants, in_order
from ratecraft.errors import UnsupportedError
from ratecraft.expression import (
    TIME,
    ZERO,
    Expr,
    amount,
    concentration,
    number,
    postorder,
    substitute,
    symbol,
)
from ratecraft.model import Model


class Quantities:
    """Writes `[A]` and `amount(A)` with the plain name `A`, which stands for one of the two."""

    def __init__(self, model: Model) -> None:
        self._factors: dict[Expr, Expr] = {}
        for one in model.species:
            size = symbol(one.compartment) if one.compartment else number(1)
            self._factors[amount(one.name)] = size ** (1 - one.as_amount)
            self._factors[concentration(one.name)] = size ** -int(one.as_amount)
        self._plain = {form: form.args[0] * factor for form, factor in self._factors.items()}

    def formula(self, formula: Expr) -> Expr:
        return substitute(formula, self._plain)

    def setting(self, target: Expr, value: Expr) -> tuple[Expr, Expr]:
        value = self.formula(value)
        return (target, value) if target.name else (target.args[0], value / self._factors[target])


class Starts:
    """Writes starting values in numbers and in constants that no experiment sets."""

    def __init__(self, model: Model, estimated: Collection[str], targets: Iterable[Expr]) -> None:
        self._quantities = Quantities(model)
        declared = model.starts
        for one in model.species:
            form = {"amount": amount, "concentration": concentration, None: symbol}[one.initial_as]
            declared[one.name] = self._quantities.setting(form(one.name), one.initial or ZERO)[1]
        declared |= model.definitions | {one.name: one.formula() for one in model.inputs}
        unset = constants(model).keys() - {target.name for target in targets}
        self.common = {
            name
            for name in unset
            if name in estimated or (start := declared[name]) is None or start.value is not None
        }
        """The constants that are the same in every experiment."""
        self.declared = {
            name: start and self._quantities.formula(start)
            for name, start in declared.items()
            if name not in self.common
        }
        """The model's own formulas for all other names."""
        computed = {*model.definitions, *(one.name for one in model.inputs)}
        self.settable = [name for name in self.declared if name not in computed]

    def resolve(
        self, wanted: Iterable[Expr], initial: Mapping[Expr, Expr], time: float = 0
    ) -> dict[Expr, Expr]:
        """The value of each wanted formula, when `initial` replaces the model's starts."""
        values = {TIME: number(time)}
        given = {target.name: value for target, value in initial.items()}
        for name, formula in in_order(self.declared | given):
            values[symbol(name)] = substitute(formula, values)
        return {formula: substitute(formula, values) for formula in wanted}

    def require_known(self, values: Iterable[Expr]) -> None:
        for node in postorder(values):
            if node.name in self.declared or node.op in ("rateOf", "delay"):
                raise UnsupportedError(f"a condition needs the start of '{node}' as a formula")
