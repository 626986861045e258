"""A fit's figures: data beside the model, and how the search went."""

from collections import defaultdict

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.courses import courses, curves
from ratecraft.problem import Problem
from ratecraft.result import Figure, Panel, Series
from ratecraft.search import Search
from ratecraft_optimizers.optima import ranked


def of_search(search: Search) -> dict[str, Figure]:
    """Both show the excess over the best value, which a log scale needs to be positive."""
    least = search.resolution or np.finfo(float).eps

    def figure(title: str, x_label: str, x: list[int], values: list[float], style: str) -> Figure:
        excess = np.maximum(np.subtract(values, search.best.value), least)
        series = Series(label="objective", x=x, y=excess, style=style)
        panel = Panel(
            x_label=x_label,
            y_label="objective above the best",
            x_scale="log" if style == "steps" else "linear",
            y_scale="log",
            series=(series,),
        )
        return Figure(title=title, panels=(panel,))

    ends = [end.value for end in ranked(search.ends)] or [search.best.value]
    counts = [step.evaluations for step in search.history] + [search.evaluations]
    bests = [step.best.value for step in search.history] + [search.best.value]
    return {
        "waterfall": figure("Waterfall", "start", [*range(1, len(ends) + 1)], ends, "points"),
        "convergence": figure("Convergence", "evaluations", counts, bests, "steps"),
    }


def of_comparison(problem: Problem, estimates: Floats) -> dict[str, Figure]:
    drawn = Curves(problem)
    return {"fit": drawn.figure(estimates), "residuals": drawn.residuals(estimates)}


class Curves:
    """For each observable its time courses, and its other rows against their predictions."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.data = problem, problem.study.dataset
        self.courses = courses(self.data)
        self.trace = curves(problem, self.courses)
        self.labels = [
            self.data.experiments[one.experiment].name or self.data.observables[one.observable].name
            for one in self.courses
        ]
        self.is_left_over = np.ones(len(self.data.measurements), dtype=bool)
        for course in self.courses:
            self.is_left_over[course.rows] = False

    def figure(self, estimates: Floats) -> Figure:
        rows = self.data.measurements
        predictions = self.problem.predict(estimates) if self.is_left_over.any() else rows.value
        in_time = self._points(rows.value, rows.sd)
        traced = zip(self.courses, self.labels, self.trace(estimates[None]), strict=True)
        for course, label, (times, values) in traced:
            in_time[course.observable].append(Series(label=label, x=times, y=values[0]))
        panels = []
        for index, observable in enumerate(self.data.observables):
            name = observable.name
            if series := tuple(in_time[index]):
                panels.append(Panel(title=name, x_label="time", y_label=name, series=series))
            if (single := self.is_left_over & (rows.observable == index)).any():
                x, y = predictions[single], rows.value[single]
                span = [min(x.min(), y.min()), max(x.max(), y.max())]
                series = (
                    Series(label=name, x=x, y=y, style="points"),
                    Series(label=name, x=span, y=span),
                )
                scale = "linear" if observable.transformation == "linear" else "log"
                axes = {
                    "x_label": "model",
                    "y_label": "measured",
                    "x_scale": scale,
                    "y_scale": scale,
                }
                panels.append(Panel(title=name, series=series, **axes))
        return Figure(title="Data and fit", panels=tuple(panels))

    def residuals(self, estimates: Floats) -> Figure:
        rows = self.data.measurements
        predictions, residuals = self.problem.predict(estimates), self.problem.residuals(estimates)
        in_time, panels = self._points(residuals), []
        for index, observable in enumerate(self.data.observables):
            single = self.is_left_over & (rows.observable == index)
            others = Series(
                label=observable.name, x=predictions[single], y=residuals[single], style="points"
            )
            for x_label, series in (("time", in_time[index]), ("model", [others])):
                if len(x := np.concatenate([[], *(one.x for one in series)])):
                    zero = Series(label="", x=[x.min(), x.max()], y=[0, 0], style="dashes")
                    axes = {"x_label": x_label, "y_label": "(data − model) / noise"}
                    panels.append(Panel(title=observable.name, series=(zero, *series), **axes))
        return Figure(title="Residuals", panels=tuple(panels))

    def _points(self, values: Floats, sd: Floats | None = None) -> dict[int, list[Series]]:
        """By observable."""
        points, times = defaultdict(list), self.data.measurements.time
        for (observable, _, _, rows), label in zip(self.courses, self.labels, strict=True):
            y, errors = values[rows], {}
            if sd is not None and np.isfinite(sd[rows]).any():
                errors = _errors(y, sd[rows], self.data.observables[observable].transformation)
            series = Series(label=label, x=times[rows], y=y, style="points", **errors)
            points[observable].append(series)
        return points


def _errors(values: Floats, sd: Floats, transformation: str) -> dict[str, Floats]:
    """The standard deviation is that of the transformed value."""
    if transformation == "linear":
        return {"error": sd}
    factor = (10 if transformation == "log10" else np.e) ** sd
    return {"error": values * (1 - 1 / factor), "error_above": values * (factor - 1)}
