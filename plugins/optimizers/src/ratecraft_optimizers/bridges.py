"""Optimizers from other libraries."""

import math
import warnings
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from ratecraft.arrays import Floats
from ratecraft.search import End, Optimizer, Search
from ratecraft_optimizers.population import rounds


class CmaEs(Optimizer):
    """CMA-ES from the `cma` package, restarted with a population twice as large each time."""

    name: ClassVar[str] = "cmaes"

    population: int = Field(default=32, ge=4)
    """Of the first run."""
    restarts: NonNegativeInt = 3
    """Further runs from new starts."""
    iterations: PositiveInt | None = None
    """The most in a run. By default 100, plus 30 for each parameter."""
    sigma: float = Field(default=0.25, gt=0, le=1)
    """The first step size, as a share of each range."""

    def minimize(self, search: Search) -> None:
        with warnings.catch_warnings(action="ignore"):  # it warns of its plots, and of `inf`
            import cma  # type: ignore[import-untyped]

            for run, _ in enumerate(rounds(search, self.restarts + 1)):
                options = {
                    "bounds": [0, 1],
                    "maxstd": math.inf,
                    "popsize": self.population * 2**run,
                    "maxiter": self.iterations or 100 + 30 * search.size,
                    "tolx": 1e-7,
                    "tolfun": 0,  # these two would assume a size of the objective
                    "tolfunhist": 0,
                    "randn": lambda *shape: search.rng.standard_normal(shape),
                    "seed": math.nan,
                    "verbose": -9,
                }
                strategy = cma.CMAEvolutionStrategy(search.sample(1)[0], self.sigma, options)
                search.drive(strategy)
                if strategy.best.x is not None:
                    search.ends.append(End(float(strategy.best.f), strategy.best.x))


class DifferentialEvolution(Optimizer):
    """SciPy's differential evolution, a generation at a time."""

    name: ClassVar[str] = "de"

    population: int = Field(default=128, ge=5)
    """Individuals."""
    generations: PositiveInt | None = None
    """By default 200, plus 40 for each parameter."""
    strategy: Literal["best1bin", "rand1bin", "randtobest1bin", "currenttobest1bin"] = "rand1bin"
    """How a trial point is made."""
    recombination: float = Field(default=0.9, ge=0, le=1)
    """The chance that a coordinate comes from the mutant."""

    def minimize(self, search: Search) -> None:
        from scipy.optimize import Bounds, differential_evolution

        def by_column(columns: Floats) -> Any:
            return search.evaluate(columns.T)

        differential_evolution(
            by_column,
            Bounds(np.zeros(search.size), 1),
            strategy=self.strategy,
            maxiter=self.generations or 200 + 40 * search.size,
            recombination=self.recombination,
            init=search.sample(self.population),
            rng=search.rng,
            tol=0,
            polish=False,
            updating="deferred",
            vectorized=True,
        )


class ScipyLocal(Optimizer):
    """One of SciPy's bounded local methods, from several starts in turn."""

    name: ClassVar[str] = "scipy"

    method: Literal["L-BFGS-B", "SLSQP", "TNC", "Nelder-Mead", "Powell"] = "L-BFGS-B"
    """As `scipy.optimize.minimize` names it."""
    starts: PositiveInt = 20
    """How many local searches to make."""

    def minimize(self, search: Search) -> None:
        points = search.sample(self.starts)
        values = search.evaluate(points)
        for _, value, point in zip(rounds(search, self.starts), values, points, strict=True):
            if math.isfinite(value):
                search.ends.append(self._descend(search, End(value, point)))

    def _descend(self, search: Search, start: End) -> End:
        """SciPy's tolerances assume a size, so it gets the objective less the start's, scaled."""
        from scipy.optimize import minimize

        slope = np.linalg.norm(search.expand(start.point[None]).gradient)
        unit = float(slope) if 0 < slope < math.inf else 1.0

        def value(point: Floats) -> Floats:
            return (search.evaluate(point) - start.value) / unit

        def with_gradient(point: Floats) -> tuple[float, Floats]:
            values, gradients, _ = search.expand(point[None])
            return (values[0] - start.value) / unit, np.nan_to_num(gradients[0]) / unit

        direct = self.method in ("Nelder-Mead", "Powell")
        result = minimize(  # type: ignore[call-overload]
            value if direct else with_gradient,
            start.point,
            method=self.method,
            jac=not direct,
            bounds=[(0, 1)] * search.size,
            tol=1e-10,
        )
        return End(float(search.evaluate(result.x)), result.x)
