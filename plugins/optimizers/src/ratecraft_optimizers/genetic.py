"""A real-coded genetic algorithm."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from ratecraft.arrays import Floats
from ratecraft.search import Optimizer, Search
from ratecraft_optimizers.population import Population, population, reflect, rounds

Share = Annotated[float, Field(ge=0, le=1)]


class GeneticAlgorithm(Optimizer):
    """Selection by tournament, blending crossover and mutation. The best always survives."""

    name: ClassVar[str] = "ga"

    population: int = Field(default=32, ge=4)
    """Individuals in each trial."""
    trials: PositiveInt = 8
    """Independent populations, which run side by side."""
    generations: PositiveInt | None = None
    """By default 100, plus 20 for each parameter."""
    crossover: Share = 0.9
    """The chance that a child has two parents."""
    mutation: Share = 0.3
    """The chance that one coordinate of a child is changed."""
    newcomers: Share = 0.05
    """The share of each generation that is drawn afresh."""

    def minimize(self, search: Search) -> None:
        rng, trial = search.rng, np.arange(self.trials)
        with population(search, self.trials, self.population) as living:
            for _ in rounds(search, self.generations or 100 + 20 * search.size):
                children = self._mutate(self._cross(self._select(living, rng), rng), rng)
                fresh = rng.random(living.values.shape) < self.newcomers
                children[fresh] = rng.random((fresh.sum(), search.size))
                values = living.evaluate(children)
                best, worst = (trial, living.values.argmin(axis=1)), (trial, values.argmax(axis=1))
                children[worst], values[worst] = living.points[best], living.values[best]
                living.points, living.values = children, values

    def _select(self, living: Population, rng: np.random.Generator) -> Floats:
        """Two parents for each child: the best of three each."""
        trial = np.arange(self.trials)[:, None]
        ranks = rng.integers(self.population, size=(3, 2, *living.values.shape)).min(axis=0)
        parents: Floats = living.points[trial, living.values.argsort(axis=1)[trial, ranks]]
        return parents

    def _cross(self, parents: Floats, rng: np.random.Generator) -> Floats:
        """A point near the line through both parents, which lets a lineage follow a valley."""
        mother, father = parents
        each = (*mother.shape[:2], 1)
        weight = rng.uniform(-0.5, 1.5, each) + rng.uniform(-0.5, 0.5, mother.shape)
        children: Floats = mother + (rng.random(each) < self.crossover) * weight * (father - mother)
        return children

    def _mutate(self, children: Floats, rng: np.random.Generator) -> Floats:
        trial, child = np.nonzero(rng.random(children.shape[:2]) < self.mutation)
        coordinate = rng.integers(children.shape[2], size=len(child))
        reach = 10 ** rng.uniform(-3, 0, len(child))
        children[trial, child, coordinate] += reach * rng.standard_normal(len(child))
        return reflect(children)
