"""The Fisher information at a point: its flat directions, and the covariance of the rest."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.errors import UnsupportedError
from ratecraft.problem import Problem
from ratecraft_identifiability.evidence import UNMOVED

FLAT = 1e-9
"""Of the curvature along a direction, relative to that along each parameter alone."""
_ROUNDING = 1e-12
_STEPS_AT_BOUNDS = 20_000  # a set that needs more has plainly been moved


class Curvature:
    """By natural units, and in the objective's."""

    def __init__(self, problem: Problem, estimates: Floats) -> None:
        self.problem, self.estimates = problem, estimates
        matrix = problem.expand(estimates).curvature
        self.is_known = bool(np.isfinite(matrix).all())
        self.matrix = matrix if self.is_known else np.zeros_like(matrix)
        self.is_idle = self._idle()
        self._counts = ~self.is_idle & (np.diag(self.matrix) > 0)
        self._units = np.sqrt(np.diag(self.matrix)[self._counts])
        kept = self.matrix[np.ix_(self._counts, self._counts)]
        self._lengths, self._axes = np.linalg.eigh(kept / self._units / self._units[:, None])
        self.rank = int(np.count_nonzero(self._lengths >= FLAT))

    @cached_property
    def is_tied(self) -> Bools:
        """Whether a parameter takes part in a flat direction, or owes its error to one."""
        flat, is_tied = self._lengths < FLAT, np.zeros_like(self._counts)
        shares = self._axes**2 / np.maximum(self._lengths, _ROUNDING)
        is_tied[self._counts] = shares[:, flat].sum(axis=1) > 10 * shares[:, ~flat].sum(axis=1)
        return is_tied

    @cached_property
    def is_determined(self) -> Bools:
        return self._counts & ~self.is_tied

    @cached_property
    def inverse(self) -> Floats:
        """NaN for the parameters that are not determined."""
        root = self._axes / np.sqrt(np.maximum(self._lengths, _ROUNDING)) / self._units[:, None]
        inverse = np.zeros_like(self.matrix)
        inverse[np.ix_(self._counts, self._counts)] = root @ root.T
        return np.where(self.is_determined & self.is_determined[:, None], inverse, np.nan)

    def _idle(self) -> Bools:
        """Whether each parameter has no prior, and moves no prediction or noise at either bound."""
        problem, estimates = self.problem, self.estimates
        options = problem.limited(_STEPS_AT_BOUNDS).options

        def shown(sets: Floats) -> Floats:
            return np.hstack(problem.score.compare(sets, options)[:2])

        is_idle = np.array([one.prior is None for one in problem.parameters])
        with suppress(UnsupportedError):
            best, is_varied = shown(estimates[None]), np.eye(len(estimates), dtype=bool)
            for ends in np.transpose([one.range for one in problem.parameters]):
                moved = shown(np.where(is_varied[is_idle], ends, estimates))
                is_idle[is_idle] = np.isclose(moved, best, rtol=UNMOVED, atol=0).all(axis=1)
            return is_idle
        is_idle &= (np.diag(self.matrix) == 0) & self.is_known
        return is_idle
