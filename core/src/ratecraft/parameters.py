"""The parameters that a problem estimates."""

import math
from typing import Literal, Self

from pydantic import FiniteFloat, model_validator

from ratecraft.priors import Prior
from ratecraft.record import Record


class EstimatedParameter(Record):
    """A parameter, a species' start or a compartment's size of the model, or a new name."""

    name: str
    lower: float
    upper: float
    scale: Literal["linear", "log"]
    """The scale on which it is searched. Bounds and values are always in natural units."""
    nominal: FiniteFloat | None = None
    """The value that the model or problem gives. Often an earlier optimum: searches ignore it."""
    start: FiniteFloat | None = None
    """Where one of a search's starts should begin."""
    prior: Prior | None = None
    chosen: bool = False
    """Whether Ratecraft chose the bounds, so that a fit may widen them."""

    @property
    def range(self) -> tuple[float, float]:
        """The part of the bounds that the prior allows."""
        lower, upper = self.prior.support if self.prior else (self.lower, self.upper)
        return max(self.lower, lower), min(self.upper, upper)

    @property
    def middle(self) -> float:
        """Of the bounds, on its scale."""
        if self.scale == "log":
            return math.sqrt(self.lower) * math.sqrt(self.upper)
        return (self.lower + self.upper) / 2

    def narrowed(self) -> Self:
        """With its `range` as bounds, so that a search tries nothing that the prior rules out."""
        lower, upper = self.range
        start = None if self.start is None else min(max(self.start, lower), upper)
        return self.model_copy(update={"lower": lower, "upper": upper, "start": start})

    @model_validator(mode="after")
    def _check(self) -> Self:
        bounds = f"[{self.lower:g}, {self.upper:g}]"
        if not self.lower < self.upper:
            raise ValueError(f"the lower bound of '{self.name}' must be below the upper: {bounds}")
        if self.scale == "log" and self.lower <= 0:
            raise ValueError(
                f"'{self.name}' is on a log scale, so its bounds must be positive, not {bounds}"
            )
        if not self.range[0] < self.range[1]:
            raise ValueError(f"the prior of '{self.name}' is zero all over its bounds, {bounds}")
        if self.start is not None and not self.lower <= self.start <= self.upper:
            raise ValueError(f"the start of '{self.name}', {self.start:g}, is outside {bounds}")
        return self
