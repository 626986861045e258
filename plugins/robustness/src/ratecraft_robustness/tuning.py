"""What a fit of a behaviour has achieved."""

from typing import cast

import numpy as np

from ratecraft.result import StepResult, Table
from ratecraft.step import Context
from ratecraft_robustness import figures
from ratecraft_robustness.behaviours.watch import Behaviour, Watch


def outcome(context: Context, fit: StepResult) -> StepResult | None:
    behaviour, problem = context.assembly.objective, context.problem
    if not (isinstance(behaviour, Behaviour) and isinstance(problem.score, Watch)):
        return None
    estimates = cast(dict[str, float], fit.summary["parameters"])
    best = np.array([estimates[name] for name in problem.parameter_names])
    value, *found = problem.score.measure(best[None], problem.options)[0].tolist()
    features = dict(zip(problem.score.observer.measures, found, strict=True))
    works = None if behaviour.cutoff is None else value <= behaviour.cutoff
    verdicts = {
        True: "The tuned design has the wanted behaviour.",
        False: "No design with the wanted behaviour was found: this one only comes nearest.",
    }
    table = Table(
        title="The tuned design",
        columns=("feature", "value"),
        rows=tuple(features.items()),
        shown=True,
    )
    return StepResult(
        summary={"works": works, "features": dict(features)},
        findings=() if works is None else (verdicts[works],),
        tables={"features": table} if features else {},
        figures=figures.of_behaviour(problem, best, "The tuned design"),
    )
