"""What sampling reports: its summary, findings, table, figures and files."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import JsonValue

from ratecraft.arrays import Bools, Floats
from ratecraft.errors import listing
from ratecraft.problem import Problem
from ratecraft.result import StepResult, Table
from ratecraft.sampling import Draws
from ratecraft_samplers import figures
from ratecraft_samplers.chains import Chains
from ratecraft_samplers.diagnostics import LEAST_DRAWS, diagnose
from ratecraft_samplers.netcdf import netcdf

_STOPS = {
    "time_limit": "The time limit ended the sampling",
    "max_evaluations": "The limit of evaluations ended the sampling",
    "draws": "The draws asked for were made",
    "interrupted": "The sampling was interrupted",
}
_KEYS = ("median", "lower", "upper", "ess", "ess_tail", "r_hat")


class Outcome:
    def __init__(self, chains: Chains, level: float) -> None:
        self.chains, self.level, self.values = chains, level, chains.values
        self.names = [one.name for one in chains.posterior.parameters]
        with np.errstate(all="ignore"):
            diagnoses = [diagnose(one) for one in np.moveaxis(self.values, 2, 0)]
        self.r_hat, self.ess_bulk, self.ess_tail = np.transpose(diagnoses)
        self.ess = np.minimum(self.ess_bulk, self.ess_tail)
        self.has_passed = (self.r_hat < chains.schedule.r_hat) & (self.ess > chains.schedule.ess)
        self.is_too_short = self.values.shape[1] < LEAST_DRAWS
        self.converged = bool(self.has_passed.all()) and not self.is_too_short

    def draws(self) -> Draws:
        return Draws(
            self.names,
            self.values,
            self.r_hat,
            self.ess_bulk,
            self.ess_tail,
            self.converged,
            self.chains.posterior.evaluations,
            tuple(self._of_the_chains()),
            self.result,
        )

    def result(self) -> StepResult:
        chains, posterior, rows = self.chains, self.chains.posterior, self.chains.rows
        shares = [0.5, (1 - self.level) / 2, (1 + self.level) / 2]
        quantiles = np.quantile(self.values, shares, axis=(0, 1))
        columns = np.array([*quantiles, self.ess_bulk, self.ess_tail, self.r_hat])
        table = [[x if math.isfinite(x) else None for x in row] for row in columns.T.tolist()]
        by_name: dict[str, JsonValue] = {
            name: dict(zip(_KEYS, row, strict=True))
            for name, row in zip(self.names, table, strict=True)
        }
        is_kept = not chains.trace.forgets
        return StepResult(
            summary={
                "parameters": by_name,
                "converged": self.converged,
                "stopped": chains.stopped,
                "level": self.level,
                "sampler": chains.sampler.name,
                "chains": self.values.shape[0],
                "draws": self.values.shape[1],
                "burn_in": chains.burn_in if is_kept else chains.trace.steps // 2,
                "thin": chains.trace.thin,
                "evaluations": posterior.evaluations,
            },
            findings=(*self._of_the_chains(), *self._of_the_bounds(rows[..., :-1])),
            tables={
                "posterior": Table(
                    title=f"Posterior medians and {100 * self.level:g} % credible intervals",
                    columns=("parameter", *_KEYS[:3], "bulk ESS", "tail ESS", "R-hat"),
                    rows=tuple((name, *row) for name, row in zip(self.names, table, strict=True)),
                )
            },
            figures=figures.of_draws(posterior.parameters, self.values, self.ess, quantiles[1:]),
            arrays={"draws": self.values, "parameters": self.names, "log_density": rows[..., -1]},
            files={"draws.nc": netcdf(self.names, self.values, rows[..., -1])},
        )

    def against_fit(self, problem: Problem, estimates: Floats) -> tuple[str, ...]:
        """By the objective of the fit's own problem, which may have more rows than the chains'."""
        densities = self.chains.rows[..., -1]
        best = self.values[np.unravel_index(densities.argmax(), densities.shape)]
        fitted, found = problem.objective(np.array([estimates, best]))
        if found > fitted - 0.01 * min(abs(fitted), 10):
            return ()
        return (f"The chains found a better fit, with an objective of {found:g} for {fitted:g}.",)

    def _of_the_chains(self) -> Iterator[str]:
        chains, posterior, schedule = self.chains, self.chains.posterior, self.chains.schedule
        if self.is_too_short:
            yield (
                f"{_STOPS[chains.stopped]}, and the chains are too short to judge: each has "
                f"{self.values.shape[1]} of the {LEAST_DRAWS} draws needed. "
                "Do not rely on the intervals."
            )
        elif not self.converged:
            yield (
                f"{_STOPS[chains.stopped]} before the chains had converged, so do not rely on the "
                f"intervals. The worst R-hat is {self.r_hat.max():.3f} (below {schedule.r_hat:g} "
                f"is needed) and the least ESS {self.ess.min():.0f} (above {schedule.ess:g}). "
                f"These fall short: {self._named(~self.has_passed)}."
            )
        if chains.is_burning_in:
            yield f"{_STOPS[chains.stopped]} within the burn-in, whose last steps are the draws."
        if isinstance(posterior.problem, Problem) and posterior.problem.score.caveat:
            yield posterior.problem.score.caveat
        if posterior.failures > chains.trace.steps * len(self.values) / 100:
            yield (
                f"{posterior.failures:,} proposed parameter sets could not be solved, "
                "and were given no probability."
            )
        yield from chains.sampler.findings(chains.state)

    def _of_the_bounds(self, points: Floats) -> Iterator[str]:
        """A tail that is as dense at the bound as it is further in has been cut off."""
        for side, depths in (("lower", points), ("upper", 1 - points)):
            outer, inner = np.quantile(depths, [0.025, 0.1], axis=(0, 1))
            if (is_cut := outer < 0.7 * (inner - outer)).any() and not self.is_too_short:
                yield (
                    f"The posterior reaches the {side} bound of {self._named(is_cut)}, "
                    "so the interval depends on that bound."
                )

    def _named(self, chosen: Bools) -> str:
        return listing([self.names[column] for column in np.flatnonzero(chosen)])
