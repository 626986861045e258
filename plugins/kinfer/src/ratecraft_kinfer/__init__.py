"""Rates from increments of the concentrations, and ranges for them from slopes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, cast

from pydantic import Field, PositiveFloat

from ratecraft.component import Component, InputPath
from ratecraft.hooks import hookimpl
from ratecraft.objective import Objective, Score
from ratecraft.result import StepResult
from ratecraft.simulator import Simulator
from ratecraft.step import Context, Step
from ratecraft.study import Study


class Increments(Objective):
    """Minus the log-likelihood of the changes between measurements. It solves no equation."""

    name: ClassVar[str] = "increments"

    rule: Literal["trapezoid", "euler"] = "trapezoid"
    """How a rate is integrated from one measurement to the next."""
    noise: Literal["shared", "per-species"] = "shared"
    """One level `sigma`, or `sigma_NAME` for each column, where the data give none."""
    partial: bool = False
    """Whether to leave out the data and parameters that it cannot use, and the noise model."""

    def complete(self, study: Study) -> Study:
        from ratecraft_kinfer.estimating import usable_part, with_levels, without_starts

        study = usable_part(study) if self.partial else without_starts(study)
        return with_levels(study, self.noise == "shared")

    def bind(self, study: Study, simulator: Simulator) -> Score:
        from ratecraft_kinfer import estimating, rules

        return estimating.scored(study, getattr(rules, self.rule), self.partial)


class Ranges(Step):
    """Ranges for the rates from the slopes of the data, or from a file."""

    name: ClassVar[str] = "ranges"

    file: InputPath | None = None
    """A ranges file, whose lines become the bounds of later steps. Nothing is then computed."""
    error: PositiveFloat | None = Field(default=None, allow_inf_nan=False)
    """The standard deviation of a value that has no `_sd`. By default, the data's roughness."""
    draws: int = Field(default=100, ge=10)
    """Noisy copies of the data, through which that error is propagated."""

    def check(self, context: Context) -> None:
        from ratecraft_kinfer import ranges

        if self.file:
            ranges.from_file(self.file, context)
        else:
            ranges.slope_problem(context.problem)

    def run(self, context: Context) -> StepResult:
        from ratecraft_kinfer import ranges

        if self.file:
            result = ranges.from_file(self.file, context)
        else:
            result = ranges.from_slopes(context, self.error, self.draws)
        context.revise(cast(Any, result.summary["revised"]))
        return result


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [Increments, Ranges]


@hookimpl
def ratecraft_propose_bounds(study: Study, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
    from ratecraft_kinfer.bounds import bounds_from_slopes

    return bounds_from_slopes(study, names)


@hookimpl
def ratecraft_after_step(step: Step, context: Context, result: StepResult) -> StepResult | None:
    if step.name != "fit" or not isinstance(objective := context.assembly.objective, Increments):
        return None
    from ratecraft_kinfer.appraisal import appraisal

    return appraisal(context.problem, result, objective.rule)
