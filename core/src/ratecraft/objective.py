"""The interface of anything that scores parameter sets against data."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from ratecraft.arrays import Floats
from ratecraft.component import Component
from ratecraft.errors import UnsupportedError
from ratecraft.simulator import Simulator, SolveOptions
from ratecraft.study import Study


class Expansion(NamedTuple):
    """A score to second order around each set, by natural units."""

    value: Floats
    """(sets,), `inf` where a set fails."""
    gradient: Floats
    """(sets, parameters)"""
    curvature: Floats
    """(sets, parameters, parameters), positive semi-definite: the Fisher information."""


class Score(ABC):
    """An objective bound to a study. Sets are (sets, parameters), in natural units.

    Only `value` is required. Priors are not part of a score: the problem adds them.
    """

    @abstractmethod
    def value(self, sets: Floats, options: SolveOptions) -> Floats:
        """What is minimised, as (sets,); `inf` where a set fails."""

    def log_likelihood(self, sets: Floats, options: SolveOptions) -> Floats:
        raise UnsupportedError("this objective has no likelihood")

    def expand(self, sets: Floats, options: SolveOptions) -> Expansion | None:
        """None if the objective has no derivatives of its own."""
        return None

    def predict(self, sets: Floats, options: SolveOptions) -> Floats:
        """The model's value for each measurement, as (sets, measurements)."""
        raise UnsupportedError("this objective makes no predictions")

    def explain_failure(self, parameters: Floats, options: SolveOptions) -> str:
        """Why one set scores `inf`."""
        return "the objective is not finite"


class Objective(Component):
    kind: ClassVar[str] = "objective"

    def complete(self, study: Study) -> Study:
        """The study with whatever else this objective estimates, such as noise levels."""
        return study

    @abstractmethod
    def bind(self, study: Study, simulator: Simulator) -> Score:
        """Makes a completed study ready to score."""
