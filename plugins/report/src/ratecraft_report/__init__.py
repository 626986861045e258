"""Figures of Ratecraft results."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return []
