"""The range that a feature should be in."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ratecraft.arrays import Floats
from ratecraft.record import Options

Duration = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_TOLERANCE = 1.05


class Wanted(Options):
    """Also written `[min, max]`, or as one number, which stands for all within 5 % of it."""

    min: float = Field(0, ge=0, allow_inf_nan=False)
    max: PositiveFloat = math.inf

    def shortfall(self, values: Floats) -> Floats:
        """From -1 to 1, and negative inside. Of two ends, it is least at their geometric mean."""
        if self.min and self.max < math.inf:
            middle, reach = math.sqrt(self.min * self.max), math.log(self.max / self.min) / 2
            ratio = np.square(np.log(np.maximum(values, 0) / middle) / reach)
        else:
            ratio = self.min / np.maximum(values, 0) if self.min else values / self.max
        shortfall: Floats = 1 - 2 / (1 + np.maximum(ratio, 0))
        return np.where(np.isnan(values), 1, shortfall)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, int | float):
            given = given / _TOLERANCE, given * _TOLERANCE
        if isinstance(given, list | tuple) and len(given) == 2:
            return {"min": given[0], "max": given[1]}
        if not isinstance(given, dict | cls):
            raise ValueError("expected a number, [min, max], {min: a} or {max: b}")
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min >= self.max or (self.min, self.max) == (0, math.inf):
            raise ValueError("give a `min`, a `max`, or a `min` that is below the `max`")
        return self
