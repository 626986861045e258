from typing import ClassVar

import numpy as np
import pytest
from scipy import stats

import ratecraft as rc
from identifiable import DESIGN, NOISY, TIMES, half_widths, parabola, regression, run
from ratecraft.objective import Objective, Score
from studies import EXAMPLES, plugin

NOISES = [(0.3, "gaussian"), (0.3, "least-squares"), (None, "gaussian"), (None, "least-squares")]


@pytest.mark.parametrize(("sd", "objective"), NOISES)
def test_a_linear_problem_has_its_exact_intervals_by_every_route(tmp_path, sd, objective):
    steps = ["fit", "profile", {"bootstrap": {"samples": 4000}}]
    summary = parabola(tmp_path, sd, objective=objective, steps=steps).summary
    centres, exact = regression(sd=sd)
    for entries, error in (
        (summary["fit"]["intervals"], 1e-3),
        (summary["profile"]["parameters"], 5e-3),
        (summary["bootstrap"]["parameters"], 0.1),
    ):
        assert half_widths(entries, centres) == pytest.approx(np.tile(exact, (2, 1)), rel=error)


@pytest.mark.parametrize("objective", ["least-squares", "gaussian"])
def test_rows_that_repeat_the_start_are_no_degrees_of_freedom(tmp_path, objective):
    overrides = {"objective": objective}
    if objective == "gaussian":  # one level for all columns is the same model
        columns = ("pinene", "dipentene", "alloocimene", "pyronene", "dimer")
        overrides |= {"observables": {name: {"noise": "s"} for name in columns}}
    fit = rc.run(EXAMPLES / "pinene/run.yaml", tmp_path, overrides=overrides).summary["fit"]
    errors = [1e5 * fit["intervals"][f"k{n}"]["standard_error"] for n in range(1, 6)]
    assert errors == pytest.approx([0.0507, 0.0491, 0.3095, 2.3207, 0.8384], abs=1e-4)
    assert fit["degrees_of_freedom"] == 35


def test_correlations_and_spectrum_are_those_of_the_design(tmp_path):
    arrays = parabola(tmp_path, 0.3).steps["fit"].arrays
    information = DESIGN.T @ DESIGN / 0.3**2
    order = [list(arrays["parameter"]).index(name) for name in "abc"]
    covariance = np.linalg.inv(information)
    errors = np.sqrt(np.diag(covariance))
    assert arrays["correlation"][order][:, order] == pytest.approx(
        covariance / errors / errors[:, None], rel=1e-5
    )
    assert arrays["eigenvalues"] == pytest.approx(np.linalg.eigvalsh(information)[::-1], rel=1e-5)


def test_a_singular_direction_has_no_error_and_spoils_no_other(tmp_path):
    bounds = {"a": [-100, 100], "b": [-100, 100], "c": [0.1, 10], "d": [0.1, 10]}
    columns = {"time": TIMES, "x": NOISY}
    steps = ["fit", "bootstrap"]
    summary = run(
        tmp_path, "dx/dt = b + c*d*t\nx(0) = a", columns, parameters=bounds, steps=steps
    ).summary
    centres, exact = regression()
    for entries in (summary["fit"]["intervals"], summary["bootstrap"]["parameters"]):
        assert [entries[name]["standard_error"] for name in "cd"] == [None, None]
    found = half_widths(summary["fit"]["intervals"], centres[:2], "ab")
    assert found[0] == pytest.approx(exact[:2], rel=2e-3)


def test_with_no_freedom_there_are_no_intervals(tmp_path):
    columns = {"time": [1, 2], "x": [5, 3]}
    fit = run(tmp_path, "dx/dt = -k*x", columns, objective="least-squares").summary["fit"]
    assert "intervals" not in fit
    assert "nothing to estimate the noise from" in " ".join(fit["findings"])


class Quartic(Objective):
    name: ClassVar[str] = "quartic"

    def bind(self, study, simulator):
        class Plain(Score):
            def value(self, sets, options):
                return ((sets - 1) ** 2 + (sets - 1) ** 4).sum(axis=1)

        return Plain()


def test_an_objective_with_no_likelihood_fits_without_intervals_and_cannot_be_profiled(tmp_path):
    with plugin(Quartic):
        fit = parabola(tmp_path, objective="quartic").summary["fit"]
        assert "intervals" not in fit
        assert "added nothing" not in " ".join(fit["findings"])
        (tmp_path / "again").mkdir()
        with pytest.raises(rc.InputError, match="log-likelihood or a sum of squares"):
            parabola(tmp_path / "again", objective="quartic", steps=["profile"])


def test_resampled_residuals_and_logarithms_give_the_exact_interval_too(tmp_path):
    times = np.arange(1.0, 31)
    logs = 2 - 0.1 * times + np.random.default_rng(0).normal(0, 0.2, 30)
    summary = run(
        tmp_path,
        "dx/dt = -k*x",
        {"time": times, "x": np.exp(logs)},
        observables={"x": {"transformation": "log10"}},
        steps=[{"bootstrap": {"method": "residuals", "samples": 2000}}],
    ).summary
    line = stats.linregress(times, logs)
    found = half_widths(summary["bootstrap"]["parameters"], -line.slope, "k")
    assert found.ravel() == pytest.approx([line.stderr * stats.t.ppf(0.975, 28)] * 2, rel=0.1)
