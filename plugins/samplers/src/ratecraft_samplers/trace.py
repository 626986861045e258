"""The draws that are kept, in bounded memory."""

from dataclasses import dataclass, field

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.sampling import State


@dataclass
class Trace:
    """Every `thin`-th step. When more than `most` would be kept, `thin` doubles."""

    thin: int
    most: int
    forgets: bool
    """Whether the first half of the steps is burn-in, however many they become."""
    steps: int = 0
    rows: list[Floats] = field(default_factory=list)
    """Each is (chains, size + 1): the points and then their log density."""

    def add(self, state: State) -> None:
        self.steps += 1
        if self.steps % self.thin:
            return
        self.rows.append(np.column_stack([state["points"], state["log_density"]]))
        number = self.steps // self.thin
        if self.forgets:
            del self.rows[: number // 2 - number]
        if len(self.rows) > self.most:
            self.rows, self.thin = self.rows[-1 - number % 2 :: -2][::-1], 2 * self.thin
