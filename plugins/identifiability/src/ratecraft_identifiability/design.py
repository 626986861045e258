"""The design step: which further measurement would narrow an interval most."""

from collections.abc import Iterator
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import PositiveFloat

from ratecraft.arrays import Floats
from ratecraft.errors import InputError, listing
from ratecraft.result import Figure, Panel, Series, StepResult, Table
from ratecraft.search.box import Box
from ratecraft.step import Context, Step
from ratecraft_identifiability.curves import Selection, Tracer
from ratecraft_identifiability.evidence import is_likelihood
from ratecraft_identifiability.flatness import started
from ratecraft_identifiability.profile import profiled, require_estimated
from ratecraft_identifiability.verdicts import IDENTIFIABLE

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
        forecast = _Forecast(context, profiles, tracer, self.noise)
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


class _Forecast:
    """A new measurement is taken to agree with the best fit, and so to lift the profiles."""

    def __init__(
        self, context: Context, profiles: StepResult, tracer: Tracer, noise: float
    ) -> None:
        self.problem, self.tracer, self.arrays = context.problem, tracer, profiles.arrays
        summary = cast(dict[str, Any], profiles.summary)
        self.intervals, self.threshold = summary["parameters"], summary["threshold"]
        self.unit = summary["unit"]
        self.rises = self.arrays["objective"] - summary["objective"]
        self.optimum = np.array([summary["estimates"][n] for n in self.problem.parameter_names])
        self.box = Box(self.problem.parameters)
        self.best = tracer.values(self.optimum[None])[0]
        self.noise = self._noise(noise)

    def _noise(self, share: float) -> Floats:
        """An observable keeps the noise that it has had."""
        problem, tracer = self.problem, self.tracer
        dataset = problem.study.dataset
        noise, known = share * tracer.peaks(self.best), problem.noise(self.optimum)
        if not is_likelihood(problem, self.optimum):  # the unit holds any unknown variance
            known = known * np.sqrt(self.unit)
        for index, observable in enumerate(dataset.observables):
            is_own = np.isin(
                tracer.curve, [a for a, c in enumerate(tracer.curves) if c.name == observable.name]
            )
            if (rows := dataset.measurements.observable == index).any():
                slope = {"linear": 1, "log": self.best, "log10": self.best * np.log(10)}
                noise = np.where(
                    is_own, np.median(known[rows]) * slope[observable.transformation], noise
                )
        return np.where(noise > 0, noise, np.inf)

    def least_certain(self) -> list[str]:
        loose = [name for name, one in self.intervals.items() if one["verdict"] != IDENTIFIABLE]
        searched = self.problem.reduced().parameter_names
        widths = {
            name: (one["upper"] - one["lower"]) / (abs(one["upper"]) + abs(one["lower"]))
            for name, one in self.intervals.items()
            if name in searched
        }
        return loose or sorted(widths or self.intervals, key=lambda n: widths.get(n, 0))[-1:]

    def shares(self, name: str) -> Floats:
        """For each reading, the new width over the old, on the parameter's scale."""
        column = self.problem.parameter_names.index(name)
        own = self.arrays["profiled"] == name
        sets, rises = self.arrays["sets"][own], self.rises[own]
        gaps = np.nan_to_num(self.tracer.values(sets) - self.best)
        lifted = rises[:, None] + self.unit * gaps**2 / (self.noise**2 + self._slack(column))
        heights = np.sqrt(lifted / self.threshold)
        origin = self.box.unit(self.optimum)[column]
        places = self.box.unit(sets)[:, column] - origin
        ends = np.outer(
            [self.intervals[name][end] for end in ("lower", "upper")], np.ones(sets.shape[1])
        )
        below, above = self.box.unit(ends)[:, column] - origin
        kept = _reach(-places, heights, -below) + _reach(places, heights, above)
        shares: Floats = kept / (above - below) if above > below else np.ones(len(kept))
        return shares

    def _slack(self, column: int) -> Floats:
        """The variance of each reading with that parameter fixed: what the others could absorb."""
        point = self.optimum[None]
        expansion = self.problem.expand(point)._replace(gradient=np.ones_like(point))
        _, [slope], [curvature] = self.box.rescale(expansion, point)
        others = np.arange(len(slope)) != column
        information = curvature[np.ix_(others, others)] / (2 * self.unit)
        information += np.diag(12 + 1e-12 * np.diag(information))  # the bounds, as a prior
        slopes = np.nan_to_num(self.tracer.slopes(point)[1][0] * slope[:, None])[others]
        slack: Floats = (slopes * np.linalg.solve(information, slopes)).sum(axis=0)
        return slack

    def panel(self, reading: int, targets: list[str]) -> Panel:
        tracer = self.tracer
        curve, own = tracer.curves[tracer.curve[reading]], tracer.curve == tracer.curve[reading]
        sets = self.arrays["sets"][np.isin(self.arrays["profiled"], targets)]
        values = tracer.values(sets[:: 1 + len(sets) // 40])[:, own]
        times, condition = tracer.times[own], tracer.experiments[curve.experiment].name
        breaks = np.full((len(values), 1), np.nan)
        x, y = np.tile(np.append(times, np.nan), len(values)), np.hstack([values, breaks]).ravel()
        proposal = {"x": tracer.times[[reading]], "y": self.best[[reading]]}
        is_wide = (
            np.nanmax(values) > 30 * self.best[reading]
            or 30 * np.nanmin(values.max(axis=1)) < self.best[reading]
        )
        return Panel(
            title=f"{curve.name} in {condition}" if condition else curve.name,
            x_label="time",
            y_scale="log" if is_wide and np.nanmin(values) >= 0 else "linear",
            series=(
                Series(label="", x=x, y=y),
                Series(label="best fit", x=times, y=self.best[own]),
                Series(label="proposed", error=self.noise[[reading]], style="points", **proposal),
            ),
        )


def _reach(places: Floats, heights: Floats, end: float) -> Floats:
    """How far each column of heights stays under 1, over the positive places and up to the end."""
    order = np.argsort(places)[np.count_nonzero(places <= 0) :]
    if not len(order):
        return np.full(heights.shape[1], end)
    beyond = heights[order[-1]] * end / places[order[-1]]
    places = np.concatenate([[0], places[order], [end]])
    heights = np.vstack([np.zeros_like(beyond), heights[order], beyond])
    last = len(places) - 1 - (heights[::-1] <= 1).argmax(axis=0)
    following, columns = np.minimum(last + 1, len(places) - 1), np.arange(heights.shape[1])
    below, above = heights[last, columns], heights[following, columns]
    share = (1 - below) / np.where(following > last, above - below, np.inf)
    reach: Floats = places[last] + share * (places[following] - places[last])
    return reach
