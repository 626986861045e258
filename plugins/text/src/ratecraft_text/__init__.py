"""Reaction text and ODE text as Ratecraft models."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft_text.components import OdeSource, OdeWriter, ReactionSource, ReactionWriter


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [ReactionSource, OdeSource, ReactionWriter, OdeWriter]
