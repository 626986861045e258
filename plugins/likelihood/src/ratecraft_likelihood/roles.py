"""What a study does with its names: which the dynamics read, and which never change."""

from collections.abc import Iterable

from ratecraft.experiment import Experiment
from ratecraft.expression import Expr, postorder, substitute, symbol, symbols
from ratecraft.plan import target_name
from ratecraft.study import Study


class Roles:
    def __init__(self, study: Study) -> None:
        model, dataset = study.model, study.dataset
        declared = {parameter.name: parameter.value for parameter in model.parameters}
        self._definitions = model.definitions
        self._outputs = {
            symbol(name): rule for name, rule in self._definitions.items() if name in declared
        }
        changing = {
            *(name for name in model.names if name not in declared),
            *(rule.target for rule in model.rules),
            *(target for event in model.events for target in event.assignments),
            *(signal.name for signal in model.inputs),
            *(name for experiment in dataset.experiments for name in _targets(experiment)),
        }
        observed = [
            *(part for one in dataset.observables for part in (one.formula, one.noise) if part),
            *(value for given in dataset.placeholders for value in given.values()),
        ]
        # A rule for a parameter matters only to those who read it.
        acting = model.model_copy(
            update={
                "rules": [one for one in model.rules if symbol(one.target) not in self._outputs]
            }
        )
        remembered = [
            node
            for node in postorder([*observed, *self._outputs.values()])
            if node.op in ("delay", "rateOf")
        ]

        self.dynamic = changing | self.reach([*(f for _, f in acting.formulas()), *remembered])
        """Names that the simulator needs in every experiment."""
        self.by_experiment = [self.reach(_settings(one)) for one in dataset.experiments]
        """Names that each experiment adds to those."""
        self.simulated = self.dynamic.union(*self.by_experiment)
        self.used = self.simulated | self.reach([*observed, *self._outputs.values()])
        self.steady = set(study.parameter_names) - changing
        """Estimated names that keep their value throughout."""
        self.fixed = {
            symbol(name): value.value
            for name, value in declared.items()
            if value and value.value is not None and not (name in changing or name in self.steady)
        }
        """The other parameters that do, with their values."""

        # Scales and offsets may stand in the model's rules, which are then spelt out.
        loose = self.steady - self.simulated
        self._spelt = {
            name: rule for name, rule in self._outputs.items() if loose & self.reach([rule])
        }

    def reach(self, formulas: Iterable[Expr]) -> set[str]:
        """The names in the formulas, and in the definitions of those names."""
        names: set[str] = set()
        seen: dict[Expr, None] = {}
        while nodes := postorder(formulas, seen):
            seen |= dict.fromkeys(nodes)
            found = [node.name for node in nodes if node.name]
            names.update(found)
            formulas = [self._definitions[name] for name in found if name in self._definitions]
        return names

    def spelt_out(self, formula: Expr) -> Expr:
        """The formula, with rules written in where they hide a parameter of the measurement."""
        while any(symbol(name) in self._spelt for name in symbols(formula)):
            formula = substitute(formula, self._spelt)
        return formula


def _targets(experiment: Experiment) -> list[str]:
    driven = [signal.name for signal in experiment.inputs]
    return driven + [target_name(target) for target, _ in experiment.settings]


def _settings(experiment: Experiment) -> list[Expr]:
    driving = [value for signal in experiment.inputs for value in signal.values]
    return driving + [value for _, value in experiment.settings]
