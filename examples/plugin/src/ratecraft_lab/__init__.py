"""A third party's optimizer and model format."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft_lab.cross_entropy import CrossEntropy
from ratecraft_lab.flows import Flows

RATECRAFT_API = 1


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [CrossEntropy, Flows]
