"""The interface of a step of a run, and what the run gives it."""

from abc import ABC, abstractmethod
from typing import ClassVar, cast

import numpy as np

from ratecraft.component import Component
from ratecraft.editing import applied
from ratecraft.model import Model
from ratecraft.problem import Problem
from ratecraft.result import StepResult


class Context(ABC):
    """One step's view of its run. The model and problem load when first asked for."""

    @property
    @abstractmethod
    def model(self) -> Model: ...

    @property
    @abstractmethod
    def problem(self) -> Problem: ...

    @property
    @abstractmethod
    def rng(self) -> np.random.Generator:
        """This step's own stream, from the run's seed."""

    @property
    @abstractmethod
    def results(self) -> dict[str, StepResult]:
        """Those of the earlier steps, by name."""

    @abstractmethod
    def progress(self, fraction: float | None, text: str) -> None:
        """Cheap enough to call for every batch."""

    def fitted(self, fit: StepResult) -> Model:
        """The model with a fit's estimates, and the starts and inputs of its sole experiment."""
        study = self.problem.study
        estimates = cast(dict[str, float], fit.summary["parameters"])
        model, experiments = study.model, study.dataset.experiments
        if len(experiments) == 1 and len(experiments[0].periods) == 1:
            model = applied(model, experiments[0].initial, experiments[0].inputs)
        return model.with_values({name: estimates[name] for name in estimates.keys() & model.names})


class Step(Component):
    kind: ClassVar[str] = "step"

    def check(self, context: Context) -> None:
        """Raises `InputError` if the step cannot run. Every step is asked before the first runs."""

    @abstractmethod
    def run(self, context: Context) -> StepResult: ...
