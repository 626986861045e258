"""Scatter search with local refinement."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from ratecraft.arrays import Floats
from ratecraft.search import End, Optimizer, Search
from ratecraft_optimizers.descent import Descent
from ratecraft_optimizers.population import Population, reflect, rounds


class ScatterSearch(Optimizer):
    """A small reference set, combined pair by pair, with local searches from its members."""

    name: ClassVar[str] = "scatter"

    members: int = Field(default=16, ge=3)
    """The size of the reference set."""
    cycles: PositiveInt = 20
    """Each ends with local searches, and replaces the members that are stuck."""
    combinations: PositiveInt = 5
    """How often in a cycle every member is combined with every other."""

    def minimize(self, search: Search) -> None:
        reference = Population(search, 1, self.members)
        points, values = reference.points[0], reference.values[0]
        for _ in rounds(search, self.cycles):
            before = values.copy()
            for _ in range(self.combinations):
                self._combine(reference, search.rng)
            starts = list(map(End, values, points.copy()))
            for index, end in Descent(search).run(starts):
                values[index], points[index] = end.value, end.point
                if before[index] - end.value <= search.resolution:
                    search.ends.pop()  # staying put is not finding again
            order = values.argsort()
            stuck = ~(before - values > search.resolution)
            stuck[order[1:]] |= np.diff(values[order]) <= search.resolution
            stuck[order[0]] = False
            points[stuck] = search.rng.random((stuck.sum(), search.size))
            values[stuck] = search.evaluate(points[stuck])

    def _combine(self, reference: Population, rng: np.random.Generator) -> None:
        """Each member's best child replaces it, if better, and then tries going as far again."""
        parents = reference.points[0].copy()
        children = self._children(parents, reference.values[0], rng)
        chosen = children[np.arange(self.members), reference.evaluate(children).argmin(axis=1)]
        reference.offer(chosen[None])
        reference.offer(reflect(chosen + rng.random(chosen.shape) * (chosen - parents))[None])

    def _children(self, points: Floats, values: Floats, rng: np.random.Generator) -> Floats:
        """A random point in a box around each member, for each partner.

        The box is as wide as the two are apart, and shifts towards the better by their ranks.
        """
        own = np.arange(self.members)[:, None]
        partner = (own + np.arange(1, self.members)) % self.members
        rank = values.argsort().argsort()
        shift = (rank[own] - rank[partner])[..., None] / (self.members - 1)
        half = (points[partner] - points[own]) / 2
        return reflect(points[own] + half * (shift + rng.uniform(-1, 1, half.shape)))
