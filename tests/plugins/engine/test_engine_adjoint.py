"""The adjoint, against a matrix exponential and against tangents."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm, expm_frechet

from plans import prepare
from ratecraft.experiment import Experiment, Period
from ratecraft.simulator import SolveOptions
from ratecraft_engine import sensitivities
from ratecraft_engine.driver import tape

TIGHT = SolveOptions(rtol=1e-9)
TIMES = [0, 0.3, 1, 2.5, 2.6, 4]
CASES = {
    "nonlinear": "x' = a/(1 + y^b) - x; y' = c*x - y^0.5; x = a*c",
    "stiff": "x' = -1e4*a*(x - y^2); y' = b*sin(c*t) - y; x = 1; y = 0.5",
    "switched": "x' = piecewise(a, t < 1, 0) - b*x; y' = c*x*(t > 2)",
    "events": "x' = -a*x; y' = b*x; x = c; at 1: x = 2; at 2.5: y = 0",
    "crossing": "x' = piecewise(a, x < b, 0.2*c); y' = x*(y < c) + (x > b*t^2); x = 0.1",
    "counting": "x' = a + floor(x/b); y' = c*floor(x) - y; at 1: x = 0.5",
    "sliding": "x' = piecewise(2*a, x < c, -b); y' = x - y",
    "at rest": "x' = a*y - b*x; y' = b*x - a*c*y/0.8; x = 0.7; y = 1.3",
}
VALUES = {"a": 0.7, "b": 1.3, "c": 0.8}


@pytest.fixture(autouse=True, scope="module")
def adjoint_even_for_few_parameters():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sensitivities, "_ADJOINT_COST", 0)
        yield


def by_adjoint(simulation, sets, weights, options=TIGHT):
    """Fails if the engine falls back on tangents."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulation, "sensitivities", None)
        return simulation.gradient(sets, options, lambda _: weights)[1]


def by_tangents(simulation, sets, weights):
    return np.einsum("spr,sr->sp", simulation.sensitivities(sets, TIGHT)[1], weights)


def test_a_linear_chain_has_the_gradient_of_its_matrix_exponential():
    rates = np.random.default_rng(0).lognormal(0, 1.5, 12)
    text = "; ".join(f"X{at} -> X{at + 1} : k{at}" for at in range(12)) + "; X0 = 1"
    simulation = prepare(text, {f"k{at}": k for at, k in enumerate(rates)}, ["X6"], [3])
    flows = [np.outer(np.eye(13)[at + 1] - np.eye(13)[at], np.eye(13)[at]) for at in range(12)]
    matrix = 3 * sum(k * flow for k, flow in zip(rates, flows, strict=True))
    expected = [expm_frechet(matrix, 3 * flow)[1][6, 0] for flow in flows]
    found = by_adjoint(simulation, rates[None], np.ones((1, 1)))[0]
    assert_allclose(found, expected, rtol=1e-6, atol=1e-9 * expm(matrix)[6, 0])


@pytest.mark.parametrize("case", CASES)
@given(seed=st.integers(0, 1000))
def test_it_agrees_with_tangents(case, seed):
    rng = np.random.default_rng(seed)
    simulation = prepare(CASES[case], VALUES, ["x*y + a", "exp(-y)"], TIMES)
    sets = [*VALUES.values()] * rng.lognormal(0, [[0], [0.3], [0.3]], (3, 3))
    weights = rng.normal(size=(3, 2 * len(TIMES)))
    expected = by_tangents(simulation, sets, weights)
    assert_allclose(by_adjoint(simulation, sets, weights), expected, rtol=1e-5, atol=1e-6)


def test_a_level_that_is_reached_later_has_its_closed_form():
    """x = b + c·(t − b/a) once it has passed b."""
    simulation = prepare("x' = piecewise(a, x < b, c)", VALUES, ["x"], [5])
    a, b, c = VALUES.values()
    found = by_adjoint(simulation, np.array([[a, b, c]]), np.ones((1, 1)))[0]
    assert_allclose(found, [c * b / a**2, 1 - c / a, 5 - b / a], rtol=1e-8)


def test_an_event_that_the_state_triggers_is_left_to_tangents():
    assert not prepare("x' = a*b*c; when x > 1: x = 0", VALUES, ["x"], [5]).has_cheap_gradient


def test_it_goes_through_the_changes_of_periods():
    later = Period(start=1, changes={"x": "x*c + y", "b": "b*a"})
    experiments = [Experiment(initial={"y": "a"}, periods=[Period(), later])]
    simulation = prepare(
        "x' = -a*x*y; y' = b*x; x = 1; c = 1", VALUES, ["x + b"], TIMES, experiments
    )
    sets, weights = np.array([[*VALUES.values()]]), np.arange(1.0, 7)[None]
    assert_allclose(
        by_adjoint(simulation, sets, weights), by_tangents(simulation, sets, weights), 1e-6
    )


def test_a_set_has_the_same_gradient_in_any_batch_and_beside_failures():
    simulation = prepare(CASES["nonlinear"], VALUES, ["x"], TIMES)
    sets = np.random.default_rng(1).lognormal(0, 0.5, (37, 3))
    sets[5] = np.nan
    weights = np.ones((37, len(TIMES)))
    together = by_adjoint(simulation, sets, weights, SolveOptions(workers=2))
    alone = [by_adjoint(simulation, one[None], weights[:1], SolveOptions())[0] for one in sets]
    assert_array_equal(together, alone)
    assert np.isnan(together).any(axis=1).nonzero()[0].tolist() == [5]


def test_a_full_tape_falls_back_on_tangents(monkeypatch):
    monkeypatch.setattr(tape, "_VECTORS", 100)
    simulation = prepare("x' = -a*x*b*c; x = 3", VALUES, ["x"], [2])
    sets, weights = np.array([[*VALUES.values()]]), np.ones((1, 1))
    with pytest.raises(TypeError):
        by_adjoint(simulation, sets, weights)
    expected = -6 * sets.prod() * np.exp(-2 * sets.prod()) / sets
    assert_allclose(simulation.gradient(sets, TIGHT, lambda _: weights)[1], expected, rtol=1e-6)
