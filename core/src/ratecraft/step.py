"""The interface of a step of a run, and what the run gives it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from ratecraft.component import Component
from ratecraft.editing import as_measured
from ratecraft.model import Model
from ratecraft.problem import Problem
from ratecraft.result import StepResult

if TYPE_CHECKING:
    from ratecraft.assembly import Assembly

Progress = Callable[[str, float | None, str], None]
"""Told a step's name, the share of it that is done, and a few words."""


@dataclass
class Context:
    """One step's view of its run. The model and problem load when first asked for."""

    assembly: "Assembly"
    label: str
    results: dict[str, StepResult]
    """Those of the earlier steps, by name."""
    report: Progress | None = None

    @property
    def model(self) -> Model:
        return self.assembly.model

    @property
    def problem(self) -> Problem:
        return self.assembly.problem

    @cached_property
    def rng(self) -> np.random.Generator:
        """This step's own stream. It is keyed by name, so adding a step changes no other's."""
        seed = self.assembly.configuration.seed
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[*self.label.encode()]))

    def progress(self, fraction: float | None, text: str) -> None:
        """Cheap enough to call for every batch."""
        if self.report:
            self.report(self.label, fraction, text)

    def fitted(self, fit: StepResult) -> Model:
        """The model with a fit's estimates, and the starts and inputs of its sole experiment."""
        estimates = cast(dict[str, float], fit.summary["parameters"])
        study = self.problem.study
        model = as_measured(study.model, study.dataset) or study.model
        return model.with_values({name: estimates[name] for name in estimates.keys() & model.names})


class Step(Component):
    kind: ClassVar[str] = "step"

    def check(self, context: Context) -> None:
        """Raises `InputError` if the step cannot run. Every step is asked before the first runs."""

    @abstractmethod
    def run(self, context: Context) -> StepResult: ...
