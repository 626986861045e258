"""A model, its data and its unknowns: all that a problem is made from."""

from ratecraft.dataset import Dataset
from ratecraft.model import Model
from ratecraft.parameters import EstimatedParameter
from ratecraft.record import Record


class Study(Record):
    model: Model
    """Parameters that are not estimated have their values here."""
    dataset: Dataset
    parameters: tuple[EstimatedParameter, ...]

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)
