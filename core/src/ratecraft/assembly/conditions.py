"""The experiments of a study, from its table's conditions and the configuration."""

import math

from ratecraft.assembly.columns import Course, courses, map_columns, match, without
from ratecraft.assembly.formulas import Reader
from ratecraft.dataset import Dataset
from ratecraft.editing import constants, in_order
from ratecraft.errors import InputError, suggest
from ratecraft.experiment import Experiment, Period
from ratecraft.expression import Expr, number, substitute, symbol, symbols
from ratecraft.inputs import Input
from ratecraft.model import Model
from ratecraft.plan import target_name
from ratecraft.settings import ConditionSettings, InputSettings


def under(experiment: Experiment) -> str:
    return f" in condition '{experiment.name}'" if experiment.name else ""


class Conditions:
    """Sorts a table's columns into measurements, signals and settings."""

    def __init__(self, reader: Reader, model: Model, table: Dataset) -> None:
        self.reader, self.model, self.table = reader, model, table
        self.configuration = reader.configuration
        self.constants = constants(model)
        self.signals: dict[str, str] = {}
        self.courses: dict[str, dict[int, Course]] = {}

    def dataset(self) -> Dataset:
        names = [experiment.name for experiment in self.table.experiments]
        for name in self.configuration.conditions:
            with self.configuration.at("conditions", name):
                if name not in names:
                    raise InputError(f"the data have no condition '{name}'.{suggest(name, names)}")
        inputs = [self._inputs(index, one) for index, one in enumerate(self.table.experiments)]
        driven = {signal.name for group in inputs for signal in group}
        dataset = map_columns(self.table, self.reader, self.signals)
        settings = {
            column.name: (column.formula, courses(dataset, index))
            for index, column in enumerate(dataset.observables)
            if column.formula.name in self.constants.keys() - driven
            and column.name not in (*self.signals, *self.configuration.observables)
        }
        experiments = []
        for index, one in enumerate(dataset.experiments):
            values = {
                target: self._setting(header, by_experiment[index], one)
                for header, (target, by_experiment) in settings.items()
                if index in by_experiment
            }
            own = {signal.name for signal in (*self.model.inputs, *inputs[index])}
            idle = [self._idle_input(name, one) for name in sorted(driven - own)]
            one = one.replace(inputs=(*one.inputs, *inputs[index], *idle))
            experiments.append(self._experiment(one, values, driven))
        notes = [f"Column '{header}' is the input {name}." for header, name in self.signals.items()]
        notes += [
            f"Column '{h}' sets {name} for each condition." for h, (name, _) in settings.items()
        ]
        dataset = dataset.replace(experiments=experiments, notes=(*dataset.notes, *notes))
        return without(dataset, {*self.signals, *settings})

    def _given(self, experiment: Experiment) -> ConditionSettings:
        return self.configuration.conditions.get(experiment.name) or ConditionSettings()

    def _inputs(self, index: int, experiment: Experiment) -> list[Input]:
        """Those that are not the same for every condition, and so not in the model."""
        own = self._given(experiment).inputs
        measured = {name: one for name, one in self.configuration.inputs.items() if one.column}
        signals = []
        for name, given in (measured | own).items():
            place = ("conditions", experiment.name) if name in own else ()
            with self.configuration.at(*place, "inputs", name):
                self.reader.require_drivable(name)
                signals.append(
                    self._measured(name, given, index)
                    if given.column
                    else self.reader.signal(name, given)
                )
        return signals

    def _measured(self, name: str, given: InputSettings, experiment: int) -> Input:
        headers, column = [one.name for one in self.table.observables], str(given.column)
        if (header := match(column, headers, headers)) is None:
            raise InputError(f"the data have no column '{column}'.{suggest(column, headers)}")
        if header not in self.signals:
            self.signals[header] = name
            self.courses[header] = courses(self.table, headers.index(header))
        if experiment not in self.courses[header]:
            raise InputError(
                f"column '{header}' is empty{under(self.table.experiments[experiment])}"
            )
        times, values, _ = self.courses[header][experiment]
        levels = tuple(map(number, values))
        return Input(
            name=name, times=tuple(times), values=levels, interpolation=given.interpolation
        )

    def _idle_input(self, name: str, experiment: Experiment) -> Input:
        """The model's own value, for a condition that lacks an input which others have."""
        if (value := self.model.starts[name]) is None:
            raise InputError(f"'{name}' has neither an input nor a value{under(experiment)}")
        return Input(name=name, times=(self.configuration.start,), values=(value,))

    def _setting(self, header: str, course: Course, experiment: Experiment) -> Expr:
        if course.varies:
            raise InputError(
                f"column '{header}' names a constant, but varies{under(experiment)}. Give each "
                f"value a `condition`, or make it a signal: `inputs: {{{header}: {{column: "
                f"{header}}}}}`.",
                getattr(self.configuration.data, "path", None),
            )
        return number(course.values[0])

    def _experiment(
        self, base: Experiment, values: dict[Expr, Expr], driven: set[str]
    ) -> Experiment:
        given, start = self._given(base), self.configuration.start
        place = ("conditions", base.name) if base.name in self.configuration.conditions else ()
        configured = self.reader.values(given.values, *place)
        is_own = given.preequilibration is not None
        before = given.preequilibration if is_own else self.configuration.preequilibration
        initial = self.reader.values(before or {}, *(place if is_own else ()), "preequilibration")
        with self.configuration.at(*place):
            for target in values.keys() & configured.keys():
                raise InputError(f"'{target}' is set both here and by a column of the data")
            values |= configured
            for name in driven.intersection(map(target_name, (*values, *initial))):
                raise InputError(f"'{name}' cannot be set: an input gives its value")
            at_start = values if before is None else initial
            in_order(self.model.starts | {target_name(t): v for t, v in at_start.items()})
            periods = (Period(start=start),) if start else base.periods
            if before is not None:
                changes = self._changes(base, initial, values)
                periods = (Period(start=-math.inf), Period(start=start, changes=changes))
            return base.replace(initial=base.initial | at_start, periods=periods)

    def _changes(
        self, experiment: Experiment, before: dict[Expr, Expr], values: dict[Expr, Expr]
    ) -> dict[Expr, Expr]:
        """What ends a pre-equilibration. Constants follow those that they are computed from."""
        for target in before:
            if target.name in self.constants and target not in values:
                raise InputError(
                    f"'{target}' is set for the pre-equilibration{under(experiment)}, "
                    "so it needs a value for the time after it too"
                )
        own = {
            target.name: value for target, value in values.items() if target.name in self.constants
        }
        derived = {
            n: v for n, v in self.constants.items() if n not in self.configuration.parameters
        }
        changed: dict[Expr, Expr] = {}
        for name, formula in in_order(derived | own):
            if name in own or any(symbol(used) in changed for used in symbols(formula)):
                changed[symbol(name)] = substitute(formula, changed)
        return {target: substitute(value, changed) for target, value in values.items()} | changed
