"""The objective for samples at steady state."""

from typing import ClassVar, Literal

from ratecraft import registry
from ratecraft.objective import Objective, Score
from ratecraft.simulator import Simulator
from ratecraft.study import Study
from ratecraft_metabolic.likelihood import SteadyLikelihood
from ratecraft_metabolic.pools import Pools


class SteadyState(Objective):
    """Minus the log-likelihood of steady-state samples, with their starts integrated out."""

    name: ClassVar[str] = "steady-state"

    starts: Literal["unobserved", "known"] = "unobserved"
    """Whether the conserved totals are estimated and differ between samples, or are the model's."""

    def complete(self, study: Study) -> Study:
        study = registry.create(Objective, "gaussian").complete(study)
        return Pools(study).added() if self.starts == "unobserved" else study

    def bind(self, study: Study, simulator: Simulator) -> Score:
        return SteadyLikelihood(study, simulator, self.starts == "unobserved")
