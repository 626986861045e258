"""How a rise of the objective turns into confidence, and what the noise takes from that."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from ratecraft.arrays import Bools, Floats
from ratecraft.component import Component
from ratecraft.errors import InputError, UnsupportedError
from ratecraft.objective import Comparison
from ratecraft.problem import Problem
from ratecraft.search import SEARCH_RTOL
from ratecraft.search.local import ROUGHER
from ratecraft.step import Context

UNMOVED = 1e-7
"""A relative change of a prediction that is only the solver's error."""
LEAST_NOISE = 1e-6
"""Relative to the data's size. Below it, residuals are the solver's."""


class Confidence(Component):
    """The options of every step that states intervals."""

    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    """The probability that an interval covers the truth."""
    small_sample: bool | None = None
    """Whether to widen intervals where noise is estimated from few data, as Student's t does.
    By default it is, but for the likelihood of a PEtab problem."""

    def corrects(self, context: Context) -> bool:
        is_stated = context.assembly.configuration.problem is not None
        return not is_stated if self.small_sample is None else self.small_sample


@dataclass(frozen=True)
class Evidence:
    """A rise of the objective by `unit` is worth 1 in χ²."""

    unit: float
    freedom: float = math.inf
    """The degrees of freedom behind an estimated noise level."""
    rows: float | None = None
    """How many rows a likelihood averages over to estimate a level."""

    @property
    def inflation(self) -> float:
        """What makes an estimated variance unbiased."""
        return self.rows / self.freedom if self.rows else 1.0

    def quantile(self, level: float, count: int = 1) -> float:
        """The squared distance, in standard errors, that bounds `count` parameters at once."""
        from scipy import special

        if math.isinf(self.freedom):
            return float(special.chdtri(count, 1 - level))
        return count * float(special.fdtri(count, self.freedom, level))

    def threshold(self, level: float, count: int = 1) -> float:
        """The rise at which an interval ends. It is exact for a linear model with one level."""
        quantile = self.quantile(level, count)
        if self.rows:
            quantile = self.rows * math.log1p(quantile / self.freedom)
        return self.unit * quantile

    def __str__(self) -> str:
        if math.isinf(self.freedom):
            return "the χ² distribution"
        return f"the F distribution, as the noise has {self.freedom:.3g} degrees of freedom"


class Measurements:
    """What the rows of the data are to a fit: which are real, and which tell the noise."""

    def __init__(self, problem: Problem, estimates: Floats) -> None:
        lower, upper = np.transpose([(one.lower, one.upper) for one in problem.parameters])
        steps = 0.01 * np.where(estimates == 0, np.minimum(upper - lower, 1), abs(estimates))
        sets = np.vstack([estimates, estimates + np.diag(steps)])
        found = problem.score.compare(sets, problem.options)
        self.fit = Comparison(*(part[0] for part in found))
        moves, rescales = (~np.isclose(part[1:], part[0], UNMOVED, 0) for part in found[:2])
        is_exact = np.isclose(
            self.fit.predictions, problem.study.dataset.measurements.value, 1e-12, 0
        )
        self.is_real: Bools = moves.any(axis=0) | ~is_exact
        """False for a row that only repeats a given start."""
        self.is_level: Bools = rescales.any(axis=1) & ~moves.any(axis=1)
        """Which parameters describe only the noise."""
        self.is_levelled: Bools = rescales[self.is_level].any(axis=0)
        self.levels = len({row.tobytes() for row in rescales[self.is_level].T[self.is_levelled]})
        """How many groups of rows have their own estimated noise."""


def is_likelihood(problem: Problem, estimates: Floats) -> bool:
    """Whether the score is minus a log-likelihood. Its values tell, so that any plugin's can be."""
    with suppress(UnsupportedError):
        value = problem.score.value(estimates[None], problem.options)[0]
        return math.isclose(value, -problem.log_likelihood(estimates), rel_tol=1e-9)
    return False


def weigh(problem: Problem, estimates: Floats, rank: int, corrects: bool = True) -> Evidence:
    """`rank` counts the directions in which the data determine the parameters."""
    if is_likelihood(problem, estimates):
        with suppress(UnsupportedError):
            if corrects and (rows := Measurements(problem, estimates)).levels:
                # Each level is taken to bear an equal share of the rows and of the parameters.
                real, fitted = rows.is_real.sum(), rank - rows.is_level.sum()
                share = (rows.is_real & rows.is_levelled).sum() / real / rows.levels
                freedom = share * _freedom(real, fitted)
                # Several levels also weigh the rows, by chance. This is Bartlett's factor for that.
                freedom /= 1 + 1.5 * (1 - 1 / rows.levels) / freedom
                return Evidence(0.5, freedom, rows.is_levelled.sum() / rows.levels)
        return Evidence(0.5)
    with suppress(UnsupportedError):
        squares = float(problem.chi_square(estimates))
        if math.isclose(squares, problem.objective(estimates), rel_tol=1e-9):
            if not problem.study.dataset.lacks_noise.any():
                return Evidence(1.0)
            rows = Measurements(problem, estimates)
            freedom = _freedom(rows.is_real.sum(), rank)
            return Evidence(max(squares / freedom, _least_variance(problem)), freedom)
    raise UnsupportedError(
        "intervals need an objective that is minus a log-likelihood or a sum of squares"
    )


def _freedom(rows: int, fitted: int) -> float:
    if rows <= fitted:
        raise InputError(
            f"{rows} measurements leave nothing to estimate the noise from, beside {fitted} "
            "parameters: give standard deviations"
        )
    return float(rows - fitted)


def _least_variance(problem: Problem) -> float:
    dataset = problem.study.dataset
    is_linear = np.array([one.transformation == "linear" for one in dataset.observables])
    sizes = np.where(is_linear[dataset.measurements.observable], dataset.measurements.value, 1)
    return float(LEAST_NOISE * (abs(sizes[dataset.lacks_noise]).max() or 1)) ** 2


def sufficient_rtol(problem: Problem, estimates: Floats, error: float) -> float | None:
    """The loosest tolerance at which the objective is right to `error`. None is the tight one."""
    exact = problem.objective(estimates)

    def suffices(rtol: float) -> bool:
        # With exact data the error grows as its square, and rough derivatives would miss the floor.
        trials = ((rtol, error), (ROUGHER * rtol, 3 * ROUGHER * error))
        return all(abs(problem.objective(estimates, one) - exact) < most for one, most in trials)

    looser = (rtol for rtol in (SEARCH_RTOL, 1e-6, 1e-7) if rtol > problem.options.rtol)
    return next(filter(suffices, looser), None)
