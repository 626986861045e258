"""The step, on A = 10 - v·t. That is linear in v, so the posteriors have closed forms."""

import json

import numpy as np
import pytest
from scipy import stats

import ratecraft as rc
from ratecraft import checkpoint, registry
from ratecraft.errors import InputError
from ratecraft.step import Step
from ratecraft_samplers.exact_rows import repeated_starts
from studies import plugin

TIMES = np.arange(1.0, 9.0)
DATA = 10 - 0.5 * TIMES + 0.2 * np.array([1, -1, -1.5, 1, -0.5, 1, 1.2, -1])
SLOPE = (10 - DATA) @ TIMES / (TIMES @ TIMES)
VARIANCE = ((10 - SLOPE * TIMES - DATA) ** 2).sum() / (len(TIMES) - 1)
STUDENT = stats.t(len(TIMES) - 1, SLOPE, np.sqrt(VARIANCE / (TIMES @ TIMES)))
NEAR = {"explore": False}


def run(folder, sample=None, name="run", bounds=(0, 1), objective="gaussian", first="", **options):
    rows = "".join(f"{t},{a}\n" for t, a in zip(TIMES, DATA, strict=True))
    (folder / "data.csv").write_text("time,A\n" + first + rows)
    (folder / "model.ode").write_text("dA/dt = -v\nA = 10\n")
    given = {
        "model": folder / "model.ode",
        "data": folder / "data.csv",
        "parameters": {"v": {"bounds": bounds, "scale": "linear"}},
        "objective": objective,
        "seed": 1,
        "steps": [{"sample": sample or {}}],
    }
    return rc.run(given, folder / name, **options)


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return run(tmp_path_factory.mktemp("default"))


def assert_is_students(found):
    shares = STUDENT.cdf([found["lower"], found["median"], found["upper"]])
    np.testing.assert_array_less(abs(shares - [0.025, 0.5, 0.975]), [0.01, 0.03, 0.01])


def test_estimated_noise_gives_students_interval(default):
    summary = default.summary["sample"]
    assert summary["converged"]
    assert not default.steps["sample"].findings
    assert_is_students(summary["parameters"]["v"])


def test_least_squares_gives_the_same_interval_and_the_predictive_one(tmp_path):
    result = run(tmp_path, NEAR, objective="least-squares").steps["sample"]
    assert_is_students(result.summary["parameters"]["v"])
    reach = stats.t(7).ppf(0.975) * np.sqrt(VARIANCE * (1 + TIMES**2 / (TIMES @ TIMES)))
    lower, _, upper = result.arrays["predictive"]
    np.testing.assert_allclose((upper - lower) / 2, reach, rtol=0.12)


@pytest.mark.parametrize("objective", ["gaussian", "least-squares"])
def test_rows_that_repeat_a_given_start_are_no_measurements(tmp_path, objective):
    result = run(tmp_path, NEAR, objective=objective, first="0,10\n" * 6).steps["sample"]
    assert_is_students(result.summary["parameters"]["v"])
    assert not result.findings
    reach = stats.t(7).ppf(0.975) * np.sqrt(VARIANCE * (1 + TIMES**2 / (TIMES @ TIMES)))
    lower, _, upper = result.arrays["predictive"][:, 6:]
    np.testing.assert_allclose((upper - lower) / 2, reach, rtol=0.12)


@pytest.mark.parametrize(
    ("start", "parameters", "expected"),
    [
        ("", {}, [True, False, False]),
        ("", {"A": [0, 5]}, [False] * 3),
        ("A(0) = max(v - 1.5, 0)", {}, [False] * 3),
        ("A(0) = 1", {}, [False] * 3),
    ],
)
def test_a_first_row_is_measured_if_any_set_misses_it(tmp_path, start, parameters, expected):
    (tmp_path / "data.csv").write_text("time,A\n0,0\n1,1\n2,2\n")
    (tmp_path / "model.ode").write_text(f"dA/dt = v\n{start}\n")
    given = {"model": tmp_path / "model.ode", "data": tmp_path / "data.csv"}
    given |= {"parameters": {"v": [0, 100]} | parameters, "objective": "least-squares"}
    problem = rc.load_problem(given)
    best = np.array([float(name == "v") for name in problem.parameter_names])
    assert repeated_starts(problem, best).tolist() == expected


def test_a_column_or_a_condition_may_hold_nothing_but_its_start(tmp_path):
    rows = "".join(f"{t},a,{a},\n" for t, a in zip(TIMES, DATA, strict=True))
    (tmp_path / "data.csv").write_text("time,condition,A,B\n0,b,10,\n0,a,10,0\n" + rows)
    (tmp_path / "model.ode").write_text("dA/dt = -v\ndB/dt = v\nA = 10\n")
    given = {"model": tmp_path / "model.ode", "data": tmp_path / "data.csv"}
    given |= {"parameters": {"v": [0, 1]}, "steps": [{"sample": NEAR}]}
    assert_is_students(rc.run(given, tmp_path / "run", seed=1).summary["sample"]["parameters"]["v"])


def test_the_chains_have_the_bounds_that_their_own_fit_has_widened(tmp_path):
    with plugin(ratecraft_propose_bounds=lambda study, names: {"v": (0.01, 0.1)}):
        result = run(tmp_path, NEAR, bounds=None, objective="least-squares")
    assert_is_students(result.summary["sample"]["parameters"]["v"])


@pytest.mark.conformance
def test_arviz_opens_the_draws_and_agrees_with_the_summary(default):
    arviz = pytest.importorskip("arviz")
    stored = arviz.from_netcdf(default.folder / "sample" / "draws.nc")
    for name, found in default.summary["sample"]["parameters"].items():
        assert float(stored.posterior[name].median()) == pytest.approx(found["median"])
        assert float(arviz.rhat(stored)[name]) == pytest.approx(found["r_hat"])
        assert float(arviz.ess(stored)[name]) == pytest.approx(found["ess"])
        assert found["r_hat"] < 1.01
        assert min(found["ess"], found["ess_tail"]) > 400


def test_there_are_traces_marginals_pairs_and_bands(default):
    assert default.steps["sample"].figures.keys() == {"traces", "marginals", "pairs", "predictive"}


def test_the_solver_is_tightened_until_very_exact_data_are_matched(tmp_path):
    """At the loosest tolerance, the solver's error would be many times the noise."""
    exact, sd = 10 * np.exp(-0.9 * TIMES), 1e-6
    rows = "".join(f"{t},{a},{sd}\n" for t, a in zip(TIMES, exact, strict=True))
    (tmp_path / "data.csv").write_text("time,A,A_sd\n" + rows)
    (tmp_path / "model.ode").write_text("dA/dt = -k*A\nA = 10\n")
    given = {"model": tmp_path / "model.ode", "data": tmp_path / "data.csv"}
    given |= {"parameters": {"k": [0.1, 10]}, "steps": [{"sample": NEAR}]}
    found = rc.run(given, tmp_path / "run", seed=1).summary["sample"]["parameters"]["k"]
    law = stats.norm(0.9, sd / np.linalg.norm(TIMES * exact))
    assert law.cdf(found["median"]) == pytest.approx(0.5, abs=0.05)


def test_a_posterior_that_a_bound_cuts_off_is_right_and_reported(tmp_path):
    result = run(tmp_path, NEAR, bounds=(0, 0.49), objective="least-squares").steps["sample"]
    share = STUDENT.cdf(result.summary["parameters"]["v"]["median"]) / STUDENT.cdf(0.49)
    assert share == pytest.approx(0.5, abs=0.03)
    assert "reaches the upper bound of v" in result.findings[0]


@pytest.mark.parametrize(
    "sampler", [{"mixture": NEAR}, pytest.param("tempering", marks=pytest.mark.conformance)]
)
def test_an_interrupted_run_resumes_to_the_same_draws(tmp_path, monkeypatch, sampler):
    def interrupt(step, fraction, text):
        if text.startswith("step 30,"):
            raise KeyboardInterrupt

    sample = {"sampler": sampler, "burn_in": 40, "draws": 10}
    whole = run(tmp_path, sample, "whole", first="0,10\n", workers=1)
    monkeypatch.setattr(checkpoint, "_SECONDS_BETWEEN_STATES", 0)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, sample, first="0,10\n", progress=interrupt, workers=2)
    resumed = run(tmp_path, sample, first="0,10\n", resume=True, workers=2)
    for name, values in whole.steps["sample"].arrays.items():
        np.testing.assert_array_equal(resumed.steps["sample"].arrays[name], values)
    assert resumed.summary["sample"]["evaluations"] == whole.summary["sample"]["evaluations"]


def test_hamiltonian_paths_refuse_an_objective_that_is_no_likelihood(tmp_path):
    with pytest.raises(InputError, match="use the objective 'gaussian'"):
        run(tmp_path, {"sampler": "hmc"}, objective="least-squares")


def test_options_go_beside_the_sampler_or_under_it_and_round_trip():
    beside = registry.create(Step, "sample", {"sampler": "tempering", "temperatures": 5})
    under = registry.create(Step, "sample", {"sampler": {"tempering": {"temperatures": 5}}})
    assert beside.sampler.temperatures == 5
    assert beside == under == registry.create(Step, "sample", json.loads(beside.model_dump_json()))
    with pytest.raises(InputError, match="Did you mean 'burn_in'"):
        registry.create(Step, "sample", {"burnin": 5})
