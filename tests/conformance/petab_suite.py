"""Checks the PEtab test suite and the published problems. As a script, it prints their table.

python tests/conformance/petab_suite.py [PART OF A NAME ...]
"""

import csv
import json
import math
import sys
from pathlib import Path

import numpy as np

import ratecraft as rc
from ratecraft.yaml_text import read_yaml

sys.path.insert(0, str(Path(__file__).parents[1]))
from public_data import DATA

SUITE, PROBLEMS = DATA / "petab-suite", DATA / "petab-problems"

LIU = "Liu_IFACPapersOnLine2025"
LIU_LOG_LIKELIHOODS = (-723.357491, -723.873833, -723.519351)
"""By SciPy. The reference gives the control the virus too: test_petab_suite.py shows both."""


def cases():
    """The suite's problem files by name, such as `v2.0.0/0001`."""
    files = sorted(SUITE.glob("v*/*/_????.yaml"))
    return {file.parent.relative_to(SUITE).as_posix(): file for file in files}


def problems():
    """What is known of each published problem, by its name."""
    file = PROBLEMS / "reference.json"
    return json.loads(file.read_text()) if file.is_file() else {}


def case_faults(name):
    """Where a case differs from its solution; nothing if it passes."""
    file = cases()[name]
    solution = read_yaml(file.with_name(f"{file.stem}_solution.yaml")).data
    problem = rc.load_problem(file)
    x = problem.nominal
    simulations = [
        float(row["simulation"])
        for table in solution["simulation_files"]
        for row in csv.DictReader((file.parent / table).read_text().splitlines(), delimiter="\t")
    ]
    found = {
        "llh": problem.log_likelihood(x),
        "chi2": problem.chi_square(x),
        "simulations": problem.predict(x),
    }
    expected = solution | {"simulations": simulations}
    if "log_prior" in solution:
        found["log_prior"] = problem.log_prior(x)
        found["unnorm_log_posterior"] = found["llh"] + found["log_prior"].sum()
        expected["log_prior"] = [solution["log_prior"][one] for one in problem.parameter_names]
    return [
        f"{key} is {value}, not {expected[key]}"
        for key, value in found.items()
        if not np.all(np.abs(value - np.array(expected[key])) <= solution[f"tol_{key}"])
    ]


def problem_faults(name):
    """Where a published problem differs from its reference; nothing if it agrees."""
    reference = problems()[name]
    problem = rc.load_problem(PROBLEMS / reference["file"])
    faults = []
    if not math.isfinite(problem.objective(problem.nominal)):
        faults.append(f"at the nominal values {problem.explain_failure(problem.nominal)}")
    for index, point in enumerate(reference.get("points", ())):
        expected = LIU_LOG_LIKELIHOODS[index] if name == LIU else point["log_likelihood"]
        found = problem.log_likelihood([point["parameters"][p] for p in problem.parameter_names])
        if not abs(found - expected) <= point["tolerance"]:
            faults.append(f"the log-likelihood is {found}, not {expected}")
    return faults


def outcomes(wanted=()):
    """Each case and problem as (collection, name, faults)."""
    for collection, names, check in (
        ("PEtab test suite", cases(), case_faults),
        ("published problems", problems(), problem_faults),
    ):
        for name in names:
            if not wanted or any(part in name for part in wanted):
                try:
                    yield collection, name, check(name)
                except rc.RatecraftError as error:
                    yield collection, name, [str(error)]


def pass_table(results):
    """Markdown, from a list of `outcomes`."""
    lines = ["| collection | passed | of |", "| --- | --- | --- |"]
    for collection in dict.fromkeys(collection for collection, _, _ in results):
        passed = [not faults for one, _, faults in results if one == collection]
        lines.append(f"| {collection} | {sum(passed)} | {len(passed)} |")
    remarks = [f"- {name}: {'; '.join(faults)}" for _, name, faults in results if faults]
    if any(name == LIU for _, name, _ in results):
        remarks.append(f"- {LIU} is held to SciPy's values: its reference ignores a condition.")
    return "\n".join([*lines, "", *remarks])


if __name__ == "__main__":
    results = list(outcomes(sys.argv[1:]))
    print(pass_table(results))
    sys.exit(any(faults for _, _, faults in results))
