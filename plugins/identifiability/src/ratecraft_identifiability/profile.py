"""The profile step."""

import math
import time
from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field, PositiveFloat

from ratecraft.errors import InputError, listing, suggest
from ratecraft.result import StepResult
from ratecraft.search.box import Box
from ratecraft.step import Context, Step
from ratecraft_identifiability import verdicts
from ratecraft_identifiability.evidence import Confidence
from ratecraft_identifiability.profile_result import ProfileResult, unfinished
from ratecraft_identifiability.profiler import Profiler

_MOST_WIDENINGS = 2


class Profile(Step, Confidence):
    """Intervals from the profile likelihood, and which parameters the data determine."""

    name: ClassVar[str] = "profile"

    parameters: tuple[str, ...] = ()
    """By default all that are estimated."""
    simultaneous: bool = False
    """Whether the level is for all parameters at once, and not for each."""
    points: int = Field(5, ge=2, le=50)
    """About how many refits lie between the optimum and an end."""
    time_limit: PositiveFloat | None = None
    """Seconds after which unfinished profiles are left undetermined."""

    def check(self, context: Context) -> None:
        require_estimated(context, self.parameters)

    def run(self, context: Context) -> StepResult:
        estimates = context.estimates()
        profiler = Profiler(
            context.problem,
            list(dict.fromkeys(self.parameters or context.problem.parameter_names)),
            self.level,
            self.simultaneous,
            self.corrects(context),
            self.points,
            time.monotonic() + (self.time_limit or math.inf),
            context.progress,
        )
        context.provisional = lambda: unfinished(profiler)
        rivals = list(context.require("fit").arrays.get("ends", ()))
        sides = profiler.run(estimates, rivals)
        for _ in range(_MOST_WIDENINGS):
            moves = list(verdicts.chosen_too_near(profiler, sides))
            if not moves or profiler.is_halted:
                break
            wider: dict[str, dict[str, float]] = {}
            for name, key, bound in moves:
                wider.setdefault(name, {})[key] = bound
            context.revise(wider)
            profiler.problem = context.problem
            sides = profiler.run(profiler.optimum, rivals)
        gain = float(context.problem.objective(estimates)) - profiler.value
        result = ProfileResult(profiler, sides, context.rng).result(gain)
        if not (revised := context.revised):
            return result
        finding = f"The bounds chosen for {listing([*revised])} were widened to hold the profiles."
        return result.merged(StepResult(summary={"revised": revised}, findings=(finding,)))


def require_estimated(context: Context, names: Sequence[str] = ()) -> None:
    estimated = context.problem.parameter_names
    if not estimated:
        raise InputError("no parameter is estimated")
    for name in names:
        if name not in estimated:
            raise InputError(f"'{name}' is not estimated.{suggest(name, estimated)}")
    Box(context.problem.parameters)  # refuses bounds that cannot be searched


def profiled(context: Context) -> StepResult:
    """The run's profiles, which are made now if there are none."""
    context.require("fit")
    return context.require("profile")
