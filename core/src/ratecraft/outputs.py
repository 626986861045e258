"""The labelled array that a simulation returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.errors import suggest


@dataclass(frozen=True, eq=False)
class Outputs:
    """Values as ([sets,] [times,] outputs). Index it by an output's name, or as an array."""

    values: Floats
    names: tuple[str, ...]
    times: Floats | None
    """None for a steady state."""
    failed: Bools = field(repr=False)
    """For each set, whether it has no solution. Its values are then NaN."""
    explain: Callable[[int], str] = field(repr=False)
    """Why the set with this index failed."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.values[key]
        if key not in self.names:
            raise KeyError(f"'{key}' was not selected.{suggest(key, self.names)}")
        return self.values[..., self.names.index(key)]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape
