"""The step that ranks designs by the log of their workable shares."""

import math
from itertools import pairwise
from typing import ClassVar

import numpy as np
from pydantic import Field

from ratecraft.configuration import Changes
from ratecraft.errors import InputError
from ratecraft.result import Figure, StepResult, Table
from ratecraft.step import Context, Step
from ratecraft_robustness import figures
from ratecraft_robustness.design import Design, Goal
from ratecraft_robustness.region.share import Share
from ratecraft_robustness.survey import Precision, Survey


class CompareDesigns(Step, Precision, Goal):
    """Ranks designs, whatever their outputs and parameters, by how likely each is to work."""

    name: ClassVar[str] = "compare-designs"

    designs: dict[str, Changes | None] = Field(min_length=2)
    """By name: the keys of the configuration, or of this step's goal, that differ for it."""

    def check(self, context: Context) -> None:
        for name in self.designs:
            try:
                Design(*self._variant(context, name))
            except InputError as error:
                error.cause = f"design '{name}': {error.cause}"
                raise

    def run(self, context: Context) -> StepResult:
        surveys = {name: Survey(*self._variant(context, name), self) for name in self.designs}
        ranking = sorted(surveys, key=lambda name: -surveys[name].share.fraction)
        shares = {name: surveys[name].share for name in ranking}
        with np.errstate(divide="ignore"):
            logs = np.log10([share[:3] for share in shares.values()])
        logs[np.isinf(logs)] = math.nan
        label = "log10 of the workable share"
        return StepResult(
            summary={
                "ranking": list(ranking),
                "designs": {name: one.summary() for name, one in surveys.items()},
                "evaluations": sum(one.design.evaluations for one in surveys.values()),
                "failed_evaluations": sum(one.design.failures for one in surveys.values()),
            },
            findings=(
                *(_contrast(*first, *second) for first, second in pairwise(shares.items())),
                *(f"'{name}': {text}" for name, one in surveys.items() for text in one.caveats()),
                "Each share is relative to the ranges of that design's parameters.",
            ),
            tables={
                "designs": Table(
                    title="Designs, from the most robust",
                    columns=("design", label, "lower", "upper"),
                    rows=tuple(
                        (name, *row) for name, row in zip(shares, logs.tolist(), strict=True)
                    ),
                ),
                "ranges": Table(
                    title="The ranges that the shares are of",
                    columns=("design", "parameter", "lower", "upper", "scale", "prior"),
                    rows=tuple(
                        (name, *row) for name in ranking for row in _ranges(surveys[name].design)
                    ),
                    shown=True,
                ),
            },
            figures={
                "designs": Figure(
                    title="Designs, from the most robust",
                    panels=(figures.bars(ranking, logs[:, 0], label, logs.T[1:], style="points"),),
                )
            },
        )

    def _variant(self, context: Context, name: str) -> tuple[Context, Goal]:
        changes = dict(self.designs[name] or {})
        own = {key: changes.pop(key) for key in Goal.model_fields if key in changes}
        is_new_goal = own.keys() & {"specification", "behaviour"} or "objective" in changes
        shared = {} if is_new_goal else {key: getattr(self, key) for key in Goal.model_fields}
        return context.variant(name, changes), Goal.model_validate(shared | own)


def _ranges(design: Design) -> list[tuple[str | float, ...]]:
    return [
        (one.name, one.lower, one.upper, one.scale, one.prior.distribution if one.prior else "")
        for one in design.parameters
    ]


def _contrast(name: str, share: Share, other_name: str, other: Share) -> str:
    if not other.fraction:
        is_clear = share.lower > other.upper
        text = f"No set was found for which '{other_name}' works"
        return f"{text}, so '{name}' is more robust." if is_clear else f"{text}."
    ratio = share.fraction / other.fraction
    down = math.hypot(
        math.log(share.fraction / share.lower), math.log(other.upper / other.fraction)
    )
    up = math.hypot(math.log(share.upper / share.fraction), math.log(other.fraction / other.lower))
    lower, upper = ratio / math.exp(down), ratio * math.exp(up)
    text = f"'{name}' is {ratio:.3g} times as likely to work as '{other_name}'"
    return f"{text} ({lower:.3g} to {upper:.3g}){'' if lower > 1 else ', which may be chance'}."
