"""The design step: which further measurement would narrow an interval most."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat

from ratecraft.errors import InputError, listing
from ratecraft.result import Figure, StepResult, Table
from ratecraft.step import Context, Step
from ratecraft_identifiability.curves import Tracer
from ratecraft_identifiability.flatness import started
from ratecraft_identifiability.forecast import Forecast
from ratecraft_identifiability.profile import profiled, require_estimated
from ratecraft_identifiability.selection import Selection

_RANKED, _DRAWN = 15, 6
_NARROWED = 0.9  # the share of a width below which a measurement is worth naming


class Design(Step, Selection):
    """Ranks candidate measurements by how far each would narrow some profile intervals."""

    name: ClassVar[str] = "design"

    parameters: tuple[str, ...] = ()
    """Those to narrow. By default the ones that are not identifiable, or else the least certain."""
    noise: PositiveFloat = 0.05
    """Of a quantity that has not been measured yet, as a share of its curve's peak."""

    def check(self, context: Context) -> None:
        require_estimated(context, self.parameters)
        self._tracer(context)

    def _tracer(self, context: Context) -> Tracer:
        names, variables = context.problem.study.model.names, started(context.problem)
        return self.tracer(context, 16, [name for name in names if name in variables])

    def run(self, context: Context) -> StepResult:
        profiles, tracer = profiled(context), self._tracer(context)
        forecast = Forecast(context, profiles, tracer, self.noise)
        targets = list(self.parameters) or forecast.least_certain()
        for name in set(targets) - forecast.intervals.keys():
            raise InputError(f"the step `profile` has left out '{name}'")
        shares = np.array([forecast.shares(name) for name in targets])
        # Each curve stands once, with its best time.
        order = np.argsort(shares.mean(axis=0), kind="stable")
        ranked = order[np.sort(np.unique(tracer.curve[order], return_index=True)[1])][:_RANKED]
        candidates: list[Any] = [
            {
                "observable": (curve := tracer.curves[tracer.curve[at]]).name,
                "condition": tracer.experiments[curve.experiment].name,
                "time": float(tracer.times[at]),
                "expected": float(forecast.best[at]),
                "noise": float(forecast.noise[at]),
                "narrows_to": dict(zip(targets, shares[:, at].tolist(), strict=True)),
            }
            for at in ranked
        ]
        shown = targets[:_DRAWN]
        return StepResult(
            summary={"parameters": [*targets], "candidates": candidates},
            findings=tuple(_findings(candidates)),
            tables={
                "candidates": Table(
                    title="Measurements, and the share of each interval that they would leave",
                    columns=("observable", "condition", "time", "expected", "noise", *shown),
                    rows=tuple(
                        (*list(one.values())[:-1], *(round(one["narrows_to"][n], 3) for n in shown))
                        for one in candidates
                    ),
                )
            },
            figures={
                "spread": Figure(
                    title="Curves along the profiles",
                    panels=tuple(forecast.panel(at, targets) for at in ranked[:_DRAWN]),
                )
            },
        )


def _findings(candidates: list[dict[str, Any]]) -> Iterator[str]:
    """The best candidate, and then the best for the intervals that it leaves as they are."""
    rest, verb = list(candidates[0]["narrows_to"]), "Measure"
    while useful := [c for c in candidates if any(c["narrows_to"][n] < _NARROWED for n in rest)]:
        best = min(useful, key=lambda one: sum(one["narrows_to"][name] for name in rest))
        shares = {name: best["narrows_to"][name] for name in rest}
        helped = [f"{name} to {100 * one:.2g} %" for name, one in shares.items() if one < _NARROWED]
        when = f"time {best['time']:g}" if best["time"] < np.inf else "the steady state"
        where = f" in '{best['condition']}'" * bool(best["condition"])
        yield (
            f"{verb} {best['observable']} at {when}{where}. With a noise of "
            f"{best['noise']:.2g}, intervals would shrink: {listing(helped)} of the width."
        )
        rest, verb = [name for name, one in shares.items() if one >= _NARROWED], "Also measure"
    if rest:
        yield f"None of these candidates would narrow {listing(rest)} by even a tenth."
