"""What a fit reports: its summary, findings, tables and figures."""

import math
from collections.abc import Iterator
from contextlib import suppress

from ratecraft import registry
from ratecraft.arrays import Floats
from ratecraft.errors import UnsupportedError
from ratecraft.formats import ModelWriter
from ratecraft.parameters import EstimatedParameter
from ratecraft.problem import Problem
from ratecraft.result import StepResult, Table
from ratecraft.search import Search
from ratecraft_optimizers import figures
from ratecraft_optimizers.optima import optima

_STOPS = {
    "repeated": "The search stopped because it had found the best optimum {found} times.",
    "target": "The search stopped at the target, so a better fit may exist.",
    "time_limit": "The search stopped at the time limit, so a better fit may exist.",
    "max_evaluations": "The search stopped at its limit of evaluations, so a better fit may exist.",
}


class Outcome:
    def __init__(
        self, problem: Problem, estimates: Floats, search: Search, optimizer: str, stopped: str
    ) -> None:
        self.problem, self.estimates, self.search = problem, estimates, search
        self.optimizer, self.stopped = optimizer, stopped
        self.by_name = dict(zip(problem.parameter_names, estimates.tolist(), strict=True))
        self.optima = optima(search)
        self.on_bound = {
            one.name: side
            for one in problem.parameters
            if (side := _bound_reached(one, self.by_name[one.name]))
        }

    def result(self) -> StepResult:
        search, shown = self.search, {}
        with suppress(UnsupportedError):  # an objective need not predict
            shown["fit"] = figures.of_fit(self.problem, self.estimates)
        return StepResult(
            summary={
                "objective": search.best.value,
                "parameters": dict(self.by_name),
                "evaluations": search.evaluations,
                "failed_evaluations": search.failures,
                "optimizer": self.optimizer,
                "stopped": self.stopped,
                "times_found": self.optima[0].found,
                "distinct_optima": len(self.optima),
                "on_bound": dict(self.on_bound),
            },
            findings=tuple(self._findings()),
            tables=self._tables(),
            figures=shown | figures.of_search(search),
        )

    def _findings(self) -> Iterator[str]:
        search, found = self.search, self.optima[0].found
        if self.stopped in _STOPS:
            yield _STOPS[self.stopped].format(found=found)
        if found == 1 and self.stopped not in ("target", "closed_form"):
            yield "The best optimum was found only once. A longer search may find a better one."
        if search.budget.target is not None and search.best.value > search.budget.target:
            yield f"The target of {search.budget.target:g} was not reached."
        for name, side in self.on_bound.items():
            yield (
                f"'{name}' is on its {side} bound, {self.by_name[name]:.4g}: "
                "the bound has set its value, and the data have not."
            )
        if search.failures > search.evaluations / 10:
            yield f"{search.failures:,} of {search.evaluations:,} parameter sets failed to solve."
        if "sbml" not in registry.components(ModelWriter):
            yield "The fitted model was not saved, since the `sbml` plugin is not installed."

    def _tables(self) -> dict[str, Table]:
        return {
            "estimates": Table(
                title="Estimates",
                columns=("parameter", "estimate", "lower bound", "upper bound", "on bound"),
                rows=tuple(
                    (one.name, value, one.lower, one.upper, self.on_bound.get(one.name, ""))
                    for one, value in zip(
                        self.problem.parameters, self.by_name.values(), strict=True
                    )
                ),
            ),
            "optima": Table(
                title="The best distinct optima",
                columns=("objective", "times found"),
                rows=tuple((end.value, found) for end, found in self.optima[:10]),
            ),
        }


def _bound_reached(parameter: EstimatedParameter, value: float) -> str:
    """Nearness is relative to the bound, so a small value in a wide range does not count."""
    span = parameter.upper - parameter.lower
    for side, bound in (("lower", parameter.lower), ("upper", parameter.upper)):
        near = 1e-4 * min(abs(bound) or 1e-6 * span, span)
        if value == bound or abs(value - bound) <= near < math.inf:
            return side
    return ""
