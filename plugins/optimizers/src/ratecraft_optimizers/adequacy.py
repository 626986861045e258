"""Whether a fit leaves only noise, so that a much better one is unlikely to exist."""

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.courses import courses
from ratecraft.errors import UnsupportedError
from ratecraft.problem import Problem

_MOST_UNEXPLAINED = 0.5  # a flat line through a rarely sampled oscillation leaves no pattern either
_MOST_CORRELATION = 0.2
_EXACT = 1e-8  # residuals are then the solver's, which are smooth


def leaves_only_noise(problem: Problem, estimates: Floats) -> bool:
    """The curves explain most of each course's variance, and neighbouring residuals are unalike."""
    data = problem.study.dataset.measurements
    in_time = [one.rows[data.time[one.rows].argsort()] for one in courses(problem.study.dataset)]
    if not in_time or sum(map(len, in_time)) < len(data):
        return False
    try:
        [predictions], _, [residuals] = problem.score.compare(estimates[None], problem.options)
    except UnsupportedError:  # an objective need not predict
        return False
    errors = data.value - predictions
    lagged = sum(residuals[at[1:]] @ residuals[at[:-1]] for at in in_time)
    is_white = lagged < _MOST_CORRELATION * (residuals @ residuals)
    most = _MOST_UNEXPLAINED if is_white else _EXACT
    return all(np.mean(errors[at] ** 2) < most * data.value[at].var() for at in in_time)
