"""Estimates on their bounds, and wider bounds where Ratecraft chose them."""

import math

from ratecraft.arrays import Floats
from ratecraft.parameters import EstimatedParameter
from ratecraft.problem import Problem

_FACTORS = {"log": 100, "linear": 10}


def noise_levels(problem: Problem) -> set[str]:
    return {one.noise.name for one in problem.study.dataset.observables if one.noise}


def on_bounds(problem: Problem, estimates: Floats) -> dict[str, str]:
    """`lower` or `upper`, by name."""
    sides = map(_bound_reached, problem.parameters, estimates.tolist())
    return {name: side for name, side in zip(problem.parameter_names, sides, strict=True) if side}


def wider_bounds(problem: Problem, estimates: Floats) -> dict[str, dict[str, float]]:
    """The new value of each chosen bound that was reached. No bound moves past 0."""
    sides, wider = on_bounds(problem, estimates), {}
    for one in problem.study.parameters:
        if one.chosen and (side := sides.get(one.name)):
            bound, factor = getattr(one, side), _FACTORS[one.scale]
            change = {side: bound * factor if (bound > 0) == (side == "upper") else bound / factor}
            if one.replace(**change).range != one.range:  # a prior may have set the edge
                wider[one.name] = change
    return wider


def _bound_reached(parameter: EstimatedParameter, value: float) -> str:
    """Nearness is relative to the bound, so a small value in a wide range does not count."""
    span = parameter.upper - parameter.lower
    for side, bound in (("lower", parameter.lower), ("upper", parameter.upper)):
        near = 1e-4 * min(abs(bound) or 1e-6 * span, span)
        if value == bound or abs(value - bound) <= near < math.inf:
            return side
    return ""
