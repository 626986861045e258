"""The families of distributions behind the priors."""

import functools
import math
from typing import Any

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.priors import Prior

PENALTIES = {
    "uniform": "log(b - a)",
    "normal": "log(2*pi)/2 + log(b) + ((u - a)/b)^2/2",
    "laplace": "log(2*b) + abs(u - a)/b",
    "cauchy": "log(pi*b) + log(1 + ((u - a)/b)^2)",
    "gamma": "log_gamma + log(b) + u/b - piecewise(0, a == 1, (a - 1)*log(u/b))",
    "rayleigh": "(u/b)^2/2 - log(u/b^2)",
}
"""Minus the log density of `u` in each family, with arguments `a` and `b`."""


def family(prior: Prior) -> tuple[str, float, float]:
    """A key of `PENALTIES`, with its `a` and `b`."""
    a, b = prior.parameters[0], prior.parameters[-1]
    if prior.distribution == "log-uniform":
        return "uniform", math.log(a), math.log(b)
    special = {
        "exponential": ("gamma", 1.0, b),
        "chisquare": ("gamma", a / 2, 2.0),
        "rayleigh": ("rayleigh", 0.0, b),
    }
    return special.get(prior.distribution, (prior.distribution.removeprefix("log-"), a, b))


@functools.lru_cache(maxsize=1024)
def _law(name: str, a: float, b: float) -> Any:
    from scipy import stats  # slow to import, and no objective needs it

    arguments = {"uniform": (a, b - a), "gamma": (a, 0, b)}.get(name, (a, b))
    return getattr(stats, "norm" if name == "normal" else name)(*arguments)


def quantiles(prior: Prior, lower: float, upper: float, shares: Floats) -> Floats:
    """Of the prior's `variable`, between these values."""
    law = _law(*family(prior))
    mass, inverse = (law.sf, law.isf) if lower > law.median() else (law.cdf, law.ppf)
    return np.asarray(inverse(mass(lower) * (1 - shares) + mass(upper) * shares))


def log_mass(prior: Prior, lower: float, upper: float) -> float:
    """The log probability that the prior's `variable` lies between these values."""
    law = _law(*family(prior))
    is_in_upper_tail = lower > law.median()
    more, less = law.logsf([lower, upper]) if is_in_upper_tail else law.logcdf([upper, lower])
    return float(more + np.log(-np.expm1(less - more)))
