"""Derivatives of readings, against those of closed forms."""

import math

import numpy as np
import pytest
from numpy import exp, log, sqrt
from numpy.testing import assert_allclose

from plans import kin, prepare
from ratecraft.experiment import Experiment, Period
from ratecraft.inputs import Input
from ratecraft.model import Model
from ratecraft.simulator import SolveOptions


def assert_follows(model, values, time, closed_form, experiments=None, select="x"):
    """The closed form is differentiated by a complex step, which is exact to rounding."""
    point = np.array([*values.values()], dtype=float)
    simulation = prepare(model, values, [select], [time], experiments)
    solution, slopes = simulation.sensitivities(point[None], SolveOptions())
    assert not solution.failed[0], solution.explain(0)
    expected = [np.imag(closed_form(*row)) * 1e30 for row in point + 1e-30j * np.eye(len(point))]
    assert_allclose(solution.values[0], closed_form(*point), rtol=1e-5, atol=1e-9)
    assert_allclose(slopes[0], np.reshape(expected, slopes[0].shape), rtol=1e-4, atol=1e-8)


# Each is a model, its values and x(4).
COURSES = [
    ("x' = -k*x", {"k": 0.3, "x": 2}, lambda k, x: x * exp(-4 * k)),
    ("x' = b - k*x; x = 1", {"k": 2, "b": 0}, lambda k, b: b / k + (1 - b / k) * exp(-4 * k)),
    ("x' = k*x*(1 - x)", {"k": 1, "x": 0}, lambda k, x: x / (x + (1 - x) * exp(-4 * k))),
    (
        "parameter beta(0) = R0*gamma/N; x(0) = N; x' = beta*x",
        {"R0": 2, "gamma": 0.5, "N": 10},
        lambda r, gamma, n: n * exp(4 * r * gamma / n),
    ),
    ("boundary B; B(0) = 2*p; B -> x : k", {"p": 3, "k": 5}, lambda p, k: 8 * p * k),
    (
        "y' = k; x := a*y + b",
        {"k": 2, "a": 3, "b": 0, "unused": 1},
        lambda k, a, b, _: 4 * a * k + b,
    ),
    ("y' = k; x' = y^n", {"k": 2, "n": 0.5}, lambda k, n: k**n * 4 ** (n + 1) / (n + 1)),
    ("y' = 0; x' = k + y^n", {"k": 2, "n": 0.5}, lambda k, _: 4 * k),
    ("x' = -k*x^0.5; x = 1", {"k": 1}, lambda _: 0),
    ("x' = h*(t > a)*(t < b)", {"h": 3, "a": 1, "b": 2}, lambda h, a, b: h * (b - a)),
    ("y' = k; x' = (y > c)", {"k": 2, "c": 1}, lambda k, c: 4 - c / k),
    ("x' = piecewise(k, x < c, 0)", {"k": 2, "c": 1}, lambda _, c: c),
    ("x' = (t - p*floor(t/p) < w)*t", {"p": 1.5, "w": 0.3}, lambda p, w: 3 * p * w + 1.5 * w**2),
    ("x' = -k*x; at a: x = x + D", {"k": 1, "a": 2, "D": 3}, lambda k, a, d: d * exp(k * (a - 4))),
    (
        "x' = -x; n = 1; when t > n*p: x = x + 1, n = n + 1",
        {"p": 1.1},
        lambda p: sum(exp(n * p - 4) for n in (1, 2, 3)),
    ),
    (
        "x' = k*x; x = 1; when x > c, delay = d: x = 1",
        {"k": 0.5, "c": 2, "d": 1},
        lambda k, c, d: exp(k * (4 - log(c) / k - d)),
    ),
    (
        "x' = v; v' = -g; x = 1; when x < 0: v = -r*v",
        {"g": 0.5, "r": 0.8},
        lambda g, r: r * sqrt(2 * g) * (4 - sqrt(2 / g)) - g / 2 * (4 - sqrt(2 / g)) ** 2,
    ),
    (
        "x' = -k*delay(x, d); x = 1",
        {"k": 0.1, "d": 3},
        lambda k, d: 1 - 4 * k + (k * (4 - d)) ** 2 / 2,
    ),
]


@pytest.mark.parametrize(("text", "values", "closed_form"), COURSES, ids=[c[0] for c in COURSES])
def test_time_courses(text, values, closed_form):
    assert_follows(text, values, 4, closed_form)


def bound(on, off, a, b):
    middle = (a + b + off / on) / 2
    return middle - sqrt(middle**2 - a * b)


@pytest.mark.parametrize("totals", [(3, 5), (0, 5), (0, 0)])
def test_a_steady_state_with_conservation_laws(totals):
    values = {"on": 1, "off": 2, "A": totals[0], "B": totals[1]}
    assert_follows("A + B <-> x : on, off", values, math.inf, bound)


def test_a_state_that_starts_at_rest():
    assert_follows("x' = a - b*x; x = 1", {"a": 1, "b": 1}, math.inf, lambda a, b: a / b)


def test_experiments_that_each_follow_their_own_parameters_after_an_equilibration():
    experiments = [
        Experiment(periods=[Period(start=-math.inf), Period(changes={"u": dose})]) for dose in "ab"
    ]

    def closed_form(u, k, *doses):
        return [(dose + (u - dose) * exp(-k)) / k for dose in doses]

    assert_follows("x' = u - k*x", {"u": 1, "k": 2, "a": 5, "b": 9}, 1, closed_form, experiments)


def test_the_dose_of_an_input():
    model = kin("x' = u - x; parameter dose").replace(inputs=[Input.pulse("u", 1, 1, "dose^2")])
    assert_follows(model, {"dose": 3}, 4, lambda dose: dose**2 * (exp(-2) - exp(-3)))


def test_an_algebraic_rule():
    model = Model(
        parameters=[{"name": "x"}, {"name": "k"}, {"name": "z", "value": 1}],
        rules=[
            {"kind": "rate", "target": "x", "formula": "-z"},
            {"kind": "algebraic", "target": "z", "formula": "z^2 - k*x"},
        ],
    )
    assert_follows(model, {"x": 4, "k": 2}, 1, lambda x, k: sqrt(k * x) - k / 2, select="z")


def test_more_parameters_than_one_job_carries():
    values = {f"c{n}": 1 / (n + 1) for n in range(17)}
    text = "x' = " + " + ".join(f"c{n}^2*t^{n}" for n in range(17))
    assert_follows(text, values, 1, lambda *c: sum(c[n] ** 2 / (n + 1) for n in range(17)))
