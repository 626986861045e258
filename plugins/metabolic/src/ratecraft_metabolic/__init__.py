"""Steady-state data, control analysis and sites of perturbation for Ratecraft."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ratecraft.component import Component
from ratecraft.dataset import Dataset
from ratecraft.errors import InputError
from ratecraft.hooks import hookimpl
from ratecraft.sheet import NO_TIME, Sheet
from ratecraft.study import Study
from ratecraft_metabolic.coefficients import Coefficients, control_coefficients
from ratecraft_metabolic.control import Control
from ratecraft_metabolic.objective import SteadyState
from ratecraft_metabolic.perturbation import Perturbation

if TYPE_CHECKING:
    from ratecraft.assembly import Assembly

__all__ = ["Coefficients", "Control", "Perturbation", "SteadyState", "control_coefficients"]


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [SteadyState, Control, Perturbation]


@hookimpl
def ratecraft_default_objective(assembly: "Assembly") -> str | None:
    return SteadyState.name if _compares(assembly) else None


@hookimpl(tryfirst=True)
def ratecraft_match_data(assembly: "Assembly") -> tuple[Study, Sequence[str]] | None:
    table, path = assembly.data_document, getattr(assembly.configuration.data, "path", None)
    if not isinstance(assembly.objective, SteadyState):
        if isinstance(table, Sheet):  # its time column may only be misspelt
            advice = "If each row is a sample at steady state, set `objective: steady-state`"
            raise InputError(f"{NO_TIME}. {advice}", path, 1)
        return None
    from ratecraft_metabolic.sheets import as_dataset, matched

    try:
        dataset: Dataset = as_dataset(table) if isinstance(table, Sheet) else assembly.table
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None
    return matched(assembly, dataset, _compares(assembly))


def _compares(assembly: "Assembly") -> bool:
    return any(step.name == Perturbation.name for step in assembly.configuration.steps)
