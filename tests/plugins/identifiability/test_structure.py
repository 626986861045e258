from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from identifiable import run
from ratecraft.expression import evaluate, gradients, parse, symbol, symbols
from ratecraft_identifiability.fields import PRIME, Reals, Residues

TWO_POOLS = "dx/dt = -(k01 + k21)*x + k12*y\ndy/dt = k21*x - (k02 + k12)*y\nx(0) = 1; y(0) = 0"
CASES = {
    # The transfer function (s + k02 + k12)/(s² + trace·s + determinant) has three coefficients.
    "two pools": (TWO_POOLS, ["x"], [["k02 + k12", "k01 + k21", "k12*k21"]]),
    "both pools": (TWO_POOLS, ["x", "y"], []),
    "scale": ("dx/dt = -V*x/(K + x)\nx(0) = a", ["s*x"], [["V*s", "K*s", "a*s"]]),
    "idle": ("dx/dt = -k*x\ndy/dt = m*x\nx(0) = 1; y(0) = 0", ["x"], [[]]),
    "empty start": ("dx/dt = 1 - k*x*y\ndy/dt = -y\nx(0) = 0; y(0) = 0", ["x"], [[]]),
    "ratio": ("dx/dt = -x/((r + c)/f + x)\nx(0) = 3", ["x"], [["r/f + c/f"]]),
}


def structure(folder, model, outputs, method="auto", **settings):
    steps = [{"structure": {"outputs": outputs, "method": method}}]
    return run(folder, model, steps=steps, **settings).summary["structure"]


def is_constant_on_the_same_sets(found, expected):
    """Whether two lists of formulas are functions of each other."""
    formulas = [parse(one) for one in (*found, *expected)]
    point = {symbol(name): 1 + np.sin(at + 1) / 2 for at, name in enumerate(symbols(*formulas))}
    rows = [
        [evaluate(slopes[name], point) if name in slopes else 0 for name in point]
        for slopes in gradients(formulas, point)
    ]
    ranks = [np.linalg.matrix_rank(part) for part in (rows, rows[: len(found)])]
    return ranks == [len(expected)] * 2


@pytest.mark.parametrize("method", ["exact", "numerical"])
@pytest.mark.parametrize("case", CASES)
def test_textbook_models_without_data(tmp_path, case, method):
    model, outputs, expected = CASES[case]
    found = structure(tmp_path, model, outputs, method)
    assert found["method"] == method
    assert [group["count"] for group in found["relations"]] == list(map(len, expected))
    for group, formulas in zip(found["relations"], expected, strict=True):
        assert not formulas or is_constant_on_the_same_sets(group["determined"], formulas)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("dx/dt = -a*b*x^0.5\nx(0) = 100", "a real power"),
        ("dx/dt = a*b*exp(-t)\nx(0) = 0", "`exp`"),
        ("dx/dt = a*b*(t > 2)\nx(0) = 0", "a comparison"),
    ],
)
def test_what_is_not_rational_is_numerical_and_says_so(tmp_path, model, reason):
    found = structure(tmp_path, model, ["x"])
    assert (found["method"], found["relations"][0]["determined"]) == ("numerical", ["a*b"])
    assert reason in found["findings"][-1]
    with pytest.raises(rc.InputError, match=reason):
        structure(tmp_path, model, ["x"], "exact")


def test_a_parameter_that_shows_only_at_a_high_order_is_found(tmp_path):
    model = "du/dt = 1 - u\ndv/dt = u^4 - v\ndx/dt = v^4 - k*x\nu(0) = 0; v(0) = 0; x(0) = 0"
    found = structure(tmp_path, model, ["x"])
    assert (found["method"], found["relations"]) == ("exact", [])


def test_conditions_can_separate_what_one_experiment_cannot(tmp_path):
    model = "dx/dt = -(a + b*dose)*x\nx(0) = 1; dose = 1"
    conditions = {"low": {"dose": 1}, "high": {"dose": 2}}
    assert structure(tmp_path, model, ["x"], conditions=conditions)["relations"] == []


def test_compartments_and_amounts_keep_their_meaning(tmp_path):
    model = "model m\ncompartment V = 2\nspecies A in V = 3\nA -> ; k*A\nk = 1\nend"
    settings = {"suffix": "ant", "parameters": {"k": [0.1, 10], "V": [0.1, 10]}}
    found = structure(tmp_path, model, ["[A]"], "exact", **settings)
    assert found["relations"][0]["determined"] in (["k/V"], ["V/k"])
    (other := tmp_path / "other").mkdir()
    assert structure(other, model, ["amount(A)"], "exact", **settings)["relations"] == []


@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 10**6))
def test_null_spaces_have_the_size_that_numpy_finds(rows, columns, seed):
    matrix = np.random.default_rng(seed).integers(-2, 3, (rows, columns))
    exact, real = Residues().null_space(matrix % PRIME), Reals().null_space(matrix * 1.0)
    assert len(exact) == len(real) == columns - np.linalg.matrix_rank(matrix)
    assert not (matrix @ exact.T % PRIME).any()
    assert matrix @ real.T == pytest.approx(0, abs=1e-9)


@given(st.integers(-30, 30).filter(bool), st.sampled_from([1, 2, 4, 5, 10, 100]))
def test_a_short_decimal_comes_back_from_its_residue(top, bottom):
    assert Residues().plain(Residues().of(top / bottom)) == Fraction(top, bottom)
