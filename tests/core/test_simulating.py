"""The arguments, results and errors of `simulate` and `steady_state`."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ratecraft as rc
from plans import kin

MODEL = kin("""
compartment cell = 2
species A = 3 in cell
amount R = 8 in cell
A -> 0 : k
k = 1
twice := 2*k
""")


def test_one_set_is_times_by_species():
    out = rc.simulate(MODEL, [0, 1])
    assert out.names == ("A", "R")
    assert_allclose(np.asarray(out), [[3, 8], [3 / math.e, 8]], rtol=1e-5)
    assert_array_equal(out["A"], out[:, 0])


@pytest.mark.parametrize("times", [[2, 0, 1, 2, 0], (1,), range(3), np.arange(6)[::-2], [0], []])
def test_times_come_back_as_given(times):
    out = rc.simulate(MODEL, times)
    assert out.shape == (len(times), 2)
    assert_array_equal(out.times, times)
    assert_allclose(out["A"], 3 * np.exp(-np.array(times)), rtol=1e-5)


def test_time_starts_at_zero_unless_told_otherwise():
    assert_allclose(rc.simulate(MODEL, [5])["A"], 3 * math.exp(-5), rtol=1e-5)
    assert_allclose(rc.simulate(MODEL, [-4], start=-5)["A"], 3 / math.e, rtol=1e-5)


@pytest.mark.parametrize("rates", [[1, 2], (0.5,), np.arange(3), np.ones(2, np.float32), []])
def test_any_array_makes_a_batch(rates):
    out = rc.simulate(MODEL, [0, 1], {"k": rates}, {"A": 5}, ["A"])
    assert out.shape == (len(rates), 2, 1)
    assert_allclose(out["A"][:, 1], 5 * np.exp(-np.array(rates, dtype=float)), rtol=1e-5)


def test_a_bare_name_is_what_it_is_in_formulas():
    select = ["A", "[A]", "amount(A)", "R", "[R]", "amount(R)", "twice", "cell", "A + R"]
    assert rc.simulate(MODEL, [0], select=select)[0].tolist() == [3, 3, 6, 8, 4, 8, 2, 2, 11]


@pytest.mark.parametrize(
    ("target", "amounts"),
    [("A", [4, 8]), ("[A]", [4, 8]), ("amount(A)", [1, 8]), ("R", [12, 1]), ("[R]", [12, 4])],
)
def test_a_start_is_converted_with_the_size_that_is_set(target, amounts):
    out = rc.simulate(MODEL, [0], {"cell": 4}, {target: 1}, ["amount(A)", "amount(R)"])
    assert out[0].tolist() == amounts


def test_a_call_leaves_nothing_behind():
    rc.simulate(MODEL, [1], {"k": 5}, {"A": 1})
    assert_allclose(rc.simulate(MODEL, [1])["A"], 3 / math.e, rtol=1e-5)


def test_tolerances_are_followed():
    assert_allclose(rc.simulate(MODEL, [30], rtol=1e-11, atol=1e-30)["A"], 3 * math.exp(-30), 1e-9)


def test_a_set_that_fails_raises_alone_and_is_marked_in_a_batch():
    with pytest.raises(rc.SimulationError):
        rc.simulate(MODEL, [1], {"k": -1000})
    out = rc.simulate(MODEL, [1], {"k": [0, math.nan, -1000]})
    assert out.failed.tolist() == [False, True, True]
    assert_array_equal(out[:, 0], [[3, 8], [math.nan] * 2, [math.nan] * 2])


def test_a_steady_state_has_no_axis_of_times():
    assert rc.steady_state(MODEL).shape == (2,)
    assert_allclose(rc.steady_state(MODEL, {"k": [0, 1]}), [[3, 8], [0, 8]], atol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": [-1]}, "before the start"),
        ({"times": [math.nan]}, "time"),
        ({"times": [[1]]}, "list of numbers"),
        ({"times": ["soon"]}, "list of numbers"),
        ({"parameters": {"twise": 1}}, "no 'twise'.*'twice'"),
        ({"parameters": {"twice": 1}}, "computes it from a formula"),
        ({"parameters": {"k": "fast"}}, "'k' must be a number"),
        ({"parameters": {"k": [[1]]}}, "flat"),
        ({"parameters": {"k": [1, 2]}, "initial": {"A": [1, 2, 3]}}, "equally long"),
        ({"parameters": {"A": 1}, "initial": {"[A]": 1}}, "'A' is given twice"),
        ({"initial": {"2*A": 1}}, "cannot be set"),
        ({"initial": {"[k]": 1}}, "not a species"),
        ({"select": ["B"]}, "no 'B'"),
        ({"select": ["A +"]}, r"in 'A \+'"),
        ({"rtol": 0}, "rtol"),
        ({"atol": -1}, "atol"),
        ({"simulator": "engin"}, "'engine'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(rc.InputError, match=message):
        rc.simulate(MODEL, **{"times": [1]} | arguments)


def test_a_parameter_with_no_value_is_named():
    with pytest.raises(rc.InputError, match="'k' has no value"):
        rc.simulate(kin("A -> B : k"), [1])


def test_an_output_that_was_not_selected_is_named():
    with pytest.raises(KeyError, match="'twice' was not selected"):
        rc.simulate(MODEL, [1])["twice"]
