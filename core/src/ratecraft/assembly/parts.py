"""The parts that a configuration names, each loaded once and when first asked for."""

from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from ratecraft import registry
from ratecraft.assembly.estimating import estimating
from ratecraft.assembly.formulas import Reader
from ratecraft.component import Component
from ratecraft.configuration import Configuration
from ratecraft.dataset import Dataset
from ratecraft.editing import applied
from ratecraft.errors import InputError
from ratecraft.formats import ProblemSource
from ratecraft.loading import load_data, load_model, reading, source_for
from ratecraft.model import Model
from ratecraft.objective import Objective
from ratecraft.plan import target_name
from ratecraft.problem import DEFAULT_OPTIONS, Problem
from ratecraft.settings import Choice, File
from ratecraft.simulator import Simulator
from ratecraft.study import Study

C = TypeVar("C", bound=Component)


class Assembly:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration

    @cached_property
    def objective(self) -> Objective:
        return self.create(Objective, self.configuration.objective, "objective")

    @cached_property
    def simulator(self) -> Simulator:
        return self.create(Simulator, self.configuration.simulator, "simulator")

    def create(self, interface: type[C], choice: Choice, *keys: str) -> C:
        with self.configuration.at(*keys, within=(choice.name,)):
            return registry.create(interface, choice.name, choice.options)

    @property
    def has_problem(self) -> bool:
        given = self.configuration
        return bool(given.problem or (given.model and given.data))

    @cached_property
    def model_as_read(self) -> Model:
        model = self.configuration.model
        with self.configuration.at():
            if model is None:
                raise InputError("a model is needed: give `model` or `problem`")
        return (
            load_model(model.path, model.format, **model.options)
            if isinstance(model, File)
            else model
        )

    @cached_property
    def model(self) -> Model:
        """With the configuration's starts, fixed values, steps and pulses."""
        given = self.configuration
        if given.problem:
            return self.study.model
        model = self.model_as_read
        reader, inputs = Reader(given, model), []
        starts = reader.values(given.initial, "initial")
        started = set(map(target_name, starts))
        for name in started.intersection([*given.parameters, *given.inputs]):
            with given.at("initial", name):
                raise InputError(f"'{name}' is also given under `parameters` or `inputs`")
        for name, signal in given.inputs.items():
            with given.at("inputs", name):
                reader.require_drivable(name)
                inputs += [] if signal.column else [reader.signal(name, signal)]
        fixed = {n: v for n, one in given.parameters.items() if (v := one.fixed) is not None}
        with given.at():
            model = applied(model, starts, inputs)
            known = {name: fixed[name] for name in fixed.keys() & model.starts.keys()}
            return model.with_values(known) if known else model

    @cached_property
    def table(self) -> Dataset:
        """As its source read it."""
        data = self.configuration.data
        with self.configuration.at():
            if data is None:
                raise InputError("measurements are needed: give `data` or `problem`")
        return load_data(data.path, data.format, **data.options) if isinstance(data, File) else data

    @cached_property
    def study(self) -> Study:
        given = self.configuration
        with given.at():
            if file := given.problem:
                with reading(file.path):
                    source = source_for(ProblemSource, file.path, file.format, **file.options)
                    study = source.read(file.path)
                return estimating(study, (), given, self.objective)
            need = "matches a table to a model"
            study, unasked = registry.ask("ratecraft_match_data", need, assembly=self)
            return estimating(study, unasked, given, self.objective)

    @cached_property
    def problem(self) -> Problem:
        given = self.configuration
        tolerances = given.tolerances.model_dump(exclude_none=True)
        options = replace(DEFAULT_OPTIONS, **tolerances, workers=given.workers)
        with given.at():
            return Problem(self.study, self.objective, self.simulator, options)
