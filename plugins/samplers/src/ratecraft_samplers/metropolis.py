"""Random-walk Metropolis: plain, adaptive, and at several temperatures."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from ratecraft.arrays import Floats
from ratecraft.sampling import Posterior, Sampler, State
from ratecraft_samplers.moves import accept, covariance_root, root_of

_ACCEPTANCE = 0.25
_HOTTEST = 1e-9  # stands for a power of 0 on a log scale


class Metropolis(Sampler):
    """A random walk whose normal steps never change. They take their shape from the fit."""

    name: ClassVar[str] = "metropolis"

    step_size: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    """As a multiple of the step that is best for a normal posterior."""

    def begin(self, posterior: Posterior) -> State:
        root = root_of(posterior.starts(64 + 8 * posterior.size))
        stride = np.array(self.step_size * 2.38 / np.sqrt(posterior.size))
        return super().begin(posterior) | {"root": root, "stride": stride, "taken": np.zeros(2)}

    def step(self, posterior: Posterior, state: State) -> None:
        noise = posterior.rng.standard_normal(state["points"].shape)
        proposed = state["points"] + state["stride"] * noise @ state["root"].T
        density = posterior.log_density(proposed)
        log_ratio = density - state["log_density"]
        taken = accept(posterior.rng, log_ratio, state, points=proposed, log_density=density)
        state["taken"] += taken.mean(), 1


class AdaptiveMetropolis(Metropolis):
    """A random walk that learns the shape and the length of its steps from all the chains."""

    name: ClassVar[str] = "adaptive-metropolis"

    def tune(self, posterior: Posterior, state: State, points: Floats, densities: Floats) -> None:
        stride = state["stride"] * _stretch(state["taken"][0] / state["taken"][1])
        stride = np.minimum(stride, 3 / np.sqrt(posterior.size))
        state |= {"root": root_of(points), "stride": stride, "taken": np.zeros(2)}


class ParallelTempering(Sampler):
    """Each chain heads a ladder of ever hotter adaptive walks, whose rungs swap their points."""

    name: ClassVar[str] = "tempering"

    chains: int = Field(default=16, ge=2, le=4096)
    """How many ladders advance together."""
    temperatures: int = Field(default=16, ge=2, le=256)
    """The rungs of a ladder. The hottest roams the whole box."""

    def begin(self, posterior: Posterior) -> State:
        rungs, size = self.temperatures, posterior.size
        walkers = posterior.starts(rungs * self.chains)
        state = {
            "walkers": walkers.reshape(rungs, self.chains, size),
            "heights": posterior.log_density(walkers).reshape(rungs, self.chains),
            "powers": np.geomspace(1, _HOTTEST, rungs),
            "roots": np.tile(root_of(walkers), (rungs, 1, 1)),
            "strides": np.full(rungs, 2.38 / np.sqrt(size)),
        }
        return state | _coldest(state) | _empty_tallies(state)

    def step(self, posterior: Posterior, state: State) -> None:
        rng, walkers, heights = posterior.rng, state["walkers"], state["heights"]
        # A rung's covariance may span several modes, so some steps are much shorter.
        lengths = state["strides"][:, None] * rng.choice([1, 1, 0.3, 0.05], heights.shape)
        noise = rng.standard_normal(walkers.shape) @ state["roots"].mT
        proposed = walkers + lengths[..., None] * noise
        density = posterior.log_density(proposed.reshape(-1, posterior.size)).reshape(heights.shape)
        log_ratio = state["powers"][:, None] * (density - heights)
        taken = accept(rng, log_ratio, state, walkers=proposed, heights=density)

        # Even and odd pairs swap by turns, which carries a point straight along the ladder.
        log_ratio = -np.diff(state["powers"])[:, None] * np.diff(heights, axis=0)
        is_due = (np.arange(len(log_ratio))[:, None] + state["steps"]) % 2 == 0
        rung, chain = np.nonzero(is_due & accept(rng, log_ratio, state))
        for part in (walkers, heights):
            part[rung, chain], part[rung + 1, chain] = part[rung + 1, chain], part[rung, chain]

        offsets = walkers - state["origins"]
        state["steps"] += 1
        state["taken"] += taken.mean(axis=1)
        state["refused"] -= np.expm1(np.minimum(log_ratio, 0)).mean(axis=1)
        state["sums"] += offsets.mean(axis=1)
        state["products"] += offsets.mT @ offsets / self.chains
        state |= _coldest(state)

    def tune(self, posterior: Posterior, state: State, points: Floats, densities: Floats) -> None:
        """Also spaces the rungs so that all pairs swap equally often."""
        steps, size = state["steps"], posterior.size
        means = state["sums"] / steps
        covariances = state["products"] / steps - means[:, :, None] * means[:, None]
        state["roots"] = covariance_root(covariances, steps * self.chains)
        strides = state["strides"] * _stretch(state["taken"] / steps)
        state["strides"] = np.minimum(strides, 3 / np.sqrt(size))
        barrier = np.cumsum([0, *(state["refused"] / steps + 1e-3)])
        even = np.linspace(0, barrier[-1], self.temperatures)
        state["powers"] = np.exp(np.interp(even, barrier, np.log(state["powers"])))
        state |= _empty_tallies(state)


def _coldest(state: State) -> State:
    return {"points": state["walkers"][0], "log_density": state["heights"][0]}


def _empty_tallies(state: State) -> State:
    rungs, _, size = state["walkers"].shape
    return {
        "steps": np.array(0),
        "taken": np.zeros(rungs),
        "refused": np.zeros(rungs - 1),
        "origins": state["walkers"].mean(axis=1, keepdims=True),
        "sums": np.zeros((rungs, size)),
        "products": np.zeros((rungs, size, size)),
    }


def _stretch(acceptance: Floats) -> Floats:
    """The factor on the steps that brings their acceptance towards the best."""
    factor: Floats = np.clip(acceptance / _ACCEPTANCE, 0.1, 4) ** 0.7
    return factor
