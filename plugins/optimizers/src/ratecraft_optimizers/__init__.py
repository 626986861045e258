"""The fit step and the optimizers of Ratecraft."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return []
