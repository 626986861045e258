"""Runs any sampler: burn-in, tuning, thinning, checkpoints, and the decision to stop."""

from collections.abc import Callable

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from ratecraft.arrays import Floats
from ratecraft.checkpoint import Checkpoint
from ratecraft.problem import Problem
from ratecraft.record import Options
from ratecraft.sampling import Sampler, State
from ratecraft.search import BatchFunction
from ratecraft_samplers.diagnostics import passes
from ratecraft_samplers.posterior import BoxPosterior
from ratecraft_samplers.trace import Trace

_FIRST_REVIEW = 24
_GROWTH = 1.35  # of the number of steps from one review to the next
_MOST_KEPT = 1000  # in each chain, unless the options need more
_LEAST_TO_STOP = 150  # draws in each chain; fewer would leave the intervals' ends coarse
_SOLVER_ERROR = 0.01  # in the log density


class Schedule(Options):
    ess: float = Field(default=400, gt=0, le=1e7)
    """The bulk and tail effective sample size that every parameter must exceed."""
    r_hat: float = Field(default=1.01, gt=1)
    """The rank-normalised R-hat that every parameter must be below."""
    draws: PositiveInt | None = Field(default=None, le=10**7)
    """Keep exactly so many draws a chain, in place of running until convergence."""
    burn_in: NonNegativeInt | None = None
    """Steps to tune on and discard. By default, the first half of the run."""
    thin: PositiveInt = 1
    """Keep one step in so many. A long run thins further, unless `draws` is given."""
    time_limit: float | None = Field(default=None, gt=0)
    """Seconds after which sampling stops. It is 600 if nothing else limits the run."""
    max_evaluations: PositiveInt | None = None
    """The parameter sets after which sampling stops."""


class Chains:
    def __init__(
        self,
        problem: Problem | BatchFunction,
        start: Floats | None,
        sampler: Sampler,
        schedule: Schedule,
        rng: np.random.Generator,
        progress: Callable[[float | None, str], None],
    ) -> None:
        self.sampler, self.schedule, self._progress = sampler, schedule, progress
        self.posterior = BoxPosterior(
            problem, start, rng, schedule.time_limit, schedule.max_evaluations, self._report
        )
        self.burn_in = schedule.burn_in
        if schedule.draws and self.burn_in is None:
            self.burn_in = max(schedule.draws * schedule.thin, 10 * _FIRST_REVIEW)
        self.state: State = {}
        self.trace = Trace(schedule.thin, _MOST_KEPT, forgets=True)
        self.stopped = "interrupted"
        self._review_at, self._slowest = _FIRST_REVIEW, 0

    @property
    def values(self) -> Floats:
        """(chains, draws, parameters), in natural units."""
        return self.posterior.box.natural(self.rows[..., :-1])

    @property
    def rows(self) -> Floats:
        """(chains, draws, size + 1). Before the first draw, where the chains stand."""
        current = np.column_stack([self.state["points"], self.state["log_density"]])
        return np.stack(self.trace.rows or [current], axis=1)

    @property
    def is_burning_in(self) -> bool:
        return self.burn_in is not None and self.trace.forgets

    def run(self, checkpoint: Checkpoint) -> None:
        """Until `stopped` gives the reason."""
        posterior, cost = self.posterior, 0
        with np.errstate(all="ignore"):  # a failed set's density is -inf, and is never accepted
            posterior.tighten(posterior.starts(16), _SOLVER_ERROR)
            if saved := checkpoint.restore():
                self._restore(dict(saved))
            else:
                self._begin()
            while not (reason := self._exhausted(cost)):
                checkpoint.offer(self._snapshot)
                before = posterior.evaluations
                self.sampler.step(posterior, self.state)
                cost = posterior.evaluations - before
                self.trace.add(self.state)
                if reason := self._review():
                    break
        self.stopped = reason

    def _begin(self) -> None:
        self.state = self.sampler.begin(self.posterior)
        self.posterior.failures = 0  # those of a search far and wide say nothing of the posterior
        self._open_trace(forgets=self.burn_in != 0)

    def _open_trace(self, forgets: bool) -> None:
        needed = max(_MOST_KEPT, int(4 * self.schedule.ess) // len(self.state["points"]))
        most = needed if forgets else self.schedule.draws or needed
        self.trace, self._review_at = Trace(self.schedule.thin, most, forgets), _FIRST_REVIEW

    def _exhausted(self, cost: int) -> str:
        if self.posterior.spent()[0] >= 1:
            return "time_limit"
        return "max_evaluations" if self.posterior.spent(cost)[1] > 1 else ""

    def _review(self) -> str:
        """Tunes when that is due, and returns any reason to stop."""
        trace, draws = self.trace, self.schedule.draws
        if self.is_burning_in and trace.steps == self.burn_in:
            self._open_trace(forgets=False)
        elif draws and not trace.forgets and len(trace.rows) == draws:
            return "draws"
        elif trace.steps >= self._review_at and trace.rows:
            self._review_at = max(int(trace.steps * _GROWTH), trace.steps + _FIRST_REVIEW)
            if self.posterior.tighten(self.state["points"], 5 * _SOLVER_ERROR):
                self._begin()  # the chains have come to where the solver was too loose
            elif not (draws or self.is_burning_in) and self._has_converged():
                return "converged"
            elif trace.forgets:
                rows = self.rows
                self.sampler.tune(self.posterior, self.state, rows[..., :-1], rows[..., -1])
        return ""

    def _has_converged(self) -> bool:
        if len(self.trace.rows) < _LEAST_TO_STOP:
            return False
        values, size = self.values, self.posterior.size
        for column in np.roll(np.arange(size), -self._slowest):
            self._report()
            if not passes(values[..., column], self.schedule.r_hat, self.schedule.ess):
                self._slowest = int(column)
                return False
        return True

    def _report(self) -> None:
        posterior, steps = self.posterior, self.trace.steps
        stage = f"step {steps:,}" if self.state else "warming up"
        self._progress(None, f"{stage}, {posterior.evaluations:,} evaluations")

    def _snapshot(self) -> State:
        posterior, trace = self.posterior, self.trace
        counts = [posterior.evaluations, posterior.failures, self._review_at]
        return self.state | {
            "chains.counts": np.array(
                [*counts, trace.thin, trace.most, trace.forgets, trace.steps]
            ),
            "chains.rows": np.array(trace.rows),
            "chains.tolerances": np.array(posterior.tolerances),
        }

    def _restore(self, saved: State) -> None:
        posterior, counts = self.posterior, saved.pop("chains.counts").tolist()
        posterior.evaluations, posterior.failures, self._review_at = counts[:3]
        thin, most, forgets, steps = counts[3:]
        self.trace = Trace(thin, most, bool(forgets), steps, list(saved.pop("chains.rows")))
        posterior.tolerances = saved.pop("chains.tolerances").tolist()
        self.state = saved
