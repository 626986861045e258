import csv

import numpy as np
import pytest
from scipy import integrate, stats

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


def liu_log_likelihood(doses, rho, kappa, psi, phi, beta, alpha, delta, sigma_a, sigma_b):
    """The model's equations, solved by SciPy with a dose of virus for each condition."""

    def rates(_, state):
        cells, virus = state[:6], state[6]
        leaving = cells * [psi * virus, phi, phi, phi, phi, alpha]
        change = rho * cells * (1 - cells.sum() / kappa) - leaving + [0, *leaving[:5]]
        return [*change, beta * leaving[5] - leaving[0] - delta * virus]

    table = FILES[petab_suite.LIU].with_name("measurements.tsv").read_text()
    rows = list(csv.DictReader(table.splitlines(), delimiter="\t"))
    total = 0
    for condition, dose in doses.items():
        own = [row for row in rows if row["simulationConditionId"] == condition]
        times, values = np.array([(row["time"], row["measurement"]) for row in own], float).T
        start = [kappa / (1 + (kappa / 400 - 1) * np.exp(-rho)), 0, 0, 0, 0, 0, dose]
        solution = integrate.solve_ivp(
            rates, (0, times.max()), start, "LSODA", dense_output=True, rtol=1e-11, atol=1e-12
        )
        tumour = solution.sol(times)[:6].sum(axis=0)
        total += stats.norm(tumour, np.hypot(sigma_a, sigma_b * tumour)).logpdf(values).sum()
    return total


@pytest.mark.conformance
def test_the_reference_for_liu_ignores_the_controls_condition():
    points = petab_suite.problems()[petab_suite.LIU]["points"]
    for point, corrected in zip(points, petab_suite.LIU_LOG_LIKELIHOODS, strict=True):
        as_tabled = liu_log_likelihood({"vvDD": 1e9, "ctrl": 0}, **point["parameters"])
        both_dosed = liu_log_likelihood({"vvDD": 1e9, "ctrl": 1e9}, **point["parameters"])
        assert as_tabled == pytest.approx(corrected, abs=1e-5)
        assert both_dosed == pytest.approx(point["log_likelihood"], abs=1e-5)
