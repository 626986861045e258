"""Intervals from the curvature at the optimum, which follow every fit."""

import math
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from pydantic import JsonValue

from ratecraft.arrays import Bools, Floats
from ratecraft.errors import InputError, UnsupportedError, listing
from ratecraft.result import Figure, Heatmap, Panel, Series, StepResult, Table
from ratecraft.step import Context, Step
from ratecraft_identifiability.curvature import Curvature
from ratecraft_identifiability.evidence import Confidence, Evidence, weigh

MOST_SENSITIVITIES = 10_000
"""Species times parameters. Above it, the intervals could take longer than a short fit."""


class Intervals(Step, Confidence):
    """Asymptotic intervals and correlations. Every fit but a very large one has them already."""

    name: ClassVar[str] = "intervals"

    def run(self, context: Context) -> StepResult:
        return self.at(context, context.estimates())

    def after_fit(self, context: Context, estimates: Floats) -> StepResult:
        if len(context.problem.study.model.species) * len(estimates) <= MOST_SENSITIVITIES:
            return self.at(context, estimates)
        finding = "The model is large, so intervals were left out. The step `intervals` gives them."
        return StepResult(summary={}, findings=(finding,))

    def at(self, context: Context, estimates: Floats) -> StepResult:
        problem = context.problem
        curvature = Curvature(problem, estimates)
        flat = _flat_directions(curvature)
        if problem.score.caveat:
            return flat
        try:
            evidence = weigh(problem, estimates, curvature.rank, self.corrects(context))
        except UnsupportedError:
            return flat
        except InputError as error:
            return flat.merged(
                StepResult(summary={}, findings=(f"There are no intervals: {error}.",))
            )
        return flat.merged(Asymptotic(curvature, evidence, self.level).result())


def _flat_directions(curvature: Curvature) -> StepResult:
    names = np.array(curvature.problem.parameter_names)
    idle, tied = names[curvature.is_idle].tolist(), names[curvature.is_tied].tolist()
    findings = []
    if idle:
        findings.append(
            f"No measurement responds to {listing(idle)}, so other values fit as well. "
            "Check that what the rates need does not start at 0."
        )
    if tied:
        findings.append(f"The data hardly tell {listing(tied)} apart: they fix a combination.")
    if not curvature.is_known:
        findings.append("The sensitivities could not be solved, so there are no intervals.")
    return StepResult(summary={"undetermined": idle + tied}, findings=tuple(findings))


class Asymptotic:
    """Errors are in natural units, and NaN where the curvature does not determine a parameter."""

    def __init__(self, curvature: Curvature, evidence: Evidence, level: float) -> None:
        self.curvature, self.evidence, self.level = curvature, evidence, level
        self.parameters, self.estimates = curvature.problem.parameters, curvature.estimates
        self.names = tuple(curvature.problem.parameter_names)
        self.variance = 2 * evidence.unit * evidence.inflation
        """What turns the inverse of the curvature into a covariance."""
        self.covariance = self.variance * curvature.inverse
        self.errors = np.sqrt(np.diag(self.covariance))
        reach = math.sqrt(evidence.quantile(level)) * self.errors
        lower, upper = np.transpose([one.range for one in self.parameters])
        self.lower = np.maximum(self.estimates - reach, lower)
        self.upper = np.minimum(self.estimates + reach, upper)
        self.is_vague: Bools = (self.lower == lower) & (self.upper == upper) | np.isnan(reach)
        self.is_cut: Bools = ~self.is_vague & ((self.lower == lower) | (self.upper == upper))

    def result(self) -> StepResult:
        notes = np.select([self.is_vague, self.is_cut], ["undetermined", "reaches a bound"], "")
        numbers = np.transpose([self.estimates, self.errors, self.lower, self.upper])
        known = np.where(np.isnan(numbers), np.array(None), numbers).tolist()
        rows = [
            (name, *own, note)
            for name, own, note in zip(self.names, known, notes.tolist(), strict=True)
        ]
        intervals: dict[str, JsonValue] = {
            name: dict(zip(("standard_error", "lower", "upper"), own[1:], strict=True))
            for name, own in zip(self.names, known, strict=True)
        }
        correlation = self.covariance / self.errors / self.errors[:, None]
        eigenvalues, directions = self._spectrum()
        freedom = self.evidence.freedom
        return StepResult(
            summary={
                "intervals": intervals,
                "level": self.level,
                "degrees_of_freedom": None if math.isinf(freedom) else freedom,
            },
            findings=tuple(self._findings(correlation)),
            tables={
                "intervals": Table(
                    title=f"Asymptotic {100 * self.level:g} % intervals",
                    columns=("parameter", "estimate", "standard error", "lower", "upper", "note"),
                    rows=tuple(rows),
                    shown=True,
                ),
                "spectrum": Table(
                    title="Eigenvalues of the Fisher information, on the parameters' scales",
                    columns=("eigenvalue", "direction"),
                    rows=tuple(
                        zip(eigenvalues.tolist(), map(self._spelt, directions), strict=True)
                    ),
                ),
            },
            figures={"information": self._figure(correlation, eigenvalues)},
            arrays={
                "parameter": np.array(self.names),
                "covariance": self.covariance,
                "correlation": correlation,
                "eigenvalues": eigenvalues,
                "eigenvectors": directions,
            },
        )

    def _spectrum(self) -> tuple[Floats, Floats]:
        """The stiffest direction first. One that is lost in rounding has the eigenvalue 0."""
        is_log = [one.scale == "log" for one in self.parameters]
        slopes = np.where(is_log, self.estimates, 1)
        information = self.curvature.matrix * slopes * slopes[:, None] / self.variance
        lengths, axes = np.linalg.eigh(information)
        return np.where(lengths > 1e-15 * lengths[-1], lengths, 0)[::-1], axes.T[::-1]

    def _spelt(self, direction: Floats) -> str:
        order = np.argsort(-abs(direction))[:4]
        weights = direction[order] * np.sign(direction[order[0]])
        terms = zip(weights, order, strict=True)
        return " ".join(f"{w:+.2f} {self.names[at]}" for w, at in terms if abs(w) > 0.1)

    def _findings(self, correlation: Floats) -> Iterator[str]:
        names, curvature = np.array(self.names), self.curvature
        is_unnamed = ~curvature.is_idle & ~curvature.is_tied & curvature.is_known
        if vague := names[self.is_vague & is_unnamed].tolist():
            yield (
                f"Near the optimum the fit hardly changes with {listing(vague)}. "
                "The step `profile` finds what limits the data set."
            )
        if loose := names[self.is_cut].tolist():
            yield (
                f"The asymptotic intervals of {listing(loose)} reach a bound, so they are only a "
                "rough guide. The step `profile` gives true ones."
            )
        pairs = np.argwhere(np.triu(abs(correlation) > 0.99, 1))
        if named := [f"{self.names[one]} with {self.names[other]}" for one, other in pairs]:
            yield f"Some estimates are correlated by more than 0.99: {listing(named, 4)}."

    def _figure(self, correlation: Floats, eigenvalues: Floats) -> Figure:
        places = np.arange(len(self.names))
        cells = Heatmap(
            label="correlation", x=places, y=places, values=correlation.ravel(), centre=0
        )
        shown = eigenvalues[eigenvalues > 0]
        spectrum = Series(label="", x=places[: len(shown)] + 1, y=shown, style="points")
        return Figure(
            title="Correlations and the Fisher information",
            panels=(
                Panel(title="Correlations", x_ticks=self.names, y_ticks=self.names, heatmap=cells),
                Panel(
                    title="Spectrum",
                    x_label="direction",
                    y_label="eigenvalue",
                    y_scale="log",
                    series=(spectrum,),
                ),
            ),
        )
