from typing import ClassVar

import numpy as np
import pytest
from scipy import optimize, stats

import ratecraft as rc
from identifiable import LINEAR, half_widths, parabola, regression, run
from ratecraft.objective import Objective, Score
from studies import plugin

TIMES = np.arange(0.5, 8)
NOISE = np.random.default_rng(1).normal(0, 1, len(TIMES))
RISE = stats.chi2.ppf(0.95, 1)


def measured(values, sd, name="x"):
    return {"time": TIMES, name: values + sd * NOISE, f"{name}_sd": [sd] * len(TIMES)}


def profile(*arguments, **settings):
    return run(*arguments, **{"steps": ["profile"]} | settings).summary["profile"]


def crossing(chi_square, least, inside, outside):
    return optimize.brentq(lambda value: chi_square(value) - least - RISE, inside, outside)


@pytest.mark.parametrize("sd", [0.3, None])
def test_simultaneous_intervals_bound_the_exact_region(tmp_path, sd):
    steps = [{"profile": {"simultaneous": True, "level": 0.9}}]
    found = parabola(tmp_path, sd, objective="least-squares", steps=steps).summary["profile"]
    centres, exact = regression(sd=sd, level=0.9, count=3)
    assert half_widths(found["parameters"], centres) == pytest.approx(np.tile(exact, (2, 1)), 5e-3)


def test_skewed_ends_are_right_to_a_hundredth_of_the_half_width(tmp_path):
    columns = measured(10 * np.exp(-0.8 * TIMES), 1.0)
    found = profile(tmp_path, "dx/dt = -k*x", columns, parameters={"x": [0.1, 1e4]})

    def chi_square(k):
        shape = np.exp(-k * TIMES)
        return np.sum((columns["x"] - shape * (shape @ columns["x"]) / (shape @ shape)) ** 2)

    best, entry = optimize.minimize_scalar(chi_square, (0.3, 1)), found["parameters"]["k"]
    exact = [crossing(chi_square, best.fun, best.x, far) - best.x for far in (0.01, 5)]
    assert exact[1] > -1.3 * exact[0]
    assert [entry["lower"] - best.x, entry["upper"] - best.x] == pytest.approx(exact, rel=0.01)
    assert entry["verdict"] == "identifiable"


def test_a_rate_too_fast_to_see_has_only_a_lower_limit(tmp_path):
    columns = measured(np.full(len(TIMES), 5.0), 0.3)
    model = "dx/dt = k*(5 - x)\nx(0) = 0"
    entry = profile(tmp_path, model, columns, parameters={"k": [1e-2, 1e3]})["parameters"]["k"]
    assert entry["verdict"] == "practically-non-identifiable"
    assert (entry["lower_ended_by"], entry["upper_ended_by"]) == ("data", "bound")
    assert entry["upper"] == 1e3


def test_an_end_that_another_parameters_bound_makes_is_not_taken_for_the_datas(tmp_path):
    columns = measured(10 * np.exp(-0.3 * TIMES), 0.1)
    bounds = {"V": [1e-2, 1e5], "K": [1e-1, 1e4]}
    found = profile(tmp_path, "dx/dt = -V*x/(K + x)\nx(0) = 10", columns, parameters=bounds)
    assert found["parameters"]["V"]["upper_ended_by"] == "bound of K"
    assert found["parameters"]["V"]["verdict"] == "practically-non-identifiable"
    assert found["relations"] == []
    assert "keeps V/K constant" in " ".join(found["findings"])


def test_a_cliff_that_another_bound_makes_in_precise_data_is_not_the_datas(tmp_path):
    columns = measured(10 * np.exp(-0.3 * TIMES), 1e-3)
    bounds = {"a": [1e-2, 10], "b": [1e-2, 10]}
    found = profile(tmp_path, "dx/dt = -a*b*x\nx(0) = 10", columns, parameters=bounds)["parameters"]
    assert [found[name]["lower_ended_by"] for name in "ab"] == ["bound of b", "bound of a"]
    assert found["a"]["lower"] == pytest.approx(0.03, rel=0.01)


@pytest.mark.parametrize("given", [None, {"n": [0.1, 10]}])
def test_only_a_bound_that_the_user_gave_cuts_a_rising_profile_short(tmp_path, given):
    def hill(n):
        return 1 / (1 + (TIMES / 4) ** n)

    columns = measured(hill(9), 0.1, "y")
    model = "dx/dt = 1\nx(0) = 0\ny := 1/(1 + (x/4)^n)"
    found = profile(tmp_path, model, columns, parameters=given or {})
    entry = found["parameters"]["n"]

    def chi_square(n):
        return np.sum((columns["y"] - hill(n)) ** 2) / 0.1**2

    best = optimize.minimize_scalar(chi_square, (5, 9))
    exact = crossing(chi_square, best.fun, best.x, 100)
    assert best.x < 10 < exact
    assert entry["upper"] == (10 if given else pytest.approx(exact, rel=3e-3))
    assert (entry["verdict"] == "identifiable") == ("revised" in found) == (not given)


def test_a_bound_that_hardly_moves_an_end_is_not_blamed_for_it(tmp_path):
    """However steep the switch, it lies between the two times that show it."""
    columns = {"time": TIMES, "y": [1, 1, 1, 0.9, 0, 0, 0, 0], "y_sd": [0.1] * 8}
    model = "dx/dt = 1\nx(0) = 0\ny := 1/(1 + (x/K)^n)"
    found = profile(tmp_path, model, columns, parameters={"K": [1, 10], "n": [1, 100]})[
        "parameters"
    ]
    assert 4.3 < found["K"]["upper"] < 4.5
    assert found["K"]["verdict"] == "identifiable"


def test_parameters_on_a_circle_are_not_identifiable_though_the_data_limit_them(tmp_path):
    columns = measured(10 * np.exp(-0.5 * TIMES), 0.2)
    bounds = {"a": [-5, 5], "b": [-5, 5]}
    found = profile(tmp_path, "dx/dt = -(a^2 + b^2)*x", columns, parameters=bounds)
    assert found["parameters"]["a"]["verdict"] == "structurally-non-identifiable"
    assert found["parameters"]["a"]["upper"] < 1


@pytest.mark.parametrize(
    ("rate", "determined"), [("a*b", "a*b"), ("a/b^2", "a/b^2"), ("a + 2*b", "a + 2*b")]
)
def test_flat_profiles_give_their_relation(tmp_path, rate, determined):
    columns = measured(10 * np.exp(-0.5 * TIMES), 0.2)
    bounds = {"a": [1e-2, 10], "b": [1e-2, 10]}
    found = profile(tmp_path, f"dx/dt = -({rate})*x", columns, parameters=bounds)
    assert {name: one["verdict"] for name, one in found["parameters"].items()} == {
        "a": "structurally-non-identifiable",
        "b": "structurally-non-identifiable",
        "x": "identifiable",
    }
    assert [one["determined"] for one in found["relations"]] == [[determined]]


@pytest.mark.conformance
def test_a_mirror_optimum_belongs_to_the_interval(tmp_path):
    columns = measured(np.exp(-0.2 * TIMES) + np.exp(-2 * TIMES), 0.005, "y")
    model = "du/dt = -a*u\ndv/dt = -b*v\nu(0) = 1; v(0) = 1\ny := u + v"
    found = profile(
        tmp_path, model, columns, quick=False, parameters={"a": [0.01, 10], "b": [0.01, 10]}
    )
    for entry in found["parameters"].values():
        assert 0.19 < entry["lower"] < 0.21
        assert 1.9 < entry["upper"] < 2.2
    assert "several valleys" in " ".join(found["findings"])


@pytest.mark.conformance
def test_exact_data_give_narrow_intervals_around_the_truth(tmp_path):
    columns = {"time": TIMES, "x": 10 * np.exp(-0.5 * TIMES)}
    entry = profile(tmp_path, "dx/dt = -k*x", columns, quick=False)["parameters"]["k"]
    assert entry["verdict"] == "identifiable"
    assert 0.4999 < entry["lower"] < 0.5 < entry["upper"] < 0.5001


@pytest.mark.conformance
def test_exact_data_with_tiny_errors_give_the_linearised_intervals(tmp_path):
    decay, sd = np.exp(-0.3 * TIMES), 1e-5
    columns = {"time": TIMES, "x": 2 + 8 * decay, "x_sd": [sd] * len(TIMES)}
    found = profile(tmp_path, "dx/dt = k*(b - x)", columns)["parameters"]
    slopes = np.array([-8 * TIMES * decay, 1 - decay, decay]) / sd
    exact = np.sqrt(RISE * np.diag(np.linalg.inv(slopes @ slopes.T)))
    widths = [found[name]["upper"] - found[name]["lower"] for name in "kbx"]
    assert widths == pytest.approx(2 * exact, rel=0.01)


def test_refits_reach_the_floor_of_exact_data(tmp_path):
    times = np.array([0.3, 0.7, 1, 1.5, 2, 3, 4, 5, 7, 9, 12, 15])
    columns = {"time": times, "x": 2 + 8 * np.exp(-0.3 * times)}
    found = profile(tmp_path, "dx/dt = c - a*b*x", columns, objective="least-squares")
    ends = [found["parameters"][name]["lower_ended_by"] for name in "abc"]
    assert ends == ["bound of b", "bound of a", "data"]
    assert "valleys" not in " ".join(found["findings"])


def scored(function):
    """An objective that is minus a log-likelihood in `a`, `b` and `c`."""

    class Given(Score):
        def value(self, sets, options):
            return function(*sets.T)

        def log_likelihood(self, sets, options):
            return -self.value(sets, options)

    class Chosen(Objective):
        name: ClassVar[str] = "given"

        def bind(self, study, simulator):
            assert study.parameter_names == ("a", "b", "c")
            return Given()

    return plugin(Chosen)


def test_a_better_optimum_is_reported_and_used(tmp_path):
    def two_wells(a, b, c):
        return np.minimum((a + 0.5) ** 2, (a - 1.5) ** 2 * 4 - 3) / 2 + (b - 1) ** 2 + (c - 1) ** 2

    starts = {name: {"bounds": [-10, 10], "start": -0.6} for name in "abc"}
    local = {"fit": {"optimizer": "multistart", "starts": 1}}
    with scored(two_wells):
        steps = [local, "profile", "intervals"]
        result = parabola(tmp_path, objective="given", parameters=starts, steps=steps, quick=False)
    fit, found = result.summary["fit"], result.summary["profile"]
    assert fit["objective"] == pytest.approx(0, abs=1e-6)
    assert (found["better_optimum"], found["objective"]) == (True, pytest.approx(-1.5, abs=1e-3))
    assert "better optimum" in found["findings"][0]
    assert found["parameters"]["a"]["upper"] == pytest.approx(1.5 + RISE**0.5 / 2, abs=0.02)
    assert result.summary["intervals"]["intervals"]["a"]["upper"] > 2


@pytest.mark.parametrize(
    ("hole", "verdict", "ended_by"),
    [((0.6, 1.0), "identifiable", "data"), ((0.6, 100), "undetermined", "failure")],
)
def test_failed_refits_are_marked_and_passed_or_else_end_in_no_verdict(
    tmp_path, hole, verdict, ended_by
):
    def holed(a, b, c):
        return np.where((hole[0] < a) & (a < hole[1]), np.inf, (a**2 + b**2 + c**2) / 2)

    with scored(holed):
        result = parabola(tmp_path, objective="given", parameters=LINEAR, steps=["profile"])
    found = result.summary["profile"]
    entry = found["parameters"]["a"]
    assert (entry["verdict"], entry["upper_ended_by"]) == (verdict, ended_by)
    assert entry["lower"] == pytest.approx(-(RISE**0.5), abs=0.02)
    assert ended_by == "failure" or entry["upper"] == pytest.approx(RISE**0.5, abs=0.02)
    assert found["failed_refits"] > 0
    series = result.steps["profile"].figures["profiles"].panels[0].series
    assert "failed refit" in [one.label for one in series]


def test_a_time_limit_leaves_profiles_undetermined(tmp_path):
    found = parabola(tmp_path, steps=[{"profile": {"time_limit": 1e-9}}]).summary["profile"]
    assert {one["verdict"] for one in found["parameters"].values()} == {"undetermined"}


def test_a_misspelt_parameter_is_refused_before_the_fit(tmp_path):
    with pytest.raises(rc.InputError, match=r"'aa' is not estimated\. Did you mean 'a'"):
        parabola(tmp_path, steps=["fit", {"profile": {"parameters": ["aa"]}}])
    assert not (tmp_path / "out").exists()
