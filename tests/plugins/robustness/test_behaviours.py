import math
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

import ratecraft as rc
from ratecraft.search.box import Box

REPRESSILATOR = Path(__file__).parents[3] / "examples/oscillator/repressilator.ode"
SPRING = "dx/dt = w*y; dy/dt = -w*x - 2*d*y; x = 3; y = 0; d = 0; w = 1"
RISE = "dA/dt = k*(5 - A); A = 1; k = 1"


def problem_of(model, names, behaviour, **options):
    parameters = {name: [-1e6, 1e6] for name in names} if isinstance(names, str) else names
    given = {"model": model, "parameters": parameters, "objective": {behaviour: options}}
    return rc.load_problem(given)


def measured(model, names, sets, behaviour, **options):
    problem = problem_of(model, names, behaviour, **options)
    sets = np.reshape(sets, (-1, len(names))).astype(float)
    return problem.score.measure(sets, problem.options).T


def test_period_and_amplitude_whatever_the_first_guess_of_the_time():
    rates = np.array([0.05, 0.3, 1, 7, 2 * math.pi * 16, 150])
    value, period, amplitude = measured(SPRING, "w", rates, "oscillation", output="x", end=100)
    assert (value < 0).all()
    assert period == pytest.approx(2 * math.pi / rates, rel=1e-3)
    assert amplitude == pytest.approx(3, rel=1e-3)


def test_a_damped_oscillation_is_not_sustained():
    dampings = [1e-4, 1e-3, 1e-2, 0.3, 5]
    value, period, _ = measured(SPRING, "d", dampings, "oscillation", output="x", period=6.3)
    assert (value > 1).all() and np.isnan(period).all()
    assert (np.diff(value) > 0).all()  # which leads a search


def test_a_relaxation_oscillator():
    model = "dx/dt = m*(x - x^3/3 - y); dy/dt = x/m; x = 0.1; y = 0"
    _, period, amplitude = measured(model, "m", [10, 100], "oscillation", output="x", end=1000)
    assert period == pytest.approx([19.078, 162.84], rel=2e-3)  # van der Pol's
    assert amplitude == pytest.approx(2, rel=0.01)


def growth_rate(alpha, beta, n=2, leak=0.216):
    """Of the repressilator's least stable mode."""
    rest = brentq(lambda p: alpha / (1 + p**n) + leak - p, 0, alpha + 1)
    slope = -alpha * n * rest ** (n - 1) / (1 + rest**n) ** 2
    return np.roots([1, 1 + beta, beta * (1 - slope * np.exp(2j * math.pi / 3))]).real.max()


def test_the_repressilator_oscillates_where_its_steady_state_is_unstable():
    ranges = {"alpha": [1, 1000], "beta": [0.05, 20]}
    problem = problem_of(REPRESSILATOR, ranges, "oscillation", output="p1", end=400)
    sets = Box(problem.parameters).natural(np.random.default_rng(0).random((600, 2)))
    rates = np.array([growth_rate(*one) for one in sets])
    oscillates = problem.objective(sets, 1e-6) <= 0
    assert 0.3 < oscillates.mean() < 0.8
    assert not oscillates[rates < 0].any() and oscillates[rates > 5e-4].all()


def test_settling_time_also_beyond_the_end():
    rates = np.array([0.02, 1, 1000])
    value, time, final = measured(RISE, "k", rates, "settling", output="A", end=20, time={"max": 5})
    assert time == pytest.approx(math.log(50) / rates, rel=2e-3)
    assert final == pytest.approx(5, rel=1e-4)
    assert list(value < 0) == [False, True, True]
    assert measured(SPRING, "d", [0], "settling", output="x", end=20, time={"max": 1e6})[0] > 0


def test_fold_change():
    value, fold = measured(RISE, "k", [0.1, 9], "fold-change", output="A", end=2, fold=5)
    assert fold == pytest.approx(5 - 4 * np.exp([-0.2, -18]), rel=1e-6)
    assert value[0] > 0 > value[1]


def test_adaptation_needs_both_a_response_and_a_return():
    model = "u := 1 + g*(t > 5); dm/dt = k*(u - m); m = 1; y := 1 + u - m"
    sets = [[1, 2], [1, 0.1], [0.01, 2]]
    value, response, error = measured(model, "gk", sets, "adaptation", output="y", after=5, end=15)
    assert response == pytest.approx([1, 1, 0.01], rel=1e-3)
    assert error[1] == pytest.approx(math.exp(-0.9), rel=1e-2)
    assert list(value < 0) == [True, False, False]


def test_distance_from_a_curve():
    [formula] = measured(RISE, "k", [1], "target-curve", output="A", target="5", end=3)
    [points] = measured(RISE, "k", [1], "target-curve", output="A", points=[[0, 5], [3, 5]])
    assert [formula, points] == pytest.approx([4 * (1 - math.exp(-3)) / 3] * 2, rel=1e-4)


@pytest.mark.parametrize(("lag", "expected"), [(0, 1), (2, 0)])
def test_correlation_ignores_size_and_an_allowed_lag(lag, expected):
    curve = {"target": "7 - sin(-t + pi)", "end": 4 * math.pi, "measure": "correlation"}
    [value] = measured(SPRING, "w", [1, 0], "target-curve", output="x", max_lag=lag, **curve)
    assert value == pytest.approx([expected, 1], abs=1e-3)


@pytest.mark.parametrize("optimizer", ["hopping", "pso", "sa", "ga"])
def test_any_optimizer_tunes_a_design(optimizer, run_step):
    objective = {"objective": {"oscillation": {"output": "x", "period": 4, "end": 30}}}
    options = {"optimizer": optimizer, "max_evaluations": 1500}
    result = run_step(SPRING, {"w": [0.3, 5]}, "fit", objective, **options)
    fit = result.summary
    assert not any("PEtab" in finding for finding in result.findings)
    assert fit["works"] and fit["features"]["period"] == pytest.approx(4, rel=2e-3)
    assert fit["parameters"]["w"] == pytest.approx(math.pi / 2, rel=2e-3)


@pytest.mark.parametrize(
    ("behaviour", "options", "complaint"),
    [
        ("oscillation", {}, "give `end`"),
        ("oscillation", {"period": [5, 3]}, "below the `max`"),
        ("settling", {"end": 1, "after": 2, "time": 1}, "before `end`"),
        ("target-curve", {"target": "t"}, "with `end`"),
        ("target-curve", {"target": "k*t", "end": 1}, "'k' has no value"),
        ("target-curve", {"points": [[1, 0], [0, 1]]}, "rising times"),
        ("target-curve", {"target": 1, "end": 1, "measure": "correlation"}, "constant"),
    ],
)
def test_faults_are_named(behaviour, options, complaint):
    with pytest.raises(rc.InputError, match=complaint):
        problem_of(RISE, "k", behaviour, output="A", **options)
