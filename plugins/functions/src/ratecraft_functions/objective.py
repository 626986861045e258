"""A function of the parameters as the objective."""

from typing import Any, ClassVar

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.editing import start_values
from ratecraft.errors import InputError
from ratecraft.objective import Objective, Score
from ratecraft.simulator import Simulator, SolveOptions
from ratecraft.study import Study
from ratecraft_functions.calling import FAILURES, Function, real


class FunctionObjective(Objective):
    """A Python function, from a dict of the parameters to the number that is minimised."""

    name: ClassVar[str] = "function"
    needs_data: ClassVar[bool] = False

    function: Function
    """`function(parameters)`."""
    batch: bool = False
    """Whether it takes an array for each parameter, and returns an array."""
    likelihood: bool = False
    """Whether it is minus a log-likelihood, as intervals, profiles and sampling need."""

    def bind(self, study: Study, simulator: Simulator) -> Score:
        return _Calls(self, study)


class _Calls(Score):
    def __init__(self, objective: FunctionObjective, study: Study) -> None:
        self._objective, self._names = objective, study.parameter_names
        self._fixed = start_values(study.model)

    def value(self, sets: Floats, options: SolveOptions) -> Floats:
        if self._objective.batch:
            values = self._call(sets.T.copy(), sets.shape[:1])
        else:
            values = np.array([self._attempt(one)[0] for one in sets.tolist()])
        return np.where(np.isfinite(values), values, np.inf)

    def log_likelihood(self, sets: Floats, options: SolveOptions) -> Floats:
        if not self._objective.likelihood:
            return super().log_likelihood(sets, options)
        return -self.value(sets, options)

    def explain_failure(self, parameters: Floats, options: SolveOptions) -> str:
        cause = "" if self._objective.batch else self._attempt(parameters.tolist())[1]
        return cause or super().explain_failure(parameters, options)

    def _attempt(self, values: list[float]) -> tuple[float, str]:
        try:
            return float(self._call(values, ())), ""
        except InputError:
            raise
        except FAILURES as error:
            return np.inf, f"the function raised {error!r}"

    def _call(self, values: Any, shape: tuple[int, ...]) -> Floats:
        result = self._objective.function(self._fixed | dict(zip(self._names, values, strict=True)))
        if np.shape(result) != shape or np.asarray(result).dtype.kind not in "fiuc":
            wanted = "a number for each set" if shape else "one number"
            raise InputError(f"the objective function must return {wanted}, not {result!r:.60}")
        return real(result)
