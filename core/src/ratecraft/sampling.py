"""The interface of a sampling method, and the draws that any step may ask for."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ratecraft import registry
from ratecraft.arrays import Floats
from ratecraft.component import Component
from ratecraft.problem import Problem
from ratecraft.result import StepResult
from ratecraft.search import BatchFunction
from ratecraft.step import Context, Step

State: TypeAlias = dict[str, NDArray[Any]]
"""All that a sampler remembers. `points` and `log_density` have a row for each posterior chain."""


class Posterior(Protocol):
    """A density over the unit box, with the priors and the scales' Jacobians in it."""

    size: int
    rng: np.random.Generator

    def affords(self, evaluations: int) -> bool:
        """Whether so many more would leave most of the budget for the chains."""

    def starts(self, count: int) -> Floats:
        """Distinct points of finite density, spread around the fit."""

    def log_density(self, points: Floats, rough: bool = False) -> Floats:
        """`-inf` outside the box and where a solve fails. A rough value only serves to explore."""

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        """The log density and its gradient."""


class Sampler(Component):
    """Markov chains in lock-step. Burn-in, thinning, stopping and checkpoints are done for it.

    class RandomWalk(Sampler):
        name = "walk"

        def step(self, posterior, state):
            proposed = posterior.rng.normal(state["points"], 0.01)
            density = posterior.log_density(proposed)
            taken = density - state["log_density"] > -posterior.rng.exponential(size=self.chains)
            state["points"][taken], state["log_density"][taken] = proposed[taken], density[taken]
    """

    kind: ClassVar[str] = "sampler"

    chains: int = Field(default=32, ge=2, le=4096)
    """How many chains advance together."""

    def begin(self, posterior: Posterior) -> State:
        points = posterior.starts(self.chains)
        return {"points": points, "log_density": posterior.log_density(points)}

    @abstractmethod
    def step(self, posterior: Posterior, state: State) -> None:
        """Moves every chain once, in a way that leaves the posterior as it is."""

    def tune(self, posterior: Posterior, state: State, points: Floats, densities: Floats) -> None:
        """Learns, ever more rarely, from recent (chains, draws, size) and their log densities."""

    def findings(self, state: State) -> Iterable[str]:
        """What a user must know about this method's run, in plain sentences."""
        return ()


class Draws(NamedTuple):
    """Draws from a posterior. Each diagnostic has a value for each parameter, or NaN."""

    names: list[str]
    values: Floats
    """(chains, draws, parameters), in natural units and without the burn-in."""
    r_hat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    converged: bool
    evaluations: int
    findings: tuple[str, ...]
    """What a user must know about the chains, such as that they have not converged."""
    result: Callable[[], StepResult]
    """Makes the summary, table, figures and NetCDF file that the `sample` step gives."""

    @property
    def pooled(self) -> Floats:
        """(chains * draws, parameters)"""
        return self.values.reshape(-1, len(self.names))


class SamplingStep(Step):
    """The `sample` step, as other steps use it."""

    @abstractmethod
    def draw(
        self, context: Context, problem: Problem | BatchFunction, start: Floats | None
    ) -> Draws: ...


def sample(
    context: Context, problem: Problem | BatchFunction, start: Floats | None = None, **options: Any
) -> Draws:
    """Samples with the `sample` step's options, from a good set in natural units if one is known.

    A `BatchFunction` gives minus the log-likelihood, and its parameters give the priors.
    """
    return registry.create(SamplingStep, "sample", options).draw(context, problem, start)
