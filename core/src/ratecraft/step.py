"""The interface of a step of a run, and what the run gives it."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ratecraft.component import Component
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


class Step(Component):
    kind: ClassVar[str] = "step"

    @abstractmethod
    def run(self, context: Context) -> StepResult: ...
