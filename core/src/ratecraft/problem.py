"""A study that is ready to be evaluated."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ratecraft.arrays import Floats
from ratecraft.errors import InputError
from ratecraft.objective import Expansion, Objective
from ratecraft.simulator import Simulator, SolveOptions
from ratecraft.study import Study

DEFAULT_OPTIONS = SolveOptions(rtol=1e-8, max_steps=20_000)


class Problem:
    """Every method takes (parameters,) or (sets, parameters), in natural units."""

    def __init__(
        self,
        study: Study,
        objective: Objective,
        simulator: Simulator,
        options: SolveOptions = DEFAULT_OPTIONS,
    ) -> None:
        self.study = objective.complete(study)
        self.simulator = simulator
        self.options = options
        self.score = objective.bind(self.study, simulator)
        self.parameters = self.study.parameters
        self.parameter_names = list(self.study.parameter_names)

    @property
    def nominal(self) -> Floats:
        """The values that the model or problem gives; NaN where it gives none."""
        return np.array([parameter.nominal for parameter in self.parameters], dtype=np.float64)

    def objective(self, x: ArrayLike, rtol: float | None = None) -> Floats:
        """What is minimised; `inf` where a solve fails."""
        return self.score.value(self._sets(x), self._options(rtol)).reshape(np.shape(x)[:-1])[()]

    def log_likelihood(self, x: ArrayLike) -> Floats:
        """Without priors."""
        return self.score.log_likelihood(self._sets(x), self.options).reshape(np.shape(x)[:-1])[()]

    def expand(self, sets: Floats, rtol: float | None = None) -> Expansion:
        """The objective with its gradient and curvature, for (sets, parameters)."""
        expansion = self.score.expand(self._sets(sets), self._options(rtol))
        assert expansion is not None
        return expansion

    def gradient(self, x: ArrayLike) -> Floats:
        """Of the objective, by natural units."""
        return self.expand(self._sets(x)).gradient.reshape(np.shape(x))

    def _options(self, rtol: float | None) -> SolveOptions:
        return self.options if rtol is None else replace(self.options, rtol=rtol)

    def _sets(self, x: ArrayLike) -> Floats:
        sets = np.atleast_2d(np.asarray(x, dtype=np.float64))
        size = len(self.parameters)
        if sets.ndim != 2 or sets.shape[1] != size:
            raise InputError(f"expected ({size},) or (sets, {size}) values, not {np.shape(x)}")
        return sets
