"""Gene networks over finite fields for Ratecraft."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft_finite_field.formats.components import WRITERS, BnetSource, GfnSource, QualSource
from ratecraft_finite_field.steps.options import Calls, Discretise, Dynamics, InferNetwork


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    steps: list[type[Component]] = [Calls, Discretise, InferNetwork, Dynamics]
    return [*steps, BnetSource, GfnSource, QualSource, *WRITERS]
