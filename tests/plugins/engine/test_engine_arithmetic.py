"""The generated code computes what NumPy does."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ratecraft as rc
from plans import kin
from ratecraft.expression import evaluate, parse, symbol

SIZES = [0, 5e-324, 1e-310, 1e-300, 1e-9, 0.5, 1, 1 + 1e-15, 2, 2.5, 3, 709.7, 710, 745, 1e300]
SPECIAL = [*SIZES, *(-size for size in SIZES[1:]), math.inf, -math.inf, math.nan]
# As states, the arguments take the vector path; constants may be computed apart.
STATES = kin("a' = 0; b' = 0")


def computed(formulas, a, b):
    return rc.simulate(STATES, [0], initial={"a": a, "b": b}, select=formulas)[:, 0]


def assert_as_numpy(formula, function, a, b, rtol):
    with np.errstate(all="ignore"):
        assert_allclose(computed([formula], a, b)[:, 0], function(a, b), rtol=rtol, atol=1e-322)


@pytest.mark.parametrize("name", ["exp", "log", "log10"])
def test_functions_over_all_reals(name):
    a = np.concatenate([SPECIAL, np.linspace(-750, 750, 3001), np.logspace(-323, 308, 3001)])
    assert_as_numpy(f"{name}(a)", lambda a, _: getattr(np, name)(a), a, 0, 2e-15)


@pytest.mark.parametrize("name", ["sin", "cos", "tanh"])
def test_bounded_functions(name):
    sizes = np.concatenate([np.logspace(-300, 7, 3001), np.linspace(0, 40, 3001), [math.inf]])
    a = np.concatenate([sizes, -sizes, [math.nan]])
    assert_as_numpy(f"{name}(a)", lambda a, _: getattr(np, name)(a), a, 0, 1e-14)


def test_powers_of_special_values():
    a, b = (grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
    # For a negative base, these edges are conventions of C that the engine does not follow.
    kept = ~((a < 0) & (np.isinf(a) | np.isinf(b) | (abs(b) == 5e-324)))
    assert_as_numpy("a^b", np.power, a[kept], b[kept], 1e-12)


@pytest.mark.parametrize("exponent", [-3, -1, 0, 2, 7, 64, 65, 2.5])
def test_powers_with_a_fixed_exponent(exponent):
    a = np.array([0, 1e-9, 0.5, 1, 3, 1e200, -1, -2.5, math.inf, math.nan])
    assert_as_numpy(f"a^({exponent})", lambda a, _: a ** float(exponent), a, 0, 1e-12)


def filled(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


UNARY = ["exp(-abs({}))", "log(1 + abs({}))", "sin({})", "tanh({})", "-({})", "({})^2"]
BINARY = ["({} + {})", "({} - {})", "{}*{}", "{}/(1 + abs({}))", "(0.5 + abs({}))^tanh({})"]
BINARY += ["min({}, {})", "max({}, {})", "piecewise({}, a < b, {})", "(a > 0 || b > 1)*{} + {}"]
FORMULAS = st.recursive(
    st.sampled_from(["a", "b", "floor(a)", "ceil(b)", "0", "1", "2.5"]),
    lambda inner: filled(UNARY, inner) | filled(BINARY, inner, inner),
    max_leaves=12,
)


@given(FORMULAS)
def test_random_formulas(formula):
    a, b = np.random.default_rng(0).uniform(-2, 2, (2, 20))
    expected = evaluate(parse(formula), {symbol("a"): a, symbol("b"): b})
    assert_allclose(computed([formula], a, b)[:, 0], expected, rtol=1e-9, atol=1e-12)
