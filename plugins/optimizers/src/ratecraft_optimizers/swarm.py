"""Particle swarm optimisation."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from ratecraft.arrays import Floats
from ratecraft.search import Optimizer, Search
from ratecraft_optimizers.population import Population, population, reflect, rounds


class ParticleSwarm(Optimizer):
    """Particles drawn towards the best places that they and their neighbours have seen."""

    name: ClassVar[str] = "pso"

    particles: int = Field(default=32, ge=2)
    """In each swarm."""
    swarms: PositiveInt = 8
    """Independent swarms, which run side by side."""
    iterations: PositiveInt | None = None
    """By default 100, plus 20 for each parameter."""
    topology: Literal["global", "local"] = "global"
    """A particle's neighbours: its whole swarm, or the two beside it on a ring."""
    inertia: float = Field(default=0.7298, ge=0, le=1)
    """The share of its velocity that a particle keeps."""
    cognitive: NonNegativeFloat = 1.4962
    """The pull of a particle's own best place."""
    social: NonNegativeFloat = 1.4962
    """The pull of its neighbours' best place."""

    def minimize(self, search: Search) -> None:
        with population(search, self.swarms, self.particles) as memory:
            position = memory.points.copy()
            velocity = (search.rng.random(position.shape) - position) / 2
            for _ in rounds(search, self.iterations or 100 + 20 * search.size):
                own, shared = search.rng.random((2, *position.shape))
                velocity *= self.inertia
                velocity += self.cognitive * own * (memory.points - position)
                velocity += self.social * shared * (self._guides(memory) - position)
                flown = position + velocity
                position = reflect(flown)
                velocity[position != flown] *= -0.5
                memory.offer(position)

    def _guides(self, memory: Population) -> Floats:
        if self.topology == "global":
            best = memory.values.argmin(axis=1, keepdims=True)
        else:
            own = np.arange(self.particles)
            ring = (own[:, None] + np.arange(-1, 2)) % self.particles
            best = ring[own, memory.values[:, ring].argmin(axis=2)]
        guides: Floats = memory.points[np.arange(self.swarms)[:, None], best]
        return guides
