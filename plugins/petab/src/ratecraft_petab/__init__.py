"""PEtab problems in and out for Ratecraft."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft_petab.components import PetabSource, PetabWriter

if TYPE_CHECKING:
    from ratecraft.result import StepResult
    from ratecraft.step import Context, Step


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [PetabSource, PetabWriter]


@hookimpl
def ratecraft_after_step(step: Step, context: Context, result: StepResult) -> StepResult | None:
    if step.name != "fit" or not context.model.has_equations:
        return None
    if not context.problem.study.dataset.observables:
        return None
    from ratecraft_petab.fitted import fit_tables

    return fit_tables(context.problem, cast(dict[str, float], result.summary["parameters"]))
