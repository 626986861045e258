"""What a fit reports: its summary, findings, tables and figures."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import numpy as np

from ratecraft import registry
from ratecraft.arrays import Floats
from ratecraft.errors import UnsupportedError, listing
from ratecraft.formats import ModelWriter
from ratecraft.problem import Problem
from ratecraft.result import StepResult, Table
from ratecraft.search import End, Optimizer, Search
from ratecraft_optimizers import figures
from ratecraft_optimizers.edges import noise_levels, on_bounds
from ratecraft_optimizers.genetic import GeneticAlgorithm
from ratecraft_optimizers.optima import Optimum, optima, ranked

_STOPS = {
    "repeated": "The search stopped because it had found the best optimum {found} times.",
    "target": "The search stopped at the target, so a better fit may exist.",
    "time_limit": "The search stopped at the time limit, so a better fit may exist.",
    "max_evaluations": "The search stopped at its limit of evaluations, so a better fit may exist.",
}
_ENDS_KEPT = 100


class Outcome:
    """Follows a fit. `searched` is the problem less what is solved in closed form."""

    def __init__(
        self, problem: Problem, searched: Problem, search: Search, optimizer: Optimizer
    ) -> None:
        self.problem, self.search, self.stopped = problem, search, ""
        self._searched, self._optimizer = searched, optimizer
        self._revised: dict[str, Any] = {}
        self._trials: list[dict[str, Any]] = []

    def estimates(self) -> Floats:
        return self._completed([self.search.best]).ravel()

    def widen(
        self, wider: dict[str, dict[str, float]], problem: Problem, searched: Problem
    ) -> None:
        self.problem, self._searched = problem, searched
        self._revised |= {name: self._revised.get(name, {}) | one for name, one in wider.items()}
        self.search.widen(searched)

    def note_trials(self) -> None:
        """Where each trial of the genetic algorithm has ended, before any refinement."""
        if isinstance(self._optimizer, GeneticAlgorithm):
            ends = self.search.ends[-self._optimizer.trials :]
            self._trials = [
                {"range": share, "objective": end.value, "parameters": self._by_name(values)}
                for share, end, values in zip(
                    self._optimizer.shares(), ends, self._completed(ends), strict=False
                )
            ]

    def so_far(self) -> StepResult:
        return StepResult(
            summary={
                "objective": self.search.best.value,
                "parameters": self._by_name(self.estimates()),
                "evaluations": self.search.evaluations,
            }
        )

    def result(self) -> StepResult:
        search, found, estimates = self.search, optima(self.search), self.estimates()
        if self.stopped == "repeated" and found[0].found == 1:  # the rounds agreed on a worse one
            self.stopped = "finished"
        by_name, sides, shown = self._by_name(estimates), on_bounds(self.problem, estimates), {}
        with suppress(UnsupportedError):  # an objective need not predict
            self.problem.predict(estimates)  # before a simulator is prepared in vain
            shown = figures.of_comparison(self.problem, estimates)
        occasional = {"revised": self._revised, "trials": self._trials}
        return StepResult(
            summary={
                "objective": search.best.value,
                "parameters": by_name,
                "evaluations": search.evaluations,
                "failed_evaluations": search.failures,
                "optimizer": self._optimizer.name,
                "stopped": self.stopped,
                "times_found": found[0].found,
                "distinct_optima": len(found),
                "on_bound": dict(sides),
                **{key: cast(Any, value) for key, value in occasional.items() if value},
            },
            findings=tuple(self._findings(found[0].found, by_name, sides)),
            tables=self._tables(found, by_name, sides),
            figures=shown | (figures.of_search(search) if search.size else {}),
            arrays={"ends": self._completed(ranked(search.ends)[:_ENDS_KEPT] or [search.best])},
        )

    def _completed(self, ends: list[End]) -> Floats:
        points = np.reshape([end.point for end in ends], (len(ends), self.search.size))
        return self._searched.completed(self.search.box.natural(points))

    def _by_name(self, values: Floats) -> dict[str, Any]:
        return dict(zip(self.problem.parameter_names, values.tolist(), strict=True))

    def _findings(
        self, found: int, by_name: dict[str, Any], sides: dict[str, str]
    ) -> Iterator[str]:
        search = self.search
        if self.stopped in _STOPS:
            yield _STOPS[self.stopped].format(found=found)
        if found == 1 and self.stopped not in ("target", "closed_form"):
            yield "The best optimum was found only once. A longer search may find a better one."
        if search.budget.target is not None and search.best.value > search.budget.target:
            yield f"The target of {search.budget.target:g} was not reached."
        if self._revised:
            yield (
                f"The bounds chosen for {listing([*self._revised])} were widened, "
                "since the optimum lay on their edge."
            )
        levels = noise_levels(self.problem)
        if floored := [name for name, side in sides.items() if name in levels and side == "lower"]:
            yield f"The data are fitted more closely than the lower bound of {listing(floored)}."
        for name, side in (pair for pair in sides.items() if pair[0] not in floored):
            yield (
                f"'{name}' is on its {side} bound, {by_name[name]:.4g}: "
                "the bound has set its value."
            )
        if search.failures > search.evaluations / 10:
            yield f"{search.failures:,} of {search.evaluations:,} parameter sets failed to solve."
        if "sbml" not in registry.components(ModelWriter):
            yield "The fitted model was not saved, since the `sbml` plugin is not installed."

    def _tables(
        self, found: list[Optimum], by_name: dict[str, Any], sides: dict[str, str]
    ) -> dict[str, Table]:
        tables = {
            "estimates": Table(
                title="Estimates",
                columns=("parameter", "estimate", "lower bound", "upper bound", "on bound"),
                rows=tuple(
                    (one.name, by_name[one.name], one.lower, one.upper, sides.get(one.name, ""))
                    for one in self.problem.parameters
                ),
            ),
            "optima": Table(
                title="The best distinct optima",
                columns=("objective", "times found"),
                rows=tuple((end.value, count) for end, count in found[:10]),
            ),
        }
        if self._trials:
            tables["trials"] = Table(
                title="Trials, before refinement",
                columns=("trial", "share of the range", "objective", *by_name),
                rows=tuple(
                    (number, one["range"], one["objective"], *one["parameters"].values())
                    for number, one in enumerate(self._trials, 1)
                ),
            )
        return tables
