"""What a fit estimates, and how it is scored: least squares, noise models and priors."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft.objective import Objective, Score
from ratecraft.parameters import EstimatedParameter
from ratecraft.priors import JointPrior
from ratecraft.simulator import Simulator
from ratecraft.study import Study
from ratecraft_likelihood.differences import Differenced
from ratecraft_likelihood.layout import Layout
from ratecraft_likelihood.likelihood import Likelihood
from ratecraft_likelihood.noise_levels import with_noise_levels
from ratecraft_likelihood.squares import SumOfSquares

if TYPE_CHECKING:
    from ratecraft.assembly import Assembly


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


@hookimpl(trylast=True)
def ratecraft_match_data(assembly: "Assembly") -> tuple[Study, Sequence[str]]:
    from ratecraft_likelihood.matching.unknowns import unknowns

    return unknowns(assembly)


@hookimpl(trylast=True)
def ratecraft_propose_bounds(study: Study, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
    from ratecraft_likelihood.bounds import guess_bounds

    return guess_bounds(study, names)


@hookimpl(trylast=True)
def ratecraft_joint_prior(parameters: Sequence[EstimatedParameter]) -> JointPrior:
    from ratecraft_likelihood.joint_prior import IndependentPriors

    return IndependentPriors(parameters)


@hookimpl(trylast=True)
def ratecraft_differentiate(score: Score) -> Score:
    return Differenced(score)
