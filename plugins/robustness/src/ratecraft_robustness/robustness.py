"""The robustness step."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ratecraft import registry
from ratecraft.arrays import Bools, Floats
from ratecraft.errors import RunError, listing
from ratecraft.result import StepResult, Table
from ratecraft.search import BatchFunction, Optimizer, Search
from ratecraft.step import Context, Step
from ratecraft_robustness import figures
from ratecraft_robustness.design import Design, Goal
from ratecraft_robustness.region.centre import deepest_point
from ratecraft_robustness.region.shape import gaussian_entropy, lattice_entropy, principal_axes
from ratecraft_robustness.survey import Precision, Survey

_REDRAWS = 400
_LEAST_RISK = 0.01  # the solver's own error can break a design that lies on the border
_SENSITIVE_BELOW = 0.8
_SAMPLES_A_PARAMETER = 50  # with fewer, chance alone makes a direction that narrow
_LEAST_TERM = 0.1


class Robustness(Step, Precision, Goal):
    """Finds the share of the prior in which a design works, and the shape of that region."""

    name: ClassVar[str] = "robustness"

    method: Literal["uniform", "annealing"] = "uniform"
    """How the region's points are collected. Annealing crowds them near the best design."""
    samples: int = Field(2000, ge=200, le=1_000_000)
    """How many points of the region are kept: at least 50 for each parameter."""
    lattice: float = Field(0.5, gt=0)
    """The edge of a cell for the lattice entropy, in standard deviations of the prior."""

    def check(self, context: Context) -> None:
        Design(context, self)
        if self.method == "annealing":
            registry.create(Optimizer, "sa")

    def run(self, context: Context) -> StepResult:
        survey = Survey(context, self, self)
        design, share = survey.design, survey.share
        findings = survey.statement(), *survey.caveats()
        brief = StepResult(
            summary=survey.summary() | {"entropy": None, "directions": []}, findings=findings
        )
        if not share.fraction:
            return brief
        context.provisional = lambda: brief
        design.activity = "sampling the region"
        count = max(self.samples, _SAMPLES_A_PARAMETER * len(design.names))
        sets = design.from_normal(survey.explorer.spread_out(share.points, count))
        # Within the region the density is the prior's over the share, in any number of dimensions.
        densities = design.problem.log_prior(sets) + design.is_log * design.scaled(sets)
        entropy = math.log(share.fraction) - float(densities.sum(axis=1).mean())
        if self.method == "annealing":
            sets = _annealed(design, count)
        return Region(design, sets, self.lattice).result(entropy, survey)


def _annealed(design: Design, count: int) -> Floats:
    """Some of the distinct sets, among those that simulated annealing tries, that work."""
    kept = []

    def collect(sets: Floats) -> Floats:
        shortfall = design.shortfall(sets)
        kept.append(sets[shortfall <= 0])
        return shortfall

    search = Search(BatchFunction(collect, design.parameters), seed=design.context.rng)
    search.run(registry.create(Optimizer, "sa").minimize)
    sets = np.unique(np.concatenate(kept), axis=0)
    if len(sets) < 10 * len(design.names):
        raise RunError(f"annealing found only {len(sets)} sets that work: use `method: uniform`")
    return design.context.rng.permutation(sets)[:count]


class Region:
    """What the sets that work say of each parameter, and of their combinations."""

    def __init__(self, design: Design, sets: Floats, cell: float) -> None:
        self.design, self.sets, scaled = design, sets, design.scaled(sets)
        evenly = np.tile(np.arange(0.5, 4000)[:, None] / 4000, len(design.names))
        self.prior_widths = design.scaled(design.quantiles(evenly)).std(axis=0)
        self.risks = np.array([self._risk(column) for column in range(len(design.names))])
        self.matters = self.risks >= _LEAST_RISK
        self.axes = principal_axes(scaled, self.prior_widths, self.matters)
        self.directions = list(map(self._direction, *self.axes))
        self.entropies = {
            "entropy_gaussian": gaussian_entropy(scaled),
            "entropy_lattice": lattice_entropy(scaled / self.prior_widths @ self.axes[1].T, cell),
        }
        design.activity = "seeking the region's centre"
        centre, self.clearance = deepest_point(self._works, design.box.unit(sets), self.matters)
        self.centre = design.box.natural(centre)

    def _works(self, points: Floats) -> Bools:
        sets = self.design.box.natural(points.reshape(-1, points.shape[-1]))
        return self.design.shortfall(sets).reshape(points.shape[:-1]) <= 0

    def _risk(self, column: int) -> float:
        """The chance that a working design stops working if this parameter is drawn anew."""
        sets, design = self.sets[:_REDRAWS].copy(), self.design
        sets[:, column] = design.quantiles(design.context.rng.random(sets.shape))[:, column]
        return float(np.mean(design.shortfall(sets) > 0))

    def _direction(self, width: float, vector: Floats) -> dict[str, Any]:
        weights = vector / self.prior_widths
        order = np.argsort(-abs(vector), kind="stable")
        terms = order[abs(vector[order]) >= _LEAST_TERM * abs(vector).max()]
        return {
            "combination": _combination(
                [self.design.names[column] for column in terms],
                weights[terms] / weights[terms[0]],
                self.design.is_log[terms],
            ),
            "width": float(width),
            "sensitive": bool(width < _SENSITIVE_BELOW),
            "weights": self.design.named(weights / np.linalg.norm(weights)),
        }

    def result(self, entropy: float, survey: Survey) -> StepResult:
        design = self.design
        ranges = self.sets.min(axis=0), self.sets.max(axis=0)
        columns = (part.tolist() for part in (self.risks, self.centre, *ranges))
        return StepResult(
            summary=survey.summary()
            | {"entropy": entropy, **self.entropies, "directions": list(self.directions)}
            | {"risk": dict(design.named(self.risks)), "centre": dict(design.named(self.centre))}
            | {"clearance": self.clearance if self.matters.any() else None},
            findings=(survey.statement(), *survey.caveats(), *self._findings()),
            tables={
                "parameters": Table(
                    title="The workable region",
                    columns=("parameter", "risk", "centre", "lowest found", "highest found"),
                    rows=tuple(zip(design.names, *columns, strict=True)),
                ),
                "directions": Table(
                    title="Directions, from the most sensitive",
                    columns=("combination", "width beside the prior's", "sensitive"),
                    rows=tuple(
                        (one["combination"], one["width"], "yes" if one["sensitive"] else "no")
                        for one in self.directions
                    ),
                    shown=True,
                ),
            },
            figures={
                "region": figures.of_region(design, self.sets, self.centre, self.risks),
                "directions": figures.of_directions(self.directions, design.names, self.risks),
            }
            | figures.of_behaviour(design.problem, self.centre, "The design at the centre"),
            arrays={"samples": self.sets, "parameter": np.array(design.names)},
            axes={"samples": ("sample", "parameter")},
        )

    def _findings(self) -> Iterator[str]:
        first, last = self.directions[0], self.directions[-1]
        if first["sensitive"]:
            yield (
                f"The most sensitive direction is {first['combination']}: along it the region is "
                f"{first['width']:.2g} times as wide as the prior."
                + (f" The least sensitive is {last['combination']}." if last is not first else "")
            )
        if self.matters.any() and not self.matters.all():
            idle = np.array(self.design.names)[~self.matters].tolist()
            yield f"Within their ranges, these make next to no difference: {listing(idle)}."


def _combination(names: list[str], weights: Floats, is_log: Bools) -> str:
    """A product of powers if all are on a log scale, and else a sum."""
    rounded = [float(f"{weight:.2g}") for weight in weights]
    if is_log.all():
        pairs = zip(names, rounded, strict=True)
        return " * ".join(name if power == 1 else f"{name}^{power:g}" for name, power in pairs)
    terms = [
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g}*'}"
        + (f"log({name})" if log else name)
        for name, weight, log in zip(names, rounded, is_log, strict=True)
    ]
    return " ".join(terms).removeprefix("+ ")
