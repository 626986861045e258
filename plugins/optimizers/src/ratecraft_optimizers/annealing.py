"""Simulated annealing."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from ratecraft.arrays import Floats
from ratecraft.search import Optimizer, Search
from ratecraft_optimizers.population import population, reflect, rounds


class SimulatedAnnealing(Optimizer):
    """Many Metropolis chains, cooled together, each of which adapts its own step."""

    name: ClassVar[str] = "sa"

    chains: int = Field(default=64, ge=2)
    """Independent chains, which run side by side."""
    steps: PositiveInt | None = None
    """Of each chain. By default 400, plus 120 for each parameter."""
    cooling: float = Field(default=1e-6, gt=0, le=1)
    """The last temperature, as a share of the spread of the chains' values. The first is 1."""

    def minimize(self, search: Search) -> None:
        rng = search.rng
        with population(search, self.chains, 1) as memory:
            points, values = memory.points[:, 0].copy(), memory.values[:, 0].copy()
            reach = np.full((self.chains, 1), 0.1)
            for done in rounds(search, self.steps or 400 + 120 * search.size):
                draws = rng.random(points.shape)
                moving = draws <= np.maximum(draws.min(axis=1, keepdims=True), 1 / search.size)
                proposals = reflect(points + moving * reach * rng.standard_cauchy(points.shape))
                proposed = memory.offer(proposals[:, None])[:, 0]
                temperature = _spread(values) * self.cooling**done
                accepted = proposed <= values + temperature * rng.exponential(size=self.chains)
                points[accepted], values[accepted] = proposals[accepted], proposed[accepted]
                reach = np.minimum(reach * np.where(accepted, 1.1, 0.96)[:, None], 0.3)


def _spread(values: Floats) -> float:
    """A scale for the temperature that follows the objective's, whatever its sign and size."""
    solved = np.sort(values[np.isfinite(values)])
    return float(solved[len(solved) // 4] - solved[0]) if len(solved) else 0.0
