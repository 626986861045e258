"""A problem's posterior over the unit box, evaluated within a budget."""

import functools
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.batches import in_chunks
from ratecraft.errors import RunError, UnsupportedError
from ratecraft.parameters import EstimatedParameter
from ratecraft.problem import Problem, joint_prior
from ratecraft.search import BatchFunction
from ratecraft.search.box import Box
from ratecraft.search.function import without_curvature

TOLERANCES = (1e-4, 1e-5, 1e-6, 1e-7)
_ROUGH_STEPS = 2000
_WARM_UP_SHARE = 1 / 3
_SLICE_SECONDS = 0.25
_EDGE = 1e-15


class BoxPosterior:
    """Implements `ratecraft.sampling.Posterior`."""

    def __init__(
        self,
        problem: Problem | BatchFunction,
        start: Floats | None,
        rng: np.random.Generator,
        time_limit: float | None = None,
        max_evaluations: int | None = None,
        progress: Callable[[], None] = lambda: None,
    ) -> None:
        self.problem, self.rng = problem, rng
        self.parameters = [_on_sampling_scale(one) for one in problem.parameters]
        self.box, self.size = Box(self.parameters), len(self.parameters)
        self.evaluations = self.failures = 0
        self.began = time.perf_counter()
        loosest = problem.options.rtol if isinstance(problem, Problem) else math.inf
        self.tolerances = [rtol for rtol in TOLERANCES if rtol > loosest]
        """Those not yet found too loose. The first is in use, or else the problem's own."""
        self._limits = time_limit or math.inf, max_evaluations or math.inf
        self._start, self._progress, self._seconds_each = start, progress, math.inf
        self._powers = np.array([_jacobian_power(one) for one in self.parameters], dtype=float)
        has_priors = any(one.prior for one in self.parameters)
        self._prior = joint_prior(self.parameters) if has_priors else None

    @property
    def rtol(self) -> float | None:
        return next(iter(self.tolerances), None)

    def spent(self, more: int = 0) -> tuple[float, float]:
        """The shares of the time and of the evaluations that would be used after so many more."""
        seconds = time.perf_counter() - self.began + (more and more * self._seconds_each)
        return seconds / self._limits[0], (self.evaluations + more) / self._limits[1]

    def affords(self, evaluations: int) -> bool:
        return max(self.spent(evaluations)) < _WARM_UP_SHARE

    def log_density(self, points: Floats, rough: bool = False) -> Floats:
        if rough:
            return self._density(self.problem.limited(_ROUGH_STEPS), points, self.rtol)
        return self._density(self.problem, points, self.rtol)

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        if not self._minimises_the_posterior:
            raise UnsupportedError(
                "this sampler needs the gradient of a likelihood, and the objective is not one: "
                "use the objective 'gaussian', or another sampler"
            )
        sets = self.box.natural(points)
        value, gradient = self._evaluate(self.problem.value_and_gradient, sets, self.rtol)
        if self._prior and isinstance(self.problem, BatchFunction):
            value = value + self._prior.penalties(sets).sum(axis=1)
            gradient = gradient + self._prior.penalties(sets, 1)
        gradient = np.divide(self._powers, sets, where=sets != 0, out=0 * sets) - gradient
        density = self._log_jacobian(sets) - value
        _, slope, _ = self.box.rescale(without_curvature(density, gradient), sets)
        return np.where(np.isfinite(density), density, -np.inf), slope

    def starts(self, count: int) -> Floats:
        """Draws from the normal approximation at the fit, pulled in until they fit well."""
        centre, height, root = self._approximation
        offsets = self.rng.standard_normal((count, self.size)) @ root.T
        points, waiting = np.empty_like(offsets), np.arange(count)
        while len(waiting):
            points[waiting] = 1 - abs(1 - abs(centre + offsets[waiting]) % 2)  # mirrored at bounds
            if not offsets[waiting].any():
                points[waiting] = centre
                break
            waiting = waiting[self.log_density(points[waiting]) < height - self.size - 5]
            offsets = np.where(abs(offsets) > _EDGE, offsets / 3, 0)
        return points

    def tighten(self, points: Floats, allowed: float) -> bool:
        """Tightens the solver until the log density's mean error is allowed. Says if it had to."""
        if not (before := self.rtol):
            return False
        exact = self._density(self.problem, points, None)
        while self.rtol:
            errors = self.log_density(points) - exact
            if abs(errors - np.median(errors)).mean() < allowed:
                break
            del self.tolerances[0]
        return self.rtol != before

    def _density(
        self, problem: Problem | BatchFunction, points: Floats, rtol: float | None
    ) -> Floats:
        def surprise(sets: Floats, rtol: float | None) -> list[Floats]:
            if isinstance(problem, Problem):
                return [-problem.log_likelihood(sets, rtol)]
            return [problem.objective(sets)]

        density = np.full(len(points), -np.inf)
        inside = ((points > 0) & (points < 1)).all(axis=1)
        if inside.any():
            sets = self.box.natural(points[inside])
            density[inside] = self._log_jacobian(sets) - self._evaluate(surprise, sets, rtol)[0]
            if self._prior:
                density[inside] -= self._prior.penalties(sets).sum(axis=1)
        return np.where(np.isfinite(density), density, -np.inf)

    def _evaluate(
        self,
        compute: Callable[[Floats, float | None], Sequence[Floats]],
        sets: Floats,
        rtol: float | None,
    ) -> Sequence[Floats]:
        def reporting(part: Floats) -> Sequence[Floats]:
            began = time.perf_counter()
            results = compute(part, rtol)
            self._seconds_each = min(self._seconds_each, (time.perf_counter() - began) / len(part))
            self.evaluations += len(part)
            self.failures += len(part) - int(np.isfinite(results[0]).sum())
            self._progress()
            return results

        return in_chunks(reporting, 16 + int(_SLICE_SECONDS / (self._seconds_each + 1e-9)), sets)

    def _log_jacobian(self, sets: Floats) -> Floats:
        total: Floats = np.log(sets, where=self._powers != 0, out=0 * sets) @ self._powers
        return total

    @functools.cached_property
    def _approximation(self) -> tuple[Floats, float, Floats]:
        """The best point known, its log density, and a root of the covariance around it."""
        if self._start is None:
            tried = self.rng.random((1024, self.size))
        else:
            tried = np.clip(self.box.unit(np.array(self._start, float, ndmin=2)), _EDGE, 1 - _EDGE)
        densities = self.log_density(tried)
        centre = tried[densities.argmax()]
        sets = self.box.natural(centre[None])
        if np.isinf(densities.max()):
            cause = self.problem.explain_failure(sets[0])
            raise RunError(f"the chains have no start with a posterior density: {cause}")
        fisher = self.box.rescale(self.problem.expand(sets), sets).curvature[0]
        # 12 is the precision of the box itself, which is all that holds a flat direction.
        precision = np.nan_to_num(fisher, posinf=0, neginf=0) + 12 * np.eye(self.size)
        scales = np.diag(precision) ** -0.5
        values, vectors = np.linalg.eigh(precision * scales * scales[:, None])
        return centre, densities.max(), scales[:, None] * vectors / np.sqrt(values.clip(1e-14))

    @functools.cached_property
    def _minimises_the_posterior(self) -> bool:
        if isinstance(self.problem, BatchFunction):
            return True
        sets = self.problem.nominal[None] if self._start is None else np.atleast_2d(self._start)
        penalty = self._prior.penalties(sets).sum() if self._prior else 0
        surprise = self.problem.objective(sets) - penalty
        return bool(np.allclose(surprise, -self.problem.log_likelihood(sets)))


def _on_sampling_scale(parameter: EstimatedParameter) -> EstimatedParameter:
    """A prior fixes the measure, so its parameter may be sampled on the scale that suits it."""
    narrowed, prior = parameter.narrowed(), parameter.prior
    is_logged = prior and prior.variable != "value" and narrowed.lower > 0
    return narrowed.model_copy(update={"scale": "log"}) if is_logged else narrowed


def _jacobian_power(parameter: EstimatedParameter) -> int:
    """The power of the value that turns its prior into a density on the sampling scale."""
    prior = parameter.prior
    return (parameter.scale == "log") - (prior.of != "value") if prior else 0
