"""Design for a behaviour, and its robustness, for Ratecraft."""

from collections.abc import Sequence

from ratecraft.component import Component
from ratecraft.errors import InputError, listing
from ratecraft.hooks import hookimpl
from ratecraft.result import StepResult
from ratecraft.step import Context, Step
from ratecraft.study import Study
from ratecraft_robustness import tuning
from ratecraft_robustness.behaviours.curves import Output, TargetCurve
from ratecraft_robustness.behaviours.oscillation import Oscillation
from ratecraft_robustness.behaviours.responses import Adaptation, FoldChange, Settling
from ratecraft_robustness.behaviours.temporal import TemporalLogic
from ratecraft_robustness.comparing import CompareDesigns
from ratecraft_robustness.robustness import Robustness
from ratecraft_robustness.scanning import Scan
from ratecraft_robustness.sensitivity import Sensitivity
from ratecraft_robustness.synthesis import Synthesis


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [
        *(TemporalLogic, Oscillation, Settling, FoldChange, Adaptation, TargetCurve, Output),
        *(Robustness, CompareDesigns, Synthesis, Sensitivity, Scan),
    ]


@hookimpl
def ratecraft_after_step(step: Step, context: Context, result: StepResult) -> StepResult | None:
    return tuning.outcome(context, result) if step.name == "fit" else None


@hookimpl(tryfirst=True)
def ratecraft_propose_bounds(study: Study, names: Sequence[str]) -> dict[str, Sequence[float]]:
    if not study.dataset.observables:
        raise InputError(f"give bounds for {listing(names)}: with no data, nothing suggests any")
    return {}
