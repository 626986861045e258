"""AMICI as a peer. Its builds take minutes, so each is kept with the time that it took."""

import json
import logging
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

BUILDS = Path(__file__).parents[2] / ".bench" / "amici"


def _load(path):
    import petab.v1
    import pypesto.petab

    logging.disable(logging.CRITICAL)  # pyPESTO's importer turns on AMICI's debug log
    warnings.simplefilter("ignore")
    name = path.parent.name
    importer = pypesto.petab.PetabImporter(
        petab.v1.Problem.from_yaml(path),
        output_folder=str(BUILDS / name),
        model_name=name,
        validate_petab=False,
    )
    return importer.create_problem(), importer.petab_problem


def seconds_to_first_value(path):
    """CPU time from the file to a first value with nothing built, imports left out."""
    record = BUILDS / f"{path.parent.name}.json"
    if not record.exists():
        shutil.rmtree(BUILDS / path.parent.name, ignore_errors=True)
        # AMICI looks for swig on the path.
        search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(
            [sys.executable, __file__, path, record],
            env=os.environ | {"PATH": search_path},
            check=True,
            capture_output=True,
        )
    return json.loads(record.read_text())["seconds"]


def load(path):
    """The pyPESTO problem, on AMICI, and the PEtab problem behind it."""
    seconds_to_first_value(path)
    return _load(path)


def simulating_part(problem):
    """The objective, priors aside."""
    return getattr(problem.objective, "_objectives", [problem.objective])[0]


def scaled(problem, values):
    """Values by name as a point of the pyPESTO problem."""
    to_scale = {"lin": float, "log": np.log, "log10": np.log10}
    free = problem.x_free_indices
    return np.array([to_scale[problem.x_scales[at]](values[problem.x_names[at]]) for at in free])


class Solver:
    """AMICI alone at one point, with its default tolerances and none of pyPESTO's overhead."""

    def __init__(self, path, values):
        problem, _ = load(path)
        objective = simulating_part(problem)
        problem.objective(scaled(problem, values))  # fills the parameters into each condition
        self.model, self.solver = objective.amici_model, objective.amici_solver
        self.conditions = objective.edatas
        # Its adjoint slows with the step limit, so that is raised only as far as needed.
        while np.isnan(self.log_likelihood()) and self.solver.get_max_steps() < 1_000_000:
            self.solver.set_max_steps(2 * self.solver.get_max_steps())

    def log_likelihood(self, derivatives=None):
        """`derivatives` is `forward` or `adjoint`, to have the gradient computed as well."""
        from amici.sim import sundials

        self.solver.set_return_data_reporting_mode(sundials.RDataReporting.likelihood)
        order = sundials.SensitivityOrder.first if derivatives else sundials.SensitivityOrder.none
        self.solver.set_sensitivity_order(order)
        self.solver.set_sensitivity_method(sundials.SensitivityMethod[derivatives or "none"])
        results = sundials.run_simulations(self.model, self.solver, self.conditions, num_threads=1)
        return sum(result.llh for result in results)


if __name__ == "__main__":
    import amici.importers.petab.v1  # noqa: F401
    import pypesto.petab  # noqa: F401

    started = sum(os.times()[:4])
    problem, petab_problem = _load(Path(sys.argv[1]))
    problem.objective(petab_problem.x_nominal_free_scaled)
    Path(sys.argv[2]).write_text(json.dumps({"seconds": sum(os.times()[:4]) - started}))
