"""A way to score parameter sets. Derivatives are added for it, by differences."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from ratecraft import registry
from ratecraft.arrays import Floats
from ratecraft.batches import row_sums
from ratecraft.objective import Comparison, Objective, Score
from ratecraft.simulator import Simulator, SolveOptions
from ratecraft.study import Study


class Example(Objective):
    """Cauchy's loss, on which an outlier has little effect."""

    name: ClassVar[str] = "example"

    scale: PositiveFloat = 1.0
    """The residual beyond which a point counts as an outlier."""

    def bind(self, study: Study, simulator: Simulator) -> Score:
        squares = registry.create(Objective, "least-squares").bind(study, simulator)
        return _Loss(squares, self.scale)


class _Loss(Score):
    def __init__(self, squares: Score, scale: float) -> None:
        self._squares, self._scale = squares, scale

    def value(self, sets: Floats, options: SolveOptions) -> Floats:
        losses = row_sums(np.log1p(np.square(self.compare(sets, options).residuals / self._scale)))
        return np.where(np.isnan(losses), np.inf, losses)

    def compare(self, sets: Floats, options: SolveOptions) -> Comparison:
        return self._squares.compare(sets, options)
