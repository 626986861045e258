"""The hooks that a plugin, found in the entry-point group `ratecraft`, may implement."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from ratecraft.component import Component
    from ratecraft.result import StepResult
    from ratecraft.step import Context, Step
    from ratecraft.study import Study

hookspec = pluggy.HookspecMarker("ratecraft")
hookimpl = pluggy.HookimplMarker("ratecraft")


@hookspec
def ratecraft_components() -> Iterable[type[Component]]:
    """Return the classes of the plugin's components."""
    return ()


@hookspec
def ratecraft_propose_bounds(study: Study, names: Sequence[str]) -> Mapping[str, Sequence[float]]:
    """Return better (lower, upper) for any of the named parameters, whose bounds are a guess."""
    return {}


@hookspec
def ratecraft_after_step(step: Step, context: Context, result: StepResult) -> StepResult | None:
    """Return whatever the plugin adds to a step's result."""
