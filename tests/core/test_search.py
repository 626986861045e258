import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecraft import InputError, RunError
from ratecraft.parameters import EstimatedParameter
from ratecraft.search import BatchFunction, Budget, Search, controller
from ratecraft.search.box import Box


def bowl(sets):
    return ((sets - 1) ** 2).sum(axis=1)


def forever(search):
    while True:
        search.evaluate(search.sample(100))


def rate(name="k", **fields):
    return EstimatedParameter(**{"name": name, "lower": 1e-4, "upper": 1, "scale": "log"} | fields)


def test_the_middle_of_the_box_follows_each_scale():
    box = Box([rate(), rate(lower=-2, upper=6, scale="linear")])
    assert box.natural(np.array([0.5, 0.5])) == pytest.approx([1e-2, 2])


@given(
    st.floats(1e-12, 1e6),
    st.floats(1.01, 1e12),
    st.sampled_from(["log", "linear"]),
    st.floats(0, 1),
)
def test_the_box_round_trips_and_its_faces_are_the_bounds(lower, ratio, scale, point):
    box = Box([rate(lower=lower, upper=lower * ratio, scale=scale)])
    sets = box.natural(np.array([[-1], [0], [point], [1], [2]]))
    assert sets[[0, 1, 3, 4], 0].tolist() == [lower, lower, lower * ratio, lower * ratio]
    assert box.unit(sets[2]) == pytest.approx(point, abs=1e-9)


def test_an_infinite_bound_is_refused_by_name():
    with pytest.raises(InputError, match="finite bounds for 'k'"):
        Box([rate(upper=math.inf)])


def test_gradients_are_by_the_box_and_stay_within_the_bounds():
    def function(sets):
        assert (sets >= [1e-4, 0]).all() and (sets <= [1, 3]).all()
        return np.log10(sets[:, 0]) + sets[:, 1] ** 2

    search = Search(BatchFunction(function, [rate(), (0, 3)]))
    gradient = search.expand(np.array([[0.5, 0.5], [0, 1]])).gradient
    assert gradient == pytest.approx(np.array([[4, 9], [4, 18]]), rel=1e-5)


def test_a_start_seeds_one_point_and_a_nominal_value_none():
    search = Search(BatchFunction(bowl, [rate(start=0.1), rate("j", nominal=0.1)]), seed=0)
    sets = search.box.natural(np.concatenate([search.sample(5), search.sample(5)]))
    assert np.argwhere(np.isclose(sets, 0.1)).tolist() == [[0, 0]]


@given(st.integers(10, 1000))
def test_the_limit_of_evaluations_holds_and_all_are_counted(limit):
    seen = []
    function = BatchFunction(lambda sets: seen.append(len(sets)) or bowl(sets), [(-5, 5)])
    search = Search(function, Budget(max_evaluations=limit), seed=0)
    assert search.run(forever) == "max_evaluations"
    search.conclude()
    assert limit - 8 <= sum(seen) == search.evaluations <= limit


def test_the_time_limit_cuts_into_a_slow_batch(monkeypatch):
    clock = [0.0]

    def slow(sets):
        clock[0] += len(sets)
        return bowl(sets)

    monkeypatch.setattr(controller.time, "perf_counter", lambda: clock[0])
    search = Search(BatchFunction(slow, [(-5, 5)]), Budget(time_limit=40), seed=0)
    assert search.run(forever) == "time_limit"
    assert 40 <= search.evaluations <= 56
    assert math.isfinite(search.best.value)


def test_a_limit_ends_a_library_that_swallows_exceptions():
    def library(search):
        for _ in range(1000):
            try:
                search.evaluate([0.5])
            except Exception:
                continue

    search = Search(BatchFunction(bowl, [(-5, 5)]), Budget(max_evaluations=50))
    assert search.run(library) == "max_evaluations"


class Flattering(BatchFunction):
    """At a loose tolerance, points past 4 look better than any other."""

    def objective(self, sets, rtol=None):
        return np.where((rtol is not None) & (sets[:, 0] > 4), -1, bowl(sets))


def test_the_target_and_the_result_are_judged_at_the_tight_tolerance():
    def two_points(search):
        search.evaluate([0.7])
        search.evaluate([1.0])

    search = Search(Flattering(bowl, [(-5, 5)]), Budget(target=0.5))
    assert search.run(two_points) == "finished"
    assert search.conclude().value == pytest.approx(1)


def test_a_reached_target_stops_the_search():
    search = Search(BatchFunction(bowl, [(-5, 5)] * 2), Budget(target=0.01), seed=0)
    assert search.run(forever) == "target"
    assert search.conclude().value <= 0.01


@pytest.mark.parametrize("failure", [math.nan, math.inf, -math.inf])
def test_failed_sets_score_inf_and_are_counted(failure):
    search = Search(BatchFunction(lambda sets: np.where(sets[:, 0] > 0, failure, 3), [(-1, 1)]))
    assert search.evaluate([[0.9], [0.1], [0.8]]).tolist() == [math.inf, 3, math.inf]
    assert (search.evaluations, search.failures, search.best.value) == (3, 2, 3)


def test_if_every_set_fails_the_error_gives_the_cause():
    search = Search(BatchFunction(lambda sets: sets[:, 0] * math.nan, [(0, 1)]))
    search.evaluate(search.sample(20))
    with pytest.raises(RunError, match=r"20 tried.*the function is not finite"):
        search.conclude()


def test_slicing_by_the_clock_changes_nothing(monkeypatch):
    def outcome():
        search = Search(BatchFunction(bowl, [(-5, 5)] * 2), Budget(target=0.01), seed=3)
        search.run(forever)
        return [(step.evaluations, step.best.value) for step in search.history], search.evaluations

    whole = outcome()
    monkeypatch.setattr(Search, "_slice_seconds", 0)
    assert outcome() == whole


def test_an_ask_and_tell_strategy_is_driven_until_it_stops():
    class Bisection:
        low, high = 0.0, 1.0

        def ask(self):
            return np.linspace(self.low, self.high, 5)[:, None]

        def tell(self, points, values):
            self.low, self.high = points[values.argmin()] + np.diff(points[:2, 0]) * [-1, 1]

        def stop(self):
            return self.high - self.low < 1e-9

    search = Search(BatchFunction(bowl, [(-5, 5)]))
    search.drive(Bisection())
    assert search.box.natural(search.best.point) == pytest.approx([1])
