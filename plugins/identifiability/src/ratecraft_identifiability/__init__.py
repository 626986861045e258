"""Which parameters the data determine, how well, and what to measure next."""

import numpy as np

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft.result import StepResult
from ratecraft.step import Context, Step, latest_estimates
from ratecraft_identifiability.asymptotic import Intervals
from ratecraft_identifiability.bootstrap import Bootstrap
from ratecraft_identifiability.comparison import Compare
from ratecraft_identifiability.design import Design
from ratecraft_identifiability.prediction import Predict
from ratecraft_identifiability.profile import Profile
from ratecraft_identifiability.structure import Structure


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [Intervals, Profile, Structure, Predict, Design, Bootstrap, Compare]


@hookimpl
def ratecraft_after_step(step: Step, context: Context, result: StepResult) -> StepResult | None:
    if step.name != "fit" or not context.assembly.objective.needs_data:
        return None
    estimates = latest_estimates({"fit": result})
    names = context.problem.parameter_names
    return Intervals().after_fit(context, np.array([estimates[name] for name in names]))
