"""What can be searched: a `Problem`, or a plain function of a batch."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.objective import Expansion
from ratecraft.parameters import EstimatedParameter


class Searchable(Protocol):
    """Sets are in natural units. An `rtol` of None is the tight tolerance."""

    @property
    def parameters(self) -> Sequence[EstimatedParameter]: ...

    @property
    def bulk(self) -> int: ...

    @property
    def has_cheap_gradient(self) -> bool: ...

    def limited(self, max_steps: int, /) -> Self: ...

    def objective(self, sets: Floats, rtol: float | None, /) -> Floats: ...

    def value_and_gradient(self, sets: Floats, rtol: float | None, /) -> tuple[Floats, Floats]: ...

    def expand(self, sets: Floats, rtol: float | None, /) -> Expansion: ...

    def explain_failure(self, one_set: Floats, /) -> str: ...


def without_curvature(value: Floats, gradient: Floats) -> Expansion:
    return Expansion(value, gradient, np.zeros(gradient.shape + gradient.shape[1:]))


class BatchFunction:
    """A function from (sets, parameters) to (sets,), with bounds, made searchable."""

    has_cheap_gradient = False

    def __init__(
        self,
        function: Callable[[Floats], Floats],
        bounds: Sequence[tuple[float, float] | EstimatedParameter],
    ) -> None:
        self._function = function
        self.parameters = [
            one
            if isinstance(one, EstimatedParameter)
            else EstimatedParameter(name=f"x{index}", lower=one[0], upper=one[1], scale="linear")
            for index, one in enumerate(bounds)
        ]
        self.bulk = len(bounds)

    def limited(self, max_steps: int) -> Self:
        return self

    def objective(self, sets: Floats, rtol: float | None = None) -> Floats:
        return np.asarray(self._function(sets), dtype=np.float64)

    def expand(self, sets: Floats, rtol: float | None = None) -> Expansion:
        return without_curvature(*self.value_and_gradient(sets))

    def value_and_gradient(self, sets: Floats, rtol: float | None = None) -> tuple[Floats, Floats]:
        """Central differences in one batch, which stay within the bounds."""
        count, size = sets.shape
        lower, upper, log = np.transpose(
            [(one.lower, one.upper, one.scale == "log") for one in self.parameters]
        )
        shifts = 1e-6 * np.where(log, sets, upper - lower)[:, None] * np.eye(size)
        around = np.clip(sets[:, None] + np.stack([shifts, -shifts]), lower, upper)
        values = self.objective(np.concatenate([sets, around.reshape(-1, size)]))
        above, below = values[count:].reshape(2, count, size)
        gradient = (above - below) / (around[0] - around[1]).sum(axis=2)
        return values[:count], gradient

    def explain_failure(self, one_set: Floats) -> str:
        return "the function is not finite"
