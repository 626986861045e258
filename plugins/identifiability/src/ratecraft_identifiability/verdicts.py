"""What the profiles mean: what ended each side, and which parameters move together."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ratecraft.parameters import EstimatedParameter
from ratecraft.search.box import Box
from ratecraft.search.local import minimize
from ratecraft_identifiability.curves import measured
from ratecraft_identifiability.flatness import Flatness, describe_the_model
from ratecraft_identifiability.profiler import Profiler, Side
from ratecraft_identifiability.relations import Group

IDENTIFIABLE = "identifiable"
PRACTICAL = "practically-non-identifiable"
STRUCTURAL = "structurally-non-identifiable"
UNDETERMINED = "undetermined"

_ROOM = {"log": 100.0, "linear": 10.0}  # the factor by which a chosen bound moves
_LEAST_PULL = 0.03  # of the threshold
_FEW = 50  # parameters, so that none needs to be solved in closed form, within its old bounds


def with_other_bounds(profiler: Profiler, sides: list[Side]) -> list[Side]:
    """A profile also rises when another parameter can follow no further. The ending says so."""
    problem, threshold = profiler.problem, profiler.threshold
    # With precise data the rise is a cliff, and no bound is felt until past the end.
    points = np.vstack([profiler.optimum, *(side.beyond for side in sides)])
    units = Box(problem.parameters).unit(points)
    gradient = np.nan_to_num(problem.gradient(points))
    # A refit in a shallow valley stops a little short of a bound.
    near = np.array([1e-3] + [0.02] * len(sides))[:, None]
    is_pushed = np.where(gradient > 0, units, 1 - units) < near
    # What an e-fold of a bound would gain. A bound that holds the optimum too is taken as meant.
    pulls = is_pushed * abs(gradient * points) / threshold
    is_meant, pulls = pulls[0] > 0.1, pulls[1:]
    if profiler.rank < len(is_meant):  # along a flat direction, the gradient need show no pull
        is_near = np.minimum(units, 1 - units)[1:] < near[1:]
        pulls += 2 * _LEAST_PULL * is_near
    is_held = np.eye(len(is_meant), dtype=bool)[[side.column for side in sides]]
    pulls[is_held | is_meant] = 0
    is_pulled = pulls.max(axis=1) > _LEAST_PULL
    rows = np.flatnonzero(is_pulled & [side.ending == "data" for side in sides])
    if not len(rows):
        return sides
    names = np.array(problem.parameter_names)
    is_kept = ((pulls[rows] > 0) | is_held[rows]).any(axis=0) | (len(names) <= _FEW)
    wider = copy.copy(problem.reduced(names[is_kept].tolist()))
    wider.parameters = tuple(
        one if one.name in names[is_meant] else _widened(one) for one in wider.parameters
    )
    columns = np.isin(names, wider.parameter_names)
    further = [_further(profiler.optimum[side.column], side.end) for side in sides]
    refits = minimize(
        wider,
        np.where(is_held, np.array(further)[:, None], points[1:])[rows][:, columns],
        is_held[rows][:, columns],
        tolerance=profiler.tolerance,
        rtol=profiler.rtol,
        progress=profiler.report,
    )
    judged = list(sides)
    for row, value in zip(rows, refits.values, strict=True):
        if value < profiler.value + threshold:
            judged[row] = replace(sides[row], ending=f"bound of {names[pulls[row].argmax()]}")
    return judged


def _further(estimate: float, end: float) -> float:
    """Half as far again, but within a factor of 2. A bound that moves an end less is not blamed."""
    if estimate * end > 0:
        return end * float(np.clip(np.sqrt(end / estimate), 0.5, 2))
    return end + (end - estimate) / 2


def _widened(one: EstimatedParameter) -> EstimatedParameter:
    """By a factor, so that a bound of 0 stays and none changes its sign."""
    ends = np.outer([one.lower, one.upper], [1e-4, 1e4])
    return one.replace(lower=ends[0].min(), upper=ends[1].max()).narrowed()


def chosen_too_near(profiler: Profiler, sides: list[Side]) -> Iterator[tuple[str, str, float]]:
    """Where to move each bound that Ratecraft chose, if a profile is set to cross beyond it."""
    for side in sides:
        one, key = profiler.problem.parameters[side.column], "upper" if side.sign > 0 else "lower"
        if not one.chosen or side.ending != "bound":
            continue
        bound = side.end * _ROOM[one.scale] ** (side.sign * float(np.sign(side.end)))
        if (wider := one.replace(**{key: bound})).range == one.range:  # 0, or a prior's limit
            continue
        back = max(len(side.values) - 3, 0)
        own = side.points[[back, -1], side.column]
        step, room = abs(np.diff(Box([wider]).unit(np.append(own, bound)[:, None])[:, 0]))
        before, last = map(profiler.height, side.values[[back, -1]])
        if (last - before) * room > (1 - last) * step:
            yield one.name, key, float(bound)


def flat_groups(profiler: Profiler, sides: list[Side], rng: np.random.Generator) -> list[Group]:
    """The parameters that can change together with no effect on these very measurements."""
    problem, size = profiler.problem, len(profiler.optimum)
    is_free = describe_the_model(problem) & [one.prior is None for one in problem.parameters]
    far = [side.points[-1] for side in sides if side.ending != "data"]
    if profiler.rank == size or not is_free.any():
        return []
    box = Box(problem.parameters)
    units = box.unit(np.array([profiler.optimum, *far[:: 1 + len(far) // 6]]))
    units = np.vstack([units, (units[0] + 0.5) / 2, rng.uniform(0.4, 0.7, (4, size))])
    centres, curves = box.natural(np.clip(units, 1e-3, 1)), measured(problem.study.dataset)
    return Flatness(problem, curves, is_free, centres, rng, profiler.progress).groups()[0]


def verdict(lower: Side, upper: Side, group: Group | None) -> str:
    endings = {lower.ending, upper.ending}
    # A parameter that acts only in steps, or only on the noise, looks flat but is not.
    if group and (group.count or "data" not in endings):
        return STRUCTURAL
    if endings == {"data"}:
        return IDENTIFIABLE
    return PRACTICAL if endings - {"data", "failure", "unfinished"} else UNDETERMINED


def followers(side: Side, names: list[str]) -> Iterator[tuple[str, float]]:
    """Those that go as a whole or half power of the profiled parameter, far out on its side."""
    with np.errstate(all="ignore"):
        moves = np.diff(np.log(side.points), axis=0)
        lengths = np.nan_to_num(abs(moves[:, side.column]), posinf=0)
        long = moves[lengths > max(lengths.max(initial=0) / 3, 0.1)][-2:]
        powers = long / long[:, [side.column]]
    for column, name in enumerate(names if len(long) == 2 else ()):
        power = np.round(2 * powers[-1, column]) / 2
        if column != side.column and power and np.allclose(powers[:, column], power, rtol=0.06):
            yield name, float(power)
