"""The sample step."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from ratecraft.arrays import Floats
from ratecraft.checkpoint import Checkpoint
from ratecraft.choice import AS_CHOICE, chosen_from, nested
from ratecraft.errors import InputError, UnsupportedError
from ratecraft.objective import Score
from ratecraft.problem import Problem
from ratecraft.result import StepResult
from ratecraft.sampling import Draws, Sampler, SamplingStep
from ratecraft.search import BatchFunction
from ratecraft.search.box import Box
from ratecraft.step import Context
from ratecraft_samplers.chains import Chains, Schedule
from ratecraft_samplers.exact_rows import repeated_starts, without_rows
from ratecraft_samplers.mixture_sampler import MixtureSampler
from ratecraft_samplers.outcome import Outcome
from ratecraft_samplers.predictive import predictive

_DEFAULT_SECONDS = 600


class Sample(SamplingStep, Schedule):
    """Draws parameters from their posterior distribution."""

    name: ClassVar[str] = "sample"

    sampler: Annotated[Sampler, chosen_from(Sampler), AS_CHOICE] = Field(
        default_factory=MixtureSampler
    )
    """A name. Its options go beside it, or under it as in `{tempering: {temperatures: 24}}`."""
    level: float = Field(default=0.95, gt=0, lt=1)
    """The probability inside each credible interval and band."""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and not given.keys() & {"draws", "max_evaluations"}:
            given = {"time_limit": _DEFAULT_SECONDS, **given}
        return nested(given, cls, Sampler, MixtureSampler.name)

    def check(self, context: Context) -> None:
        problem = context.problem
        if not problem.parameters:
            raise InputError("there is nothing to sample: no parameter is estimated")
        if type(problem.score).log_likelihood is Score.log_likelihood:
            raise UnsupportedError("sampling needs a likelihood, and this objective has none")
        Box(problem.parameters)  # refuses infinite bounds

    def run(self, context: Context) -> StepResult:
        start = context.estimates()  # first, as the fit may widen the problem's bounds
        assembly, problem = context.assembly, context.problem
        sampled, is_exact = problem, np.zeros(len(problem.study.dataset.measurements), dtype=bool)
        if assembly.configuration.problem is None:  # a PEtab problem states its own likelihood
            is_exact = repeated_starts(problem, start)
        if is_exact.any():
            study = without_rows(problem.study, is_exact)
            sampled = context.track(assembly.problem_for(assembly.objective, study))
        chains = Chains(sampled, start, self.sampler, self, context.rng, context.progress)
        context.provisional = lambda: (
            Outcome(chains, self.level).result() if chains.state else StepResult(summary={})
        )
        chains.run(context.checkpoint)
        outcome = Outcome(chains, self.level)
        result = outcome.result()
        added = StepResult(summary={}, findings=outcome.against_fit(problem, start))
        with suppress(UnsupportedError):  # an objective need not predict
            bands = predictive(problem, outcome.values, ~is_exact, self.level, context.rng)
            added = added.merged(bands)
        return result.merged(added)

    def draw(
        self, context: Context, problem: Problem | BatchFunction, start: Floats | None
    ) -> Draws:
        """It saves no state, since the calling step may have states of its own."""
        chains = Chains(problem, start, self.sampler, self, context.rng, context.progress)
        chains.run(Checkpoint())
        return Outcome(chains, self.level).draws()
