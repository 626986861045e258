"""A Markov chain method. Priors, burn-in, diagnostics and checkpoints are done for it."""

from typing import ClassVar

import numpy as np

from ratecraft.sampling import Posterior, Sampler, State


class Example(Sampler):
    """A random walk whose every step draws its own length, over several decades."""

    name: ClassVar[str] = "example"

    def step(self, posterior: Posterior, state: State) -> None:
        rng, points = posterior.rng, state["points"]  # a row a chain, in the unit box
        proposed = rng.normal(points, 10 ** rng.uniform(-4, -1, points.shape))
        density = posterior.log_density(proposed)
        taken = density - state["log_density"] > np.log(rng.random(len(points)))
        points[taken], state["log_density"][taken] = proposed[taken], density[taken]
