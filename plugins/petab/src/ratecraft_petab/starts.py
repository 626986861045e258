"""What a model's names stand for at the start of an experiment."""

from collections.abc import Collection, Iterable, Mapping

from ratecraft.editing import constants, in_order
from ratecraft.errors import UnsupportedError
from ratecraft.expression import TIME, ZERO, Expr, number, postorder, substitute, symbol
from ratecraft.model import Model
from ratecraft.naming import as_named
from ratecraft_petab.quantities import Quantities


class Starts:
    """Writes starting values in numbers and in constants that no experiment sets."""

    def __init__(self, model: Model, estimated: Collection[str], targets: Iterable[Expr]) -> None:
        quantities = Quantities(model)
        declared = model.starts
        for one in model.species:
            declared[one.name] = as_named(one, one.initial_as, one.initial or ZERO)
        declared |= model.definitions | {one.name: one.formula() for one in model.inputs}
        unset = constants(model).keys() - {target.name for target in targets}
        self.common = {
            name
            for name in unset
            if name in estimated or (start := declared[name]) is None or start.value is not None
        }
        """The constants that are the same in every experiment."""
        self.declared = {
            name: start and quantities.formula(start)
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
