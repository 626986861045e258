"""How far one more measurement would narrow a profile interval."""

from typing import Any, cast

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.result import Panel, Series, StepResult
from ratecraft.search.box import Box
from ratecraft.step import Context
from ratecraft_identifiability.curves import Tracer
from ratecraft_identifiability.evidence import is_likelihood
from ratecraft_identifiability.verdicts import IDENTIFIABLE


class Forecast:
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
