"""A first guess from the increments of the data, which costs no solution of the model."""

import math
from collections import deque
from contextlib import suppress

import numpy as np

from ratecraft import registry
from ratecraft.errors import RatecraftError
from ratecraft.objective import Objective
from ratecraft.problem import Problem
from ratecraft.search import Budget, End, Search
from ratecraft_optimizers.descent import Descent
from ratecraft_optimizers.edges import noise_levels
from ratecraft_optimizers.multistart import Multistart

_STARTS, _MOST_EVALUATIONS, _SHARE_OF_TIME = 16, 4000, 0.1


def descend_from_increments(problem: Problem, search: Search) -> None:
    """Does nothing without that objective, or where the data give it no hold."""
    with suppress(RatecraftError):
        found = _rough_estimates(problem, search)
        if found.keys() & set(problem.parameter_names):
            others = (one.middle if one.start is None else one.start for one in problem.parameters)
            start = np.array(list(map(found.get, problem.parameter_names, others)))
            deque(Descent(search).run([End(math.inf, search.box.unit(start))]), maxlen=0)


def _rough_estimates(problem: Problem, search: Search) -> dict[str, float]:
    """Of the parameters that are no noise levels."""
    objective = registry.create(Objective, "increments", {"partial": True, "noise": "per-species"})
    rough = Problem(problem.study, objective, problem.simulator)
    reduced, limit = rough.reduced(), search.budget.time_limit
    best = np.empty(0)
    if reduced.parameters:
        budget = Budget(
            max_evaluations=_MOST_EVALUATIONS, time_limit=limit and limit * _SHARE_OF_TIME
        )
        own = Search(reduced, budget, search.rng.spawn(1)[0])
        own.run(Multistart(starts=_STARTS).minimize)
        best = own.box.natural(own.conclude().point)
    levels = noise_levels(rough)
    estimates = zip(rough.parameter_names, reduced.completed(best).tolist(), strict=True)
    return {name: value for name, value in estimates if name not in levels and math.isfinite(value)}
