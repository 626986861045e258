"""Derivatives for a score that has none of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.batches import in_chunks
from ratecraft.objective import Expansion, Score
from ratecraft.simulator import Simulation, Solution, SolveOptions

_NUMBERS_AT_ONCE = 1 << 22


@dataclass
class _Function(Simulation):
    """Lends a simulation's finite differences to a function from sets to (sets, values)."""

    function: Callable[[Floats], Floats]

    def run(self, sets: Floats, options: SolveOptions) -> Solution:
        values = self.function(sets)
        return Solution(values, np.logical_not(np.isfinite(values).all(axis=1)), str)

    def slopes(self, sets: Floats, options: SolveOptions) -> tuple[Floats, Floats]:
        def differences(chunk: Floats) -> tuple[Floats, Floats]:
            with np.errstate(all="ignore"):
                solution, slopes = self.sensitivities(chunk, options)
            slopes[solution.failed] = np.nan
            return solution.values, slopes

        size = 1 + _NUMBERS_AT_ONCE // (1 + sets.shape[1]) ** 2
        values, slopes = in_chunks(differences, size, sets)
        return values, slopes


@dataclass
class Differenced(Score):
    score: Score

    def value(self, sets: Floats, options: SolveOptions) -> Floats:
        return self.score.value(sets, options)

    def gradient(self, sets: Floats, options: SolveOptions) -> tuple[Floats, Floats]:
        if own := self.score.gradient(sets, options):
            return own
        values, slopes = _Function(lambda x: self.value(x, options)[:, None]).slopes(sets, options)
        return values[:, 0], slopes[:, :, 0]

    def expand(self, sets: Floats, options: SolveOptions) -> Expansion:
        """The convex part of the differences of the gradient."""
        both = _Function(lambda x: np.column_stack(self.gradient(x, options)))
        # Differences of differences need a longer step.
        values, slopes = both.slopes(sets, replace(options, rtol=1e-6))
        hessian = np.nan_to_num(slopes[:, :, 1:] + slopes[:, :, 1:].mT) / 2
        units = np.sqrt(abs(np.diagonal(hessian, axis1=1, axis2=2)))[:, :, None]
        units[units == 0] = 1
        lengths, axes = np.linalg.eigh(hessian / units / units.mT)
        root = units * axes * np.sqrt(np.maximum(lengths, 0))[:, None]
        root[np.isinf(values[:, 0])] = np.nan
        return Expansion(values[:, 0], values[:, 1:], root @ root.mT)
