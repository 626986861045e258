"""What the profiles report: intervals, verdicts, findings and figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ratecraft.errors import listing
from ratecraft.result import Figure, Panel, Series, StepResult, Table
from ratecraft.search.box import Box
from ratecraft_identifiability import verdicts
from ratecraft_identifiability.profiler import BETTER, Profiler, Side

_MOST_FOLLOWERS = 6


def unfinished(profiler: Profiler) -> StepResult:
    """How far the profiles have come. The intervals are at least so wide."""
    entries: dict[str, Any] = {
        name: {"lower": lower, "upper": upper, "verdict": verdicts.UNDETERMINED}
        for group in profiler.groups
        for name, lower, upper in group.reaches()
    }
    return StepResult(summary={"parameters": entries, "level": profiler.level})


class ProfileResult:
    def __init__(self, profiler: Profiler, sides: list[Side], rng: np.random.Generator) -> None:
        self.profiler, self.names = profiler, profiler.problem.parameter_names
        self.sides = sorted(verdicts.with_other_bounds(profiler, sides), key=lambda s: s.column)
        pairs = zip(self.sides[::2], self.sides[1::2], strict=True)
        self.pairs = {self.names[lower.column]: (lower, upper) for lower, upper in pairs}
        groups = verdicts.flat_groups(profiler, self.sides, rng)
        flat = {name: group for group in groups for name in group.names}
        self.verdicts = {n: verdicts.verdict(*pair, flat.get(n)) for n, pair in self.pairs.items()}
        structural = set(self._named(verdicts.STRUCTURAL))
        self.groups = [group for group in groups if structural.intersection(group.names)]

    def result(self, gain: float) -> StepResult:
        profiler = self.profiler
        entries: dict[str, Any] = {
            name: {
                "estimate": float(profiler.optimum[lower.column]),
                "lower": float(lower.end),
                "upper": float(upper.end),
                "verdict": self.verdicts[name],
                "lower_ended_by": lower.ending,
                "upper_ended_by": upper.ending,
            }
            for name, (lower, upper) in self.pairs.items()
        }
        estimates = dict(zip(self.names, profiler.optimum.tolist(), strict=True))
        is_better = gain > BETTER * profiler.threshold
        figures = {"profiles": Figure(title="Profiles", panels=tuple(map(self._curve, self.pairs)))}
        if loose := self._named(verdicts.STRUCTURAL) + self._named(verdicts.PRACTICAL):
            panels = tuple(map(self._paths, loose))
            figures["relations"] = Figure(title="Parameters along the profiles", panels=panels)
        return StepResult(
            summary={
                "parameters": entries,
                "relations": [group.summary() for group in self.groups],
                "level": profiler.level,
                "threshold": profiler.threshold,
                "unit": profiler.evidence.unit,
                "objective": profiler.value,
                "estimates": dict(estimates),
                "better_optimum": is_better,
                "failed_refits": sum(len(side.failures) for side in self.sides),
                "evaluations": profiler.evaluations,
            },
            findings=tuple(self._findings(gain if is_better else 0)),
            tables={
                "intervals": Table(
                    title=f"{100 * profiler.level:g} % profile intervals",
                    columns=(
                        *("parameter", "estimate", "lower", "upper"),
                        *("verdict", "lower ended by", "upper ended by"),
                    ),
                    rows=tuple((name, *entry.values()) for name, entry in entries.items()),
                )
            },
            figures=figures,
            estimates=estimates,
            arrays={
                "parameter": np.array(self.names),
                "sets": np.vstack([side.points for side in self.sides]),
                "objective": np.concatenate([side.values for side in self.sides]),
                "profiled": np.array([self.names[s.column] for s in self.sides for _ in s.values]),
            },
            axes={"sets": ("point", "parameter"), "objective": ("point",), "profiled": ("point",)},
        )

    def _named(self, verdict: str) -> list[str]:
        return [name for name, own in self.verdicts.items() if own == verdict]

    def _findings(self, gain: float) -> Iterator[str]:
        profiler = self.profiler
        yield from filter(None, [profiler.problem.score.caveat])
        if gain:
            yield (
                f"The profiles found a better optimum than the fit: {profiler.value:.6g}, lower by "
                f"{gain:.3g}. These intervals and all later steps use it."
            )
        if structural := self._named(verdicts.STRUCTURAL):
            yield (
                f"More of the same measurements cannot determine {listing(structural)}: "
                "other values fit exactly as well."
            )
        yield from map(str, self.groups)
        for name in self._named(verdicts.PRACTICAL)[:12]:
            yield self._practical(name)
        if unsure := self._named(verdicts.UNDETERMINED):
            yield f"The profiles of {listing(unsure)} are unfinished: the intervals are wider."
        if failed := [
            name for name, pair in self.pairs.items() if any(len(s.failures) for s in pair)
        ]:
            yield f"Some refits failed in the profiles of {listing(failed)}. The plots mark them."
        if rugged := [name for name, pair in self.pairs.items() if any(s.leaps for s in pair)]:
            yield (
                f"The intervals of {listing(rugged)} span several valleys of the objective. "
                "Not every value inside need fit, and a valley that was not found would widen them."
            )
        if sure := self._named(verdicts.IDENTIFIABLE):
            yield f"The data determine {listing(sure)}."
        yield (
            f"An interval ends where the objective has risen by {profiler.threshold:.4g}, "
            f"which follows from {profiler.evidence}."
        )

    def _practical(self, name: str) -> str:
        loose = [side for side in self.pairs[name] if "bound" in side.ending]
        limits = " or ".join("upper" if side.sign > 0 else "lower" for side in loose)
        text = f"The data set no {limits} limit on {name} within the bounds."
        for side in loose:
            powers = list(verdicts.followers(side, self.names))[:_MOST_FOLLOWERS]
            if kept := [_ratio(other, name, power) for other, power in powers]:
                way = "grows" if side.sign > 0 else "shrinks"
                text += f" As it {way}, the fit keeps {listing(kept)} constant."
        return text

    def _curve(self, name: str) -> Panel:
        profiler, (lower, upper) = self.profiler, self.pairs[name]
        x, y = np.hstack([self._half(lower)[:, ::-1], self._half(upper)])
        failures = np.concatenate([lower.failures, upper.failures])
        series = [
            Series(label="profile", x=x, y=y),
            Series(label="profile", x=[profiler.optimum[lower.column]], y=[0], style="points"),
            Series(label="", x=x[[0, -1]], y=[profiler.threshold] * 2, style="dashes"),
        ]
        if len(failures):
            marks = np.full(len(failures), profiler.threshold)
            series.append(Series(label="failed refit", x=failures, y=marks, style="points"))
        return self._panel(name, series, title=self.verdicts[name], y_label="rise of the objective")

    def _half(self, side: Side) -> Any:
        """The refits, joined by lines in the root of the rise and the parameter's scale."""
        profiler = self.profiler
        x, y = side.points[:, side.column], side.values - profiler.value
        if side.ending == "data" or side.ending.startswith("bound of"):
            x, y = np.append(x, side.end), np.append(y, profiler.threshold)
        box = Box(profiler.problem.parameters[side.column : side.column + 1])
        knots = np.arange(len(x))
        fine = np.linspace(0, knots[-1], 4 * knots[-1] + 1)
        x = box.natural(np.interp(fine, knots, box.unit(x[:, None])[:, 0])[:, None])[:, 0]
        is_gap = np.isin(np.ceil(fine), side.leaps) & (fine % 1 > 0)
        return np.array([x, np.where(is_gap, np.nan, np.interp(fine, knots, np.sqrt(y)) ** 2)])

    def _paths(self, name: str) -> Panel:
        lower, upper = self.pairs[name]
        points = np.vstack([lower.points[::-1], upper.points])
        with np.errstate(all="ignore"):
            factors = points / self.profiler.optimum
            spans = np.nan_to_num(np.ptp(np.log(factors), axis=0), posinf=0)
        spans[lower.column] = -1
        series = [
            Series(label=self.names[at], x=points[:, lower.column], y=factors[:, at])
            for at in sorted(np.argsort(-spans)[:_MOST_FOLLOWERS])
            if spans[at] > 0
        ]
        return self._panel(name, series, y_label="value / estimate", y_scale="log")

    def _panel(self, name: str, series: list[Series], **more: Any) -> Panel:
        parameter, (lower, upper) = (
            self.profiler.problem.parameters[self.names.index(name)],
            self.pairs[name],
        )
        scale = parameter.scale if upper.end > 10 * lower.end else "linear"
        return Panel(x_label=name, x_scale=scale, series=tuple(series), **more)


def _ratio(other: str, name: str, power: float) -> str:
    return f"{other}{'/' if power > 0 else '·'}{name}" + f"^{abs(power):g}" * (abs(power) != 1)
