"""Least squares and noise models for Ratecraft."""

from typing import ClassVar

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft.objective import Objective, Score
from ratecraft.simulator import Simulator
from ratecraft.study import Study
from ratecraft_likelihood.layout import Layout
from ratecraft_likelihood.likelihood import Likelihood
from ratecraft_likelihood.noise_levels import with_noise_levels
from ratecraft_likelihood.squares import SumOfSquares


class Gaussian(Objective):
    """Minus the log-likelihood. Noise is normal unless declared, and estimated unless given."""

    name: ClassVar[str] = "gaussian"

    def complete(self, study: Study) -> Study:
        return with_noise_levels(study)

    def bind(self, study: Study, simulator: Simulator) -> Score:
        return Likelihood(Layout(study), simulator)


class LeastSquares(Objective):
    """The sum of squared residuals, each divided by its standard deviation where that is given."""

    name: ClassVar[str] = "least-squares"

    def bind(self, study: Study, simulator: Simulator) -> Score:
        return SumOfSquares(Layout(study), simulator)


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [Gaussian, LeastSquares]
