from pathlib import Path

import numpy as np
import pytest

import ratecraft as rc
from decay_study import slopes
from public_data import DATA, needs_data
from ratecraft import registry
from ratecraft.formats import ProblemSource
from ratecraft.problem import Problem

EXAMPLES = Path(__file__).parents[3] / "examples"


def published(name):
    source = registry.create(ProblemSource, "petab", {"lint": False})
    study = source.read(DATA / "petab-problems" / name / f"{name}.yaml")
    objective = registry.create(rc.Objective, "gaussian")
    return Problem(study, objective, registry.create(rc.Simulator, "engine"))


def test_the_least_sum_of_squares_of_pinene():
    best = np.array([5.925849, 2.963402, 2.047284, 27.446793, 3.997950]) * 1e-5
    value, _, curvature = rc.load_problem(EXAMPLES / "pinene/run.yaml").expand(best)
    assert value == pytest.approx(19.872167, abs=1e-5)
    errors = np.sqrt(np.diag(np.linalg.inv(curvature / 2)) * value / 35)
    assert errors * 1e5 == pytest.approx([0.0507, 0.0491, 0.3095, 2.3207, 0.8384], abs=1e-4)


@needs_data
def test_schwen_with_its_priors():
    problem = published("Schwen_PONE2014")
    assert problem.objective(problem.nominal) == pytest.approx(956.518, abs=1e-3)


@needs_data
def test_the_closed_forms_recover_the_published_scales_and_noise_of_brannmark():
    problem = published("Brannmark_JBC2010")
    reduced = problem.reduced()
    assert (len(problem.parameters), len(reduced.parameters)) == (22, 14)
    assert reduced.completed(reduced.nominal) == pytest.approx(problem.nominal, rel=1e-2)
    x = 1.1 * reduced.nominal
    expected = slopes(lambda ratio: reduced.objective(x * ratio, 1e-11), np.ones(14), 1e-4)
    assert x * reduced.gradient(x) == pytest.approx(expected, abs=1e-4 * abs(expected).max())
