"""Pulses, thresholds, events and inputs."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ratecraft as rc
from plans import kin
from ratecraft.inputs import Input


def final(text, time, name="x", **parameters):
    return rc.simulate(kin(text), [time], parameters, select=[name])[..., 0, 0]


@pytest.mark.parametrize(
    "pulse",
    [
        "piecewise(1/w, t > 7 && t < 7 + w, 0)",
        "piecewise(0, t <= 7, 1/w, t <= 7 + w, 0)",
        "(t > 7)*(t < 7 + w)/w",
        "(abs(t - 7) < w/2)/w",
        "((t - 7)*(t - 7 - w) < 0)/w",
        "max(0, 1 - abs(t - 7)/w)/w",
        "exp(-((t - 7)/w)^2)/(w*sqrt(π))",
        "exp(-abs(t - 7)/w)/(2*w)",
    ],
)
def test_a_pulse_is_delivered_however_short(pulse):
    doses = final(f"x' = 10*({pulse}); x = 1", 1000, w=[0.5, 1e-2, 1e-4]) - 1
    assert_allclose(doses, 10, rtol=1e-4)


@pytest.mark.parametrize(
    ("rate", "time", "total"),
    [
        ("(t - 24*floor(t/24) < 0.01)", 2399, 1),
        ("(sin(t) > 0.999)", 200 * math.pi, 200 * math.acos(0.999)),
        ("exp(-((t - 24*floor(t/24) - 12)/0.1)^2)", 240, math.sqrt(math.pi)),
        ("ceil(t)", 100, 5050),
    ],
)
def test_no_pulse_of_a_train_is_missed(rate, time, total):
    assert_allclose(final(f"x' = {rate}", time), total, rtol=1e-4)


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("x' = piecewise(1, x < 5, 0)", 5),
        ("x' = x*(x < 5); x = 0.1", 5),
        ("x' = -(x > 0); x = 3", 0),
        ("x' = piecewise(1e-12, x <= 5e-12, 0)", 5e-12),
    ],
)
def test_a_species_stops_at_the_level_where_its_rate_switches(text, level):
    assert final(text, 100) == pytest.approx(level, rel=1e-9, abs=0 if level else 1e-9)


def test_a_threshold_that_is_only_just_passed():
    text = "x' = v; v' = -x; v = 1; above' = (x > 0.99)"
    assert_allclose(final(text, 20 * math.pi, "above"), 20 * math.acos(0.99), rtol=2e-3)


@pytest.mark.parametrize(("time", "expected"), [(0, 4), (0.5, 4), (2, 3)])
def test_an_event_moves_a_threshold(time, expected):
    start = 0 if time == 0 else 1
    text = f"x' = piecewise(1, x < top, 0); top = {start}; at {time}: top = 10"
    assert_allclose(final(text, 4), expected, rtol=1e-9)


@pytest.mark.parametrize("trigger", ["t >= 0", "x < 1"])
@pytest.mark.parametrize(("before", "count"), [("true", 0), ("false", 1)])
def test_a_trigger_that_is_true_at_the_start_follows_its_initial_value(trigger, before, count):
    text = f"x' = -1; n = 0; when {trigger}, initial_value = {before}: n = n + 1"
    assert rc.simulate(kin(text), [0, 1], select=["n"])["n"].tolist() == [count, count]


def test_a_reading_at_the_time_of_an_event_follows_it():
    model = kin("x' = -x; at 1: x = x + 2")
    assert_allclose(rc.simulate(model, [0.999, 1, 2])["x"], [0, 2, 2 / math.e], rtol=1e-5)
    assert rc.simulate(model, [1])["x"] == 2


def test_assignments_are_made_together():
    out = rc.simulate(kin("a' = 0; a = 1; b = 2; at 1: a = b, b = a"), [2], select=["a", "b"])
    assert out[0].tolist() == [2, 1]


def test_a_bouncing_ball():
    fall = math.sqrt(2)
    flight = 3 - 2 * fall
    height = final("x' = v; v' = -1; x = 1; when x < 0: v = -0.5*v", 3)
    assert_allclose(height, flight * fall / 4 - flight**2 / 2, rtol=1e-6)


def test_ten_thousand_resets_do_not_drift():
    text = "x' = 1; n = 0; when x >= 1: x = 0, n = n + 1"
    assert_allclose(final(text, 10000.5, "n + x"), 10000.5, atol=1e-6, rtol=0)


@pytest.mark.parametrize(("early", "expected"), [("true", 1), ("false", 3)])
def test_a_delayed_event_takes_its_values_early_or_late(early, expected):
    text = f"x' = 1; y = 0; when x > 1, delay = 2, values_from_trigger_time = {early}: y = x"
    assert_allclose(rc.simulate(kin(text), [2.9, 4], select=["y"])["y"], [0, expected])


@pytest.mark.parametrize(("persistent", "count"), [("true", 1), ("false", 0)])
def test_only_a_persistent_event_outlives_its_trigger(persistent, count):
    text = f"n' = 0; when t > 1 && t < 2, delay = 2, persistent = {persistent}: n = n + 1"
    assert final(text, 5, "n") == count


def test_one_event_can_be_pending_many_times():
    assert final("x' = 0; when sin(2*π*t) > 0.5, delay = 100: x = t", 150) == pytest.approx(
        49 + 1 / 12
    )


def test_the_higher_priority_goes_first():
    late = "values_from_trigger_time = false"
    text = f"""x' = 0; x = 1
        when t >= 1, priority = p, {late}: x = x + 1
        when t >= 1, priority = 0, {late}: x = 10*x"""
    assert final(text, 2, p=[1, -1]).tolist() == [20, 11]


def test_events_set_each_other_off():
    assert final("x' = 0; a = 0; b = 0; at 1: a = 1; when a > 0: b = 1; when b > 0: x = t", 2) == 1


def test_a_negative_delay_fails_with_its_cause():
    with pytest.raises(rc.SimulationError, match="delay is negative"):
        final("x' = 0; when t > 1, delay = -1: x = 2", 2)


def driven(signal):
    return kin("x' = u; parameter dose = 1").replace(inputs=[signal])


def test_a_step_input():
    out = rc.simulate(driven(Input.step("u", 2, 5, before=1)), [1, 2, 3], select=["u", "x"])
    assert_allclose(out, [[1, 1], [5, 2], [5, 7]])


def test_pulses_whose_height_is_a_parameter():
    model = driven(Input.pulse("u", 3, 1e-6, "dose*1e6", every=10, count=50))
    out = rc.simulate(model, [2, 20, 1000], {"dose": [1, 2]})
    assert_allclose(out["x"], [[0, 2, 50], [0, 4, 100]], rtol=1e-6)


@pytest.mark.parametrize("first", [-5, 0, 5])
def test_a_signal_of_thousands_of_knots(first):
    rng = np.random.default_rng(0)
    knots, values = first + np.cumsum([0, *rng.uniform(0.001, 0.02, 3000)]), rng.random(3001)
    times = np.unique([0, *knots[knots > 0], *rng.uniform(0, 50, 20)])
    signal = np.interp(times, knots, values)
    area = np.cumsum([0, *np.diff(times) * (signal[1:] + signal[:-1]) / 2])
    model = driven(Input(name="u", times=knots.tolist(), values=values.tolist()))
    out = rc.simulate(model, times, select=["u", "x"])
    assert_allclose(out, np.column_stack([signal, area]), rtol=1e-7, atol=1e-10)
