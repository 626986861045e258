from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import ratecraft as rc
from ratecraft.objective import Score
from ratecraft.run_folder import csv_text
from ratecraft_optimizers.adequacy import leaves_only_noise
from studies import plugin

TIMES = np.linspace(0.1, 5, 60)


def study(tmp_path, model, values, **more):
    Path(tmp_path, "model.kin").write_text(model)
    Path(tmp_path, "data.csv").write_text(csv_text(["time", "A"], zip(TIMES, values, strict=True)))
    return {"model": tmp_path / "model.kin", "data": tmp_path / "data.csv", **more}


def noise(sd):
    return np.random.default_rng(1).normal(0, sd, len(TIMES))


@pytest.mark.parametrize(
    ("values", "rate", "expected"),
    [
        (10 * np.exp(-TIMES) + noise(0.1), 1, True),
        (10 * np.exp(-TIMES), 1, True),
        (10 * np.exp(-TIMES) + noise(0.1), 1.2, False),
        (10 + np.sin(25 * TIMES), 1e-6, False),
    ],
    ids=["noisy", "exact", "a near miss", "a flat line through an oscillation"],
)
def test_only_a_right_curve_leaves_only_noise(tmp_path, values, rate, expected):
    given = study(tmp_path, "A -> : k\nA = 10", values, objective="least-squares")
    assert leaves_only_noise(rc.load_problem(given), np.array([rate])) is expected


def test_the_search_is_short_only_where_the_first_descent_left_only_noise(tmp_path):
    def fits(name, values):
        given = study(tmp_path, "A -> : k\nA = 10", values)
        for n, options in enumerate([{}, {"stall": 115}]):
            yield rc.run(given | {"steps": [{"fit": options}]}, tmp_path / f"{name}{n}").summary[
                "fit"
            ]

    default, thorough = fits("right", 10 * np.exp(-TIMES) + noise(0.1))
    assert default["objective"] == pytest.approx(thorough["objective"], abs=1e-6)
    assert default["stopped"] == "repeated"
    assert default["evaluations"] < 0.7 * thorough["evaluations"]

    default, thorough = fits("wrong", 10 / (1 + TIMES) + noise(0.1))
    assert default["evaluations"] == thorough["evaluations"]


class Distance(Score):
    def value(self, sets, options):
        return np.log(sets[:, 0] / 2) ** 2


class ValueOnly(rc.Objective):
    name: ClassVar[str] = "value-only"

    def bind(self, study, simulator):
        return Distance()


def test_an_objective_that_makes_no_predictions_is_fitted(tmp_path):
    given = study(tmp_path, "A -> : k\nA = 10", 10 * np.exp(-TIMES), objective="value-only")
    with plugin(ValueOnly):
        found = rc.run(given, tmp_path / "run").summary["fit"]["parameters"]
    assert found == pytest.approx({"k": 2}, rel=1e-3)
