"""A model, its data and its unknowns: all that a problem is made from."""

from collections import Counter
from typing import Self

from pydantic import model_validator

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

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, count in Counter(self.parameter_names).items():
            if count > 1:
                raise ValueError(f"'{name}' is estimated more than once")
        return self
