import numpy as np
import pytest

import ratecraft as rc
from conformance import petab_suite
from public_data import needs_data
from ratecraft import registry
from ratecraft.formats import ProblemWriter

pytestmark = needs_data
QUICK = ("v1.0.0/0018", "v2.0.0/0030", "Boehm_JProteomeRes2014")
FILES = petab_suite.cases() | {
    name: petab_suite.PROBLEMS / one["file"] for name, one in petab_suite.problems().items()
}


def slow_but_for_a_few(names):
    return [pytest.param(n, marks=() if n in QUICK else pytest.mark.conformance) for n in names]


@pytest.mark.parametrize("name", slow_but_for_a_few(petab_suite.cases()))
def test_a_case_of_the_suite_passes(name):
    assert petab_suite.case_faults(name) == []


@pytest.mark.parametrize("name", slow_but_for_a_few(petab_suite.problems()))
def test_a_published_problem_agrees_with_its_reference(name):
    assert petab_suite.problem_faults(name) == []


@pytest.mark.conformance
@pytest.mark.parametrize("name", FILES)
def test_a_problem_written_again_is_valid_and_scores_the_same(name, tmp_path):
    problem = rc.load_problem(FILES[name])
    files = registry.create(ProblemWriter, "petab").write(problem.study, "again.yaml")
    for file, text in files.items():
        (tmp_path / file).write_text(text)
    again = rc.load_problem(tmp_path / "again.yaml")
    assert name.startswith("v2") or "format_version: 1" in files["again.yaml"]
    assert again.parameter_names == problem.parameter_names
    expected = problem.objective(problem.nominal)
    assert np.isfinite(expected)
    assert again.objective(problem.nominal) == pytest.approx(expected, rel=1e-6, abs=1e-6)
