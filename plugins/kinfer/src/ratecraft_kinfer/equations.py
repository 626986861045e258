"""A model's rates under one experiment, as formulas of readings, time and estimated parameters."""

from collections.abc import Mapping

from ratecraft.editing import applied, in_order
from ratecraft.equations import rate_equations
from ratecraft.errors import InputError, UnsupportedError, listing
from ratecraft.experiment import Experiment
from ratecraft.expression import (
    ONE,
    QUANTITIES,
    TIME,
    ZERO,
    Expr,
    evaluate,
    number,
    postorder,
    substitute,
    symbol,
)
from ratecraft.expression.calculus import STEPWISE
from ratecraft.naming import as_named
from ratecraft.plan import target_name
from ratecraft.study import Study

FULL_FIT = "use the default objective, which solves the model"


def refusal(what: str, remedy: str = "") -> UnsupportedError:
    advice = f"{remedy}, or {FULL_FIT}" if remedy else FULL_FIT
    return UnsupportedError(f"increments and slopes cannot use {what}: {advice}")


def reading(column: int) -> Expr:
    """Stands for the measured values of one of the dataset's observables."""
    return Expr("reading", (number(column),))


def columns_read(formula: Expr) -> list[int]:
    return [int(node.args[0].value or 0) for node in postorder([formula]) if node.op == "reading"]


def estimated_in(*formulas: Expr) -> list[str]:
    return [node.name for node in postorder(formulas) if node.op == "symbol"]


def measured_variables(study: Study) -> dict[int, str]:
    """By column, for those that measure a species or the target of a rate rule as it is."""
    model = study.model
    kinds = {one.name: "rate" for one in model.species} | {r.target: r.kind for r in model.rules}
    return {
        column: target_name(one.formula)
        for column, one in enumerate(study.dataset.observables)
        if one.formula.op in QUANTITIES and kinds.get(target_name(one.formula)) == "rate"
    }


class Equations:
    def __init__(self, study: Study, experiment: Experiment, measured: dict[int, str]) -> None:
        for event in study.model.events[:1]:
            raise refusal(f"event '{event.name}'")
        if len(experiment.periods) > 1:
            raise refusal("a pre-equilibration, or a change in the course of an experiment")
        settings = dict(experiment.settings)
        model = applied(study.model, settings, experiment.inputs)
        self._observables, self._measured = study.dataset.observables, measured
        self._rates = rate_equations(model)
        self._as_names = {
            Expr(kind, (symbol(one.name),)): symbol(one.name) / as_named(one, kind, ONE)
            for one in model.species
            for kind in ("amount", "concentration")
        }
        self.jumps = sorted({time for signal in model.inputs for time in signal.times})
        """The times at which an input may jump or bend."""

        definitions = model.definitions | {one.name: one.formula() for one in model.inputs}
        starts = model.starts | {
            one.name: as_named(one, one.initial_as, one.initial or ZERO) for one in model.species
        }
        estimated = set(study.parameter_names).difference(map(target_name, settings))
        self._meanings: dict[Expr, Expr] = {TIME: number(experiment.start)}
        self._define({n: one for n, one in (starts | definitions).items() if n not in estimated})
        del self._meanings[TIME]

        changing = [target_name(one) for one, rate in self._rates.items() if rate is not ZERO]
        changing += [rule.target for rule in model.rules if rule.kind == "algebraic"]
        self._meanings |= {symbol(name): Expr("unmeasured", name=name) for name in changing}
        self._units = {
            column: self.expanded(substitute(self._plain(column), {symbol(name): ONE}))
            for column, name in measured.items()
        }
        for column, name in reversed(measured.items()):
            self._meanings[symbol(name)] = reading(column) / self._units[column]
        self._define(definitions)
        self._inputs = {self._meanings[symbol(one.name)]: None for one in model.inputs}

    def expanded(self, formula: Expr) -> Expr:
        return substitute(substitute(formula, self._as_names), self._meanings)

    def rate(self, column: int) -> Expr:
        """How fast what this column measures changes."""
        observable = self._observables[column]
        if column not in self._measured:
            raise refusal(
                f"column '{observable.name}', which is not one species as it is",
                "list it in the data's `ignore`",
            )
        name = self._measured[column]
        if Expr("amount", (symbol(name),)) in self._rates:
            raise refusal(f"'{name}', whose compartment changes in size")
        rate = self._units[column] * self.expanded(self._rates.get(symbol(name), ZERO))
        nodes = postorder([rate], self._inputs)
        if lacking := [node.name for node in nodes if node.op == "unmeasured"]:
            raise unmeasured(name, lacking)
        for node in nodes:
            if node.op in ("delay", "rateOf"):
                raise refusal(f"{node.op}() in the rate of '{name}'")
            if node.op in STEPWISE and TIME in postorder([node], self._inputs):
                raise refusal(f"a switch in time in the rate of '{name}'", "make it an input")
        return rate

    def _plain(self, column: int) -> Expr:
        return substitute(self._observables[column].formula, self._as_names)

    def _define(self, formulas: Mapping[str, Expr | None]) -> None:
        plain = {name: one and substitute(one, self._as_names) for name, one in formulas.items()}
        for name, formula in in_order(plain):
            self._meanings[symbol(name)] = substitute(formula, self._meanings)


def unmeasured(name: str, lacking: list[str], where: str = "") -> InputError:
    return InputError(
        f"the rate of '{name}' depends on {listing(lacking)}, of which there are no measurements"
        f"{where}. Increments and slopes need every species in a rate: add the column, "
        f"or {FULL_FIT}"
    )


def under_fractional_orders(rate: Expr) -> set[int]:
    """The columns that are raised to a power which is not, or need not be, a whole number."""
    powers = (node for node in postorder([rate]) if node.op in ("pow", "sqrt"))
    bases = (node.args[0] for node in powers if node.op == "sqrt" or not _is_whole(node.args[1]))
    plain = (base for base in bases if all(node.op != "add" for node in postorder([base])))
    return {column for base in plain for column in columns_read(base)}


def _is_whole(order: Expr) -> bool:
    try:
        return float(evaluate(order)).is_integer()
    except InputError:  # it is estimated
        return False
