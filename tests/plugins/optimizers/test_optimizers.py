import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import lsq_linear

from ratecraft import RunError, registry
from ratecraft.objective import Expansion
from ratecraft.parameters import EstimatedParameter
from ratecraft.search import BatchFunction, Budget, End, Search
from ratecraft.step import Step
from ratecraft_optimizers.descent import Descent
from ratecraft_optimizers.grafting import graft
from ratecraft_optimizers.optima import optima, refine

QUICK = {
    "hopping": {},
    "multistart": {"starts": 30},
    "ga": {"trials": 2, "generations": 60},
    "pso": {"swarms": 2, "iterations": 60},
    "sa": {"chains": 16, "steps": 200},
    "scatter": {"cycles": 2},
    "cmaes": {"restarts": 0, "iterations": 25},
    "de": {"population": 32, "generations": 40},
    "scipy": {"starts": 8},
}
every_optimizer = pytest.mark.parametrize("name", QUICK)


def sphere(x):
    return ((x - 1) ** 2).sum(axis=1)


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rastrigin(x):
    return (10 + (x - 1) ** 2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def two_wells(x):
    """Least, 0, at (1, 1); the other well is near (-1, 1)."""
    return (x[:, 0] ** 2 - 1) ** 2 + 0.1 * sphere(x)


def minimize(function, size, seed=0, **options):
    fit = registry.create(Step, "fit", options)
    search = Search(BatchFunction(function, [(-4, 5)] * size), fit, seed)
    stopped = fit.minimize(search)
    return search, search.box.natural(search.best.point), stopped


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "ga"},
        {"optimizer": "pso"},
        {"optimizer": "pso", "topology": "local"},
        {"optimizer": "sa"},
        {"optimizer": "scatter"},
        {"optimizer": "de"},
        {"optimizer": "cmaes", "restarts": 2},
        {"optimizer": "hopping"},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
@pytest.mark.parametrize(("function", "size"), [(sphere, 6), (rosenbrock, 2), (rastrigin, 3)])
def test_global_methods_solve_standard_functions_unrefined(options, function, size):
    search, best, _ = minimize(function, size, refine=False, target=1e-4, **options)
    assert search.best.value <= 1e-4
    assert best == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("method", ["L-BFGS-B", "SLSQP", "TNC", "Nelder-Mead", "Powell"])
def test_scipys_local_methods_descend(method):
    _, best, _ = minimize(rosenbrock, 2, optimizer="scipy", method=method, starts=2, refine=False)
    assert best == pytest.approx(1, abs=0.01)


@every_optimizer
@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1, -1000), (1e-5, 0), (1e9, 0), (1e-5, 1)])
def test_the_sign_and_size_of_the_objective_do_not_matter(name, factor, shift):
    _, best, _ = minimize(lambda x: factor * two_wells(x) + shift, 2, optimizer={name: QUICK[name]})
    assert best == pytest.approx(1, abs=1e-3)


@every_optimizer
def test_failing_sets_do_not_hold_up_the_search(name):
    def patchy(x):
        return np.where(x.sum(axis=1) < 0.5, np.nan, sphere(x))

    search, best, _ = minimize(patchy, 2, optimizer={name: QUICK[name]})
    assert search.failures > 0
    assert best == pytest.approx(1, abs=1e-5)


@every_optimizer
def test_if_every_set_fails_there_is_no_best_fit(name):
    with pytest.raises(RunError, match="the function is not finite"):
        minimize(lambda x: x[:, 0] * np.nan, 2, optimizer={name: QUICK[name]})


@every_optimizer
def test_an_optimum_past_a_bound_is_found_on_it(name):
    _, best, _ = minimize(lambda x: sphere(x - [9, 0]), 2, optimizer={name: QUICK[name]})
    assert best == pytest.approx([5, 1], abs=1e-6)


@every_optimizer
def test_one_parameter_is_enough(name):
    _, best, _ = minimize(sphere, 1, optimizer={name: QUICK[name]})
    assert best == pytest.approx(1, abs=1e-6)


@every_optimizer
def test_a_seed_decides_the_search_and_a_limit_ends_it(name):
    def run(seed):
        search, best, stopped = minimize(rastrigin, 8, seed, optimizer=name, max_evaluations=600)
        assert stopped == "max_evaluations"
        assert search.evaluations <= 600
        return best.tolist()

    assert run(1) == run(1) != run(2)


def test_distinct_optima_are_told_apart_and_counted():
    search, _, _ = minimize(two_wells, 2, optimizer="multistart", starts=40)
    best, other = optima(search)[:2]
    well = min(np.roots([4, 0, -3.8, -0.2]))
    assert search.box.natural(other.end.point) == pytest.approx([well, 1], abs=1e-3)
    assert 10 < best.found <= 40 - other.found


def test_the_default_leaves_a_popular_optimum_for_a_rare_better_one():
    def trap(x):
        return sphere(x - 2) / 10 - 9 * np.exp(-4 * sphere(x + 3))

    for seed in range(5):
        _, best, stopped = minimize(trap, 2, seed)
        assert stopped == "repeated"
        assert best == pytest.approx(-2, abs=0.05)


@pytest.mark.parametrize("name", ["hopping", "multistart"])
def test_a_given_start_leads_to_an_optimum_that_chance_would_miss(name):
    def needle(x):
        distance = sphere(x - 2)
        return np.where(distance < 1e-4, 1e7 * distance - 1, 1000 * sphere(x))

    start = {"lower": -4, "upper": 5, "scale": "linear", "start": 3.004}
    search = Search(
        BatchFunction(needle, [EstimatedParameter(name=n, **start) for n in "abc"]), seed=0
    )
    registry.create(Step, "fit", {"optimizer": name}).minimize(search)
    assert search.best.value == pytest.approx(-1)


def test_the_default_stops_when_the_best_recurs_even_along_a_flat_valley():
    search, best, stopped = minimize(lambda x: (x[:, 0] - x[:, 1] - 1) ** 2 + 3, 2)
    assert stopped == "repeated"
    assert best[0] - best[1] == pytest.approx(1)
    assert len(optima(search)) == 1


class LinearLeastSquares(BatchFunction):
    def __init__(self, matrix, data):
        super().__init__(lambda x: ((x @ matrix.T - data) ** 2).sum(axis=1) / 2, [(-1, 1)] * 4)
        self.matrix, self.data = matrix, data

    def expand(self, sets, rtol=None):
        gradient = (sets @ self.matrix.T - self.data) @ self.matrix
        curvature = np.broadcast_to(self.matrix.T @ self.matrix, (len(sets), 4, 4))
        return Expansion(self.objective(sets), gradient, curvature)


@given(
    arrays(float, (6, 4), elements=st.integers(-9, 9)),
    arrays(float, 6, elements=st.integers(-30, 30)),
    arrays(float, 4, elements=st.floats(0, 1)),
)
def test_descent_agrees_with_scipys_bounded_least_squares(matrix, data, start):
    search = Search(LinearLeastSquares(matrix, data))
    search.run(lambda search: list(Descent(search, precision=1e-5).run([End(math.inf, start)])))
    expected = lsq_linear(matrix, data, (-1, 1), method="bvls").cost
    assert search.best.value == pytest.approx(expected, rel=1e-7, abs=1e-9)


class Parts(BatchFunction):
    """A sum of squares in which each pair of coordinates has its own four wells."""

    def __init__(self, pairs):
        super().__init__(lambda x: (self.residuals(x) ** 2).sum(axis=1) / 2, [(-2, 2)] * 2 * pairs)

    def residuals(self, x):
        return np.hstack([x**2 - 1, (x[:, ::2] + x[:, 1::2] - 2) / 10])

    def expand(self, sets, rtol=None):
        size = sets.shape[1]
        sums = np.tile(np.repeat(np.eye(size // 2), 2, axis=0) / 10, (len(sets), 1, 1))
        slopes = np.concatenate([2 * sets[:, None] * np.eye(size), sums], axis=2)
        gradient = np.matvec(slopes, self.residuals(sets))
        return Expansion(self.objective(sets), gradient, slopes @ slopes.mT)


def test_a_graft_takes_each_part_from_whichever_optimum_has_it_best():
    search = Search(Parts(3))
    descent = Descent(search)
    wells = np.repeat([[1, -1, -1], [-1, 1, -1], [-1, -1, 1]], 2, axis=1)
    host, *donors = (end for _, end in descent.run(End(math.inf, p) for p in 0.5 + wells / 4))
    assert (descent.coupled == np.kron(np.eye(3), np.ones((2, 2)))).all()
    grafted = graft(search, host, donors, descent.coupled)
    assert search.box.natural(grafted.point) == pytest.approx(1, abs=1e-3)
    assert graft(search, grafted, donors, descent.coupled) is None
    assert graft(search, host, donors, np.ones((6, 6), dtype=bool)) is None


def test_the_default_solves_many_separate_parts_in_few_starts():
    """A random start ends in the best of all 2**40 wells about once in 10**12."""
    fit = registry.create(Step, "fit", {"target": 1e-6, "max_evaluations": 10_000})
    assert fit.minimize(Search(Parts(20), fit, seed=0)) == "target"


def test_a_large_problem_overruns_its_time_limit_by_one_set_of_derivatives_at_most(monkeypatch):
    clock = [0]

    class Large(Parts):
        def expand(self, sets, rtol=None):
            clock[0] += 7 * len(sets)
            return super().expand(sets)

    monkeypatch.setattr(Search, "seconds", property(lambda search: clock[0]))
    problem, fit = Large(10), registry.create(Step, "fit", {"time_limit": 30})
    problem.bulk = 300_000
    assert fit.minimize(Search(problem, fit, seed=0)) == "time_limit"
    assert 30 < clock[0] <= 37


def test_a_refinement_that_is_cut_short_loses_no_end():
    problem = Parts(2)
    problem.bulk = 300_000
    search = Search(problem, Budget(max_evaluations=40), seed=0)
    points = search.sample(10)
    search.ends = list(map(End, search.evaluate(points), points))
    assert search.run(refine) == "max_evaluations"
    assert len(search.ends) == 10


def test_a_rough_value_is_never_the_best():
    search = Search(BatchFunction(sphere, [(0, 2)]))
    search.evaluate([0.0])
    search.evaluate([0.5], rtol=1e-3)
    assert search.best.value == 1


@pytest.mark.parametrize(
    ("pairs", "is_cheap", "is_curved"), [(51, True, False), (51, False, True), (5, True, True)]
)
def test_a_cheap_gradient_replaces_the_curvature_of_many_parameters(pairs, is_cheap, is_curved):
    problem = Parts(pairs)
    problem.has_cheap_gradient = is_cheap
    point = np.full((1, 2 * pairs), 0.7)
    _, gradient, curvature = Search(problem).expand(point)
    assert gradient == pytest.approx(4 * (2 * 0.8 * (0.8**2 - 1) + (1.6 - 2) / 100), rel=1e-6)
    assert curvature.any() == is_curved
