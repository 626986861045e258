"""The sum of squared residuals."""

import math

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import UnsupportedError
from ratecraft.simulator import Simulator
from ratecraft_likelihood.layout import Layout
from ratecraft_likelihood.likelihood import Fit, Force, Likelihood, row_sums
from ratecraft_likelihood.noise_levels import FLOOR, data_size


class SumOfSquares(Likelihood):
    """Rows of unknown noise have weight 1. Their likelihood takes the one level that fits best."""

    def __init__(self, layout: Layout, simulator: Simulator) -> None:
        _refuse_what_needs_a_likelihood(layout)
        super().__init__(layout, simulator)
        self._is_unknown_group = self.is_unknown[self.starts]
        self._unknown = np.count_nonzero(self.is_unknown)
        rows = self.is_unknown[np.argsort(layout.order)]
        self._floor = FLOOR * data_size(layout.study.dataset, rows) if self._unknown else 1.0

    def total(self, fit: Fit) -> Floats:
        return row_sums(fit.sums)

    def forces(self, fit: Fit) -> list[Force]:
        rows, weights, pulls = super().forces(fit)[0]
        return [Force(rows, math.sqrt(2) * weights, math.sqrt(2) * pulls)]

    def surprise(self, fit: Fit) -> Floats:
        unknown = row_sums(fit.sums * self._is_unknown_group)
        known = row_sums(fit.sums * ~self._is_unknown_group)
        variance = np.maximum(unknown / max(self._unknown, 1), self._floor**2)
        return self.constant + (known + unknown / variance + self._unknown * np.log(variance)) / 2


def _refuse_what_needs_a_likelihood(layout: Layout) -> None:
    causes = [f"the prior of '{one.name}'" for one in layout.study.parameters if one.prior]
    causes += [
        f"the {'Laplace' if is_laplace else 'estimated or simulated'} noise of '{observable.name}'"
        for (observable, *_), is_known in zip(layout.series, layout.is_known, strict=True)
        if (is_laplace := observable.distribution == "laplace") or not is_known
    ]
    if causes:
        raise UnsupportedError(
            f"least squares cannot weigh {causes[0]}: use the objective 'gaussian'"
        )
