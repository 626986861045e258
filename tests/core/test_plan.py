"""Checks of a plan, and inputs as periods."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from plans import kin, plan, prepare
from ratecraft.errors import InputError
from ratecraft.experiment import Experiment, Period
from ratecraft.inputs import Input
from ratecraft.simulator import SolveOptions

MODEL = kin("x' = u - x; u = 0; twice := 2*x")


def read(model, select, times, *experiments):
    simulation = prepare(model, [], select, times, experiments)
    return simulation.run(np.empty((1, 0)), SolveOptions()).values[0]


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        (Experiment(initial={"y": 1}), "no 'y'"),
        (Experiment(initial={"x": "dose"}), "no 'dose'"),
        (Experiment(initial={"[u]": 1}), "not a species"),
        (Experiment(periods=[Period(changes={"twice": 1})]), "'twice' cannot be set"),
        (Experiment(periods=[Period(start=2)]), "time 1 is before the start at 2"),
    ],
)
def test_a_plan_refuses(experiment, message):
    with pytest.raises(InputError, match=message):
        plan(MODEL, [], ["x"], [1], [experiment])


@pytest.mark.parametrize("starts", [[], [-math.inf], [1, 0], [0, 0], [0, math.inf]])
def test_periods_are_in_order_and_end_at_a_finite_time(starts):
    with pytest.raises(ValueError, match="period"):
        Experiment(periods=[Period(start=start) for start in starts])


def test_changes_are_made_together_and_before_readings():
    swap = Period(start=1, changes={"x": "u", "u": "x"})
    experiment = Experiment(initial={"x": 1}, periods=[Period(), swap])
    assert_allclose(read(MODEL, ["x", "u"], [1], experiment), [0, 1 / math.e], rtol=1e-5)


def test_an_experiment_replaces_the_models_input():
    model = MODEL.replace(inputs=[Input.step("u", 1, 2)])
    own = Experiment(inputs=[Input.step("u", 1, 5)])
    assert read(model, ["u"], [0, 1], Experiment(), own).tolist() == [0, 2, 0, 5]


def test_an_experiment_without_an_input_that_others_have_is_refused():
    experiments = [Experiment(inputs=[Input.step("u", 1, 5)]), Experiment(name="control")]
    with pytest.raises(InputError, match="'control' has no values for input 'u'"):
        plan(MODEL, [], ["x"], [1], experiments)


def test_an_equilibration_sees_the_first_value_of_an_input():
    periods = [Period(start=-math.inf), Period()]
    experiment = Experiment(periods=periods, inputs=[Input.step("u", 0, 5, before=2)])
    assert_allclose(read(MODEL, ["x"], [0, 1], experiment), [2, 5 - 3 / math.e], rtol=1e-5)


@given(st.dictionaries(st.integers(-5, 9), st.integers(-9, 9), min_size=1), st.integers(-3, 3))
def test_a_signal_is_interpolated_wherever_the_experiment_starts(knots, start):
    at, values = zip(*sorted(knots.items()), strict=True)
    signal = Input(name="u", times=at, values=values)
    times = start + np.arange(0, 12, 0.5)
    experiment = Experiment(periods=[Period(start=start)], inputs=[signal])
    assert_allclose(read(MODEL, ["u"], times, experiment), np.interp(times, at, values), atol=1e-12)


@pytest.mark.parametrize(("times", "values"), [([], []), ([0, 1], [1]), ([1, 0], [1, 1])])
def test_an_input_needs_ordered_times_with_a_value_each(times, values):
    with pytest.raises(ValueError, match="input 'u'"):
        Input(name="u", times=times, values=values)
