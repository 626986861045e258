"""Texts against published courses and closed forms."""

import numpy as np
import pytest

import ratecraft as rc
from ratecraft_text.components import ReactionSource

GOUTSIAS = """
mRNA -> mRNA + M : 0.043;
M -> : 0.0007;
DNAD -> mRNA + DNAD : 0.0715;
mRNA -> : 0.00395;
DNA + D -> DNAD : 0.02;
DNAD -> DNA + D : 0.4791;
M + M -> D : 0.083;
D -> M + M : 0.5;
M = 2; D = 4; DNA = 2
"""

S_SYSTEM = """
f_x1 = k1*(1)*[x3]^(-0.8) + k2*(-1)*[x1]^(0.5)
f_x2 = k3*(1)*[x1]^(0.5) + k4*(-1)*[x2]^(0.75)
f_x3 = k5*(1)*[x2]^(0.75) + k6*(-1)*[x3]^(0.5)*[x4]^(0.2)
f_x4 = k7*(1)*[x1]^(0.5) + k8*(-1)*[x4]^(0.8)
x1 = 1.4, x2 = 2.7, x3 = 1.2, x4 = 0.4
"""

T = np.array([0, 0.5, 1.5, 3])


def course(text, times=T, orders=None, **settings):
    return rc.simulate(ReactionSource(orders=orders).parse(text), times, rtol=1e-9, **settings)


@pytest.mark.parametrize("orders", ["stoichiometric", "one"])
def test_goutsias_transcription(orders):
    dimer = course(GOUTSIAS, [0, 0.2, 0.4, 0.6], orders)["D"]
    # By SciPy's DOP853 at a tolerance of 1e-13, on equations written out by hand.
    assert dimer == pytest.approx([4, 3.67669787, 3.43050649, 3.24782567], abs=1e-7)


def test_the_s_system():
    rates = {f"k{n + 1}": k for n, k in enumerate([12, 10, 8, 3, 3, 5, 2, 6])}
    state = course(S_SYSTEM, [1], parameters=rates)[0]
    assert state == pytest.approx([0.321731, 2.430862, 2.642858, 0.135365], abs=1e-6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A -> : v; v = k*A; k = 2; A = 1", np.exp(-2 * T)),
        ("A <-> B : 2, 1; A = 3", 1 + 2 * np.exp(-3 * T)),
        ("compartment c = 7; species A = 1 in c; A + A -> : 1", 1 / (1 + 2 * T)),
        ("X -> A : 2; constant X = 3", 6 * T),
        ("A' = cos(t)", np.sin(T)),
        ("A -> : 1; at 0: A = A + 2; at t = 1: A = A + 3", (2 + 3 * np.e * (T > 1)) * np.exp(-T)),
        ("A' = v; v = 1; when A > 1, delay = 0.25: v = 0", np.minimum(T, 1.25)),
    ],
)
def test_closed_forms(text, expected):
    assert course(text)["A"] == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_formulas_follow_the_parameters_that_are_set():
    text = "A -> : k; k = log(2)/half_life; A = dose/2; half_life = 1; dose = 1"
    amounts = course(text, parameters={"half_life": 3, "dose": 10})["A"]
    assert amounts == pytest.approx(5 * 0.5 ** (T / 3), rel=1e-6)


def test_a_formula_follows_a_parameter_that_becomes_an_input():
    model = ReactionSource().parse("-> A : v; v = 2*u; u = 0")
    driven = model.replace(inputs=[rc.Input.step("u", 1, 5)])
    assert rc.simulate(driven, T)["A"] == pytest.approx(10 * np.maximum(T - 1, 0), rel=1e-5)
