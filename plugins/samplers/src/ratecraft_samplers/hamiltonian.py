"""Hamiltonian Monte Carlo, in normal scores so that no path meets a bound."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from ratecraft.arrays import Floats
from ratecraft.sampling import Posterior, Sampler, State
from ratecraft_samplers.moves import accept, bounded, log_stretch, root_of, unbounded

_ACCEPTANCE = 0.75
_TRIALS = 16


class Hamiltonian(Sampler):
    """Follows the gradient along paths of random length, with a dense metric from the chains."""

    name: ClassVar[str] = "hmc"

    chains: int = Field(default=16, ge=2, le=4096)
    """How many chains advance together."""
    max_leaps: PositiveInt = 32
    """The most gradients in one path."""

    def begin(self, posterior: Posterior) -> State:
        starts = posterior.starts(self.chains + 64 + 8 * posterior.size)
        points = starts[: self.chains].copy()
        density, gradient = posterior.with_gradient(points)
        state = {"points": points, "log_density": density, "gradient": gradient}
        state |= {"root": root_of(unbounded(starts)), "leap": np.array(0.5)}
        return state | {"trials": np.array(_TRIALS)}

    def step(self, posterior: Posterior, state: State) -> None:
        rng, root = posterior.rng, state["root"]

        def force(scores: Floats, gradient: Floats) -> Floats:
            pull: Floats = gradient * np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi) - scores
            return np.nan_to_num(pull @ root)

        def energy(scores: Floats, density: Floats, momentum: Floats) -> Floats:
            total: Floats = (momentum**2).sum(axis=1) / 2 - density - log_stretch(scores)
            return total

        # A short leap now and then frees a chain from a place where the usual one is unstable.
        leap = state["leap"] * rng.uniform(0.1, 1.5, (self.chains, 1))
        scores, gradient = unbounded(state["points"]), state["gradient"]
        momentum = rng.standard_normal(scores.shape)
        before = energy(scores, state["log_density"], momentum)
        for _ in range(min(int(rng.uniform(1, 3) / state["leap"]) + 1, self.max_leaps)):
            momentum += leap / 2 * force(scores, gradient)
            scores = scores + leap * momentum @ root.T
            points = bounded(scores)
            density, gradient = posterior.with_gradient(points)
            momentum += leap / 2 * force(scores, gradient)
        is_inside = ((points > 0) & (points < 1)).all(axis=1)
        log_ratio = np.where(is_inside, before - energy(scores, density, momentum), -np.inf)
        taken = accept(rng, log_ratio, state, points=points, log_density=density, gradient=gradient)
        if state["trials"]:
            rate = 3 * state["trials"] / _TRIALS
            state["leap"] = np.minimum(
                state["leap"] * np.exp(rate * (taken.mean() - _ACCEPTANCE)), 2
            )
            state["trials"] = state["trials"] - 1

    def tune(self, posterior: Posterior, state: State, points: Floats, densities: Floats) -> None:
        """The next few steps find the leap that suits the new metric."""
        state |= {"root": root_of(unbounded(points)), "trials": np.array(_TRIALS)}
