"""The sum of squared residuals."""

import math

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.batches import row_sums
from ratecraft.errors import UnsupportedError
from ratecraft.expression import ONE
from ratecraft.simulator import Simulator
from ratecraft_likelihood.layout import Layout
from ratecraft_likelihood.likelihood import Fit, Force, Likelihood
from ratecraft_likelihood.noise_levels import FLOOR, data_size


class SumOfSquares(Likelihood):
    """Rows of unknown noise have weight 1. Their likelihood takes the one level that fits best."""

    def __init__(self, layout: Layout, simulator: Simulator) -> None:
        _refuse_what_needs_a_likelihood(layout)
        super().__init__(layout, simulator)
        self._is_bare = layout.is_bare[layout.starts]
        self._count = int(layout.is_bare.sum())
        self._floor = FLOOR * data_size(layout.study.dataset, layout.order[layout.is_bare])

    def total(self, fit: Fit) -> Floats:
        return row_sums(fit.sums)

    def forces(self, fit: Fit) -> list[Force]:
        rows, weights, pulls = super().forces(fit)[0]
        return [Force(rows, math.sqrt(2) * weights, math.sqrt(2) * pulls)]

    def surprise(self, fit: Fit) -> Floats:
        bare, weighted = row_sums(fit.sums * self._is_bare), row_sums(fit.sums * ~self._is_bare)
        variance = np.maximum(bare / max(self._count, 1), self._floor**2)
        twice: Floats = weighted + bare / variance + self._count * np.log(variance)
        return self.constant + twice / 2


def _refuse_what_needs_a_likelihood(layout: Layout) -> None:
    causes = [f"the prior of '{one.name}'" for one in layout.study.parameters if one.prior]
    for (observable, *_), noise in zip(layout.series, layout.noises, strict=True):
        if observable.distribution == "laplace":
            causes.append(f"the Laplace noise of '{observable.name}'")
        if noise.level or noise.spread is not ONE:
            causes.append(f"the estimated or simulated noise of '{observable.name}'")
    for cause in causes[:1]:
        raise UnsupportedError(f"least squares cannot weigh {cause}: use the objective 'gaussian'")
