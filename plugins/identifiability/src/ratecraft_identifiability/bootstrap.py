"""The bootstrap step: intervals from refits to data sets that are drawn around the best fit."""

import math
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ratecraft.arrays import Floats
from ratecraft.errors import RunError, listing
from ratecraft.problem import Problem
from ratecraft.result import Figure, Panel, Series, StepResult, Table
from ratecraft.step import Context, Step
from ratecraft_identifiability.asymptotic import Asymptotic
from ratecraft_identifiability.curvature import Curvature
from ratecraft_identifiability.evidence import (
    Confidence,
    Evidence,
    Measurements,
    sufficient_rtol,
    weigh,
)
from ratecraft_identifiability.profile import require_estimated


class Bootstrap(Step, Confidence):
    """Percentile intervals from refits to simulated data."""

    name: ClassVar[str] = "bootstrap"

    samples: int = Field(1000, ge=20, le=100_000)
    """How many data sets to refit."""
    method: Literal["parametric", "residuals"] = "parametric"
    """Whether noise is drawn from its fitted distribution, or from the fit's own residuals."""

    def check(self, context: Context) -> None:
        require_estimated(context)
        context.problem.against(context.problem.study.dataset.measurements.value[None])

    def run(self, context: Context) -> StepResult:
        optimum, problem = context.estimates(), context.problem
        curvature = Curvature(problem, optimum)
        evidence = weigh(problem, optimum, curvature.rank, self.corrects(context))
        many = problem.against(self._draw(problem, optimum, evidence, context.rng)).reduced()
        is_searched = np.isin(problem.parameter_names, many.parameter_names)
        starts = np.tile(optimum[is_searched], (self.samples, 1))
        tolerance = 1e-3 * evidence.unit
        found = context.minimize(
            np.column_stack([starts, np.arange(self.samples)]),
            np.arange(len(many.parameters)) == starts.shape[1],
            many,
            tolerance=tolerance,
            rtol=sufficient_rtol(problem, optimum, 4 * tolerance),
        )
        if found.converged.mean() < 0.5:
            raise RunError(f"only {found.converged.sum()} of {self.samples} refits converged")
        sets = many.completed(found.points[found.converged])[:, :-1]
        # Refits do not wander along a flat direction, so their spread there would look small.
        is_vague = Asymptotic(curvature, evidence, self.level).is_vague
        tails = np.quantile(sets, [(1 - self.level) / 2, (1 + self.level) / 2], axis=0)
        numbers = np.transpose([sets.std(axis=0, ddof=1), *tails]).tolist()
        entries: dict[str, Any] = {
            name: {"estimate": estimate}
            | dict(
                zip(("standard_error", "lower", "upper"), [None] * 3 if vague else own, strict=True)
            )
            for name, estimate, own, vague in zip(
                problem.parameter_names, optimum.tolist(), numbers, is_vague, strict=True
            )
        }
        findings = list(filter(None, [problem.score.caveat]))
        if vague := np.array(problem.parameter_names)[is_vague].tolist():
            findings.append(
                f"The fit is flat in {listing(vague)}, where a bootstrap would look too certain. "
                "The step `profile` gives their intervals."
            )
        if failed := self.samples - len(sets):
            findings.append(f"{failed} of {self.samples} refits failed, and were left out.")
        panels = (
            _histogram(name, column, ends)
            for name, column, ends in zip(problem.parameter_names, sets.T, tails.T, strict=True)
            if name not in vague
        )
        return StepResult(
            summary={
                "parameters": entries,
                "level": self.level,
                "samples": len(sets),
                "evaluations": found.evaluations,
            },
            findings=tuple(findings),
            tables={
                "intervals": Table(
                    title=f"{100 * self.level:g} % bootstrap intervals",
                    columns=("parameter", "estimate", "standard error", "lower", "upper"),
                    rows=tuple((name, *entry.values()) for name, entry in entries.items()),
                )
            },
            figures={"refits": Figure(title="Bootstrap estimates", panels=tuple(panels))},
            arrays={"parameter": np.array(problem.parameter_names), "sets": sets},
            axes={"sets": ("sample", "parameter")},
        )

    def _draw(
        self, problem: Problem, optimum: Floats, evidence: Evidence, rng: np.random.Generator
    ) -> Floats:
        dataset, rows = problem.study.dataset, Measurements(problem, optimum)
        predictions, noise, residuals = rows.fit
        observables = [dataset.observables[at] for at in dataset.measurements.observable]
        shape = (self.samples, len(observables))
        if self.method == "residuals":
            pool = residuals[rows.is_real]
            draws = rng.choice((pool - pool.mean()) / pool.std(), shape)
            draws *= [math.sqrt(2) if one.distribution == "laplace" else 1 for one in observables]
        else:
            is_laplace = [one.distribution == "laplace" for one in observables]
            draws = np.where(is_laplace, rng.laplace(size=shape), rng.normal(size=shape))
        if math.isfinite(evidence.freedom):
            # An estimated level is uncertain itself, which gives the estimates Student's tails.
            variance = evidence.inflation if evidence.rows else evidence.unit
            luck = evidence.freedom / rng.chisquare(evidence.freedom, (self.samples, 1))
            draws *= np.where(rows.is_levelled | (not evidence.rows), np.sqrt(variance * luck), 1)
        errors = draws * noise * rows.is_real
        bases = np.array(
            [{"log": 1, "log10": math.log(10)}.get(o.transformation, 0) for o in observables]
        )
        values: Floats = predictions * np.exp(errors * bases) + errors * (bases == 0)
        return values


def _histogram(name: str, values: Floats, ends: Floats) -> Panel:
    is_wide = ends[0] > 0 and ends[1] > 10 * ends[0] and values.min() > 0
    counts, edges = np.histogram(np.log(values) if is_wide else values, 30)
    x = (edges[1:] + edges[:-1]) / 2
    limits = (Series(label="", x=[end, end], y=[0, counts.max()], style="dashes") for end in ends)
    bars = Series(label="refits", x=np.exp(x) if is_wide else x, y=counts, style="steps")
    return Panel(x_label=name, x_scale="log" if is_wide else "linear", series=(bars, *limits))
