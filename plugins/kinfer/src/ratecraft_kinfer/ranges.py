"""The work of the step `ranges`."""

from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np

from ratecraft import registry
from ratecraft.arrays import Floats
from ratecraft.dataset import Measurements
from ratecraft.errors import InputError, listing, suggest
from ratecraft.objective import Objective, Score
from ratecraft.problem import Problem
from ratecraft.result import StepResult, Table
from ratecraft.search import Optimizer, Search
from ratecraft.simulator import Simulator
from ratecraft.step import Context
from ratecraft.study import Study
from ratecraft_kinfer.curves import roughness
from ratecraft_kinfer.estimating import scored, usable_part
from ratecraft_kinfer.ranges_file import ranges_text, read_ranges
from ratecraft_kinfer.rules import slopes
from ratecraft_kinfer.score import TrackScore
from ratecraft_kinfer.tracks import Tracker, averaged, grouped

_REACH = 1.96  # in standard deviations of the propagated error


class _Slopes(Objective):
    name: ClassVar[str] = "slopes"

    def complete(self, study: Study) -> Study:
        return usable_part(study)

    def bind(self, study: Study, simulator: Simulator) -> Score:
        return scored(study, slopes, partial=True)


def slope_problem(problem: Problem) -> Problem:
    """The squared differences between slopes and rates, in the parameters that they reach."""
    if not usable_part(problem.study).parameters:
        Tracker(problem.study, partial=False).tracks()  # names the obstacle, if there is one
        raise InputError("no estimated parameter acts on the slope of a measured species")
    return Problem(problem.study, _Slopes(), problem.simulator)


def from_slopes(context: Context, error: float | None, draws: int) -> StepResult:
    problem = slope_problem(context.problem)
    study, names = problem.study, problem.parameter_names
    centre, floor = _centre(problem, context)
    tracker, data = Tracker(study, partial=True), study.dataset.measurements
    errors = np.where(np.isnan(data.sd), error or _roughness(tracker, data), data.sd)
    moved = []
    for draw in range(draws):
        context.progress(draw / draws, "propagating the error")
        if tracks := tracker.tracks(context.rng.normal(data.value, errors)):
            moved.append(TrackScore(study, tracks, slopes).around(centre).solve())
    reach = _REACH * np.nanstd(moved, axis=0, ddof=1) + 1e-9 * abs(centre)
    is_known = np.isfinite(cast(TrackScore, problem.score).around(centre).spreads()) & (reach > 0)

    ranges = {one.name: one.range for one in context.problem.parameters}
    found: dict[str, Any] = {}
    revised: dict[str, Any] = {}
    for at in np.flatnonzero(is_known):
        name, middle = names[at], float(centre[at])
        if ranges[name][0] < middle < ranges[name][1] and not _has_own_start(context, name):
            revised[name] = {"start": middle}
        ends = float(max(middle - reach[at], floor[at])), float(middle + reach[at])
        found[name] = {"centre": middle, "lower": ends[0], "upper": ends[1]}

    findings = [
        "Slopes are biased, so these ranges only seed a search: they are no confidence intervals."
    ]
    if tied := [name for name in names if name not in found]:
        findings.append(f"The slopes do not determine {listing(tied)}: their system lacks rank.")
    noise = _noise_names(context.problem)
    if others := [name for name in ranges if name not in {*names, *noise}]:
        findings.append(f"No slope that the data give depends on {listing(others)}.")
    return StepResult(
        summary={"parameters": found, "undetermined": [*tied], "revised": revised},
        findings=tuple(findings),
        tables={"ranges": _table("Ranges from slopes", found, "centre", "lower", "upper")},
        files={"ranges.txt": ranges_text({n: (r["lower"], r["upper"]) for n, r in found.items()})},
    )


def _centre(problem: Problem, context: Context) -> tuple[Floats, Floats]:
    """The best values, and how low each may be. A linear solution heeds only the bounds' sign."""
    score, lower = cast(TrackScore, problem.score), [one.lower for one in problem.parameters]
    floor = np.where(np.less(lower, 0), -np.inf, 0)
    if all(block.is_linear for block in score.blocks):
        return score.around(np.zeros(len(floor))).solve(floor), floor
    search = Search(problem, seed=context.rng, progress=context.progress)
    search.run(registry.create(Optimizer, "multistart").minimize)
    return search.box.natural(search.conclude().point), floor


def _roughness(tracker: Tracker, data: Measurements) -> Floats:
    levels = np.zeros(len(data))
    for rows in (own for series in tracker.series for own in grouped(series, data.observable)):
        times, means = averaged(data.time[rows], data.value[rows])
        levels[rows] = roughness(times, means) * np.sqrt(len(rows) / len(times))
    return levels


def _noise_names(problem: Problem) -> list[str]:
    return [one.noise.name for one in problem.study.dataset.observables if one.noise]


def _has_own_start(context: Context, name: str) -> bool:
    given = context.assembly.configuration.parameters.get(name)
    return given is not None and given.start is not None


def from_file(path: Path, context: Context) -> StepResult:
    """A line for `sigma` bounds every noise level that has no line of its own."""
    ranges, problem = read_ranges(path), context.problem
    estimated = {one.name: one for one in problem.study.parameters}
    if "sigma" in ranges and "sigma" not in estimated:
        levels = filter(estimated.get, _noise_names(problem))
        ranges = dict.fromkeys(levels, ranges.pop("sigma")) | ranges
    listed = context.assembly.configuration.parameters
    revised: dict[str, Any] = {}
    for name, (lower, upper, line) in ranges.items():
        if name not in estimated:
            raise InputError(f"'{name}' is not estimated.{suggest(name, estimated)}", path, line)
        if name in listed and listed[name].bounds:
            raise InputError(f"'{name}' also has bounds under `parameters`", path, line)
        start, scale = estimated[name].start, listed[name].scale if name in listed else None
        revised[name] = {
            "lower": lower,
            "upper": upper,
            "scale": scale or ("log" if lower > 0 else "linear"),
            "start": start if start is not None and lower <= start <= upper else None,
            "chosen": False,
        }
        estimated[name].replace(**revised[name])  # refuses what a prior or a scale rules out
    found = {name: {"lower": one.lower, "upper": one.upper} for name, one in ranges.items()}
    return StepResult(
        summary={"parameters": cast(Any, found), "revised": revised},
        tables={"ranges": _table(f"Ranges from {path.name}", found, "lower", "upper")},
    )


def _table(title: str, found: dict[str, Any], *keys: str) -> Table:
    rows = tuple((name, *(one[key] for key in keys)) for name, one in found.items())
    return Table(title=title, columns=("parameter", *keys), rows=rows)
