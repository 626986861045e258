"""Exact derivatives against finite differences, on the published problems and the SBML suite."""

import numpy as np
import pytest

import ratecraft as rc
from conformance.petab_suite import PROBLEMS, problems
from conformance.sbml_suite import model_files, settings_of, tags_by_case
from plans import prepare
from public_data import needs_data
from ratecraft.simulator import SolveOptions

pytestmark = [pytest.mark.conformance, needs_data]

TIGHT = SolveOptions(rtol=1e-12)
EVENT_CASES = [
    case
    for case, tags in tags_by_case().items()
    if tags & {"EventNoDelay", "EventWithDelay"}
    and not tags & {"FastReaction", "RandomEventExecution"}
]


def settled_slope(problem, x, direction, tolerance):
    """Richardson's estimate, at the first steps for which two in a row agree."""
    for largest in (1e-4, 1e-6, 1e-8):
        steps = largest / 4.0 ** np.arange(3)
        values = problem.objective(x + np.outer([*steps, *-steps], direction))
        if np.isfinite(values).all():
            central = (values[:3] - values[3:]) / (2 * steps)
            coarse, fine = (16 * central[1:] - central[:-1]) / 15
            if abs(fine - coarse) < tolerance:
                return fine
    return pytest.fail("the differences do not settle")


@pytest.mark.parametrize("name", problems())
def test_the_gradient_of_a_published_problem(name):
    problem = rc.load_problem(PROBLEMS / problems()[name]["file"])
    lower, upper = np.array([(one.lower, one.upper) for one in problem.parameters]).T
    # Off the optimum, where the gradient is only rounding, and with room for the steps.
    rng = np.random.default_rng(0)
    points = problem.nominal * rng.uniform(0.98, 1.02, (8, len(lower)))
    points = np.clip(points, lower + 0.01 * abs(lower), upper - 0.01 * abs(upper))
    x = next(point for point in points if np.isfinite(problem.objective(point)))
    gradient = problem.gradient(x)
    size = np.linalg.norm(gradient * x)
    problem.options = TIGHT
    for direction in rng.choice([-1, 1], (2, len(x))) * x:
        expected = settled_slope(problem, x, direction, 1e-5 * size)
        assert gradient @ direction == pytest.approx(expected, abs=1e-4 * size)


@pytest.mark.parametrize("case", EVENT_CASES)
def test_sensitivities_through_events(case):
    model = rc.load_model(model_files(case)[-1])
    solved_for = {rule.target for rule in model.rules if rule.kind != "rate"}
    starts = {
        name: start.value
        for name, start in model.starts.items()
        if start is not None and start.value and np.isfinite(start.value) and name not in solved_for
    }
    if not starts:
        pytest.skip("no value to vary")
    settings = settings_of(case)
    # Values and times are moved off the round numbers at which events coincide.
    rng = np.random.default_rng(0)
    x = np.array([*starts.values()]) * rng.uniform(1.001, 1.02, len(starts))
    times = float(settings["duration"][0]) * np.sort(rng.uniform(0, 1, 5))
    simulation = prepare(model, starts, [f"`{name}`" for name in settings["variables"]], times)
    step = 1e-5
    shifts = step * np.diag(x)
    centre = simulation.run(x[None], TIGHT).values
    ahead = (simulation.run(x + shifts, TIGHT).values - centre) / step
    behind = (centre - simulation.run(x - shifts, TIGHT).values) / step
    expected = (ahead + behind) / 2
    allowed = 1e-3 * (abs(expected) + 1e-2 * abs(centre).max())
    is_smooth = abs(ahead - behind) <= allowed
    if not is_smooth.any():
        pytest.skip("not differentiable")
    _, slopes = simulation.sensitivities(x[None], SolveOptions(rtol=1e-8))
    assert (abs(slopes[0] * x[:, None] - expected) <= allowed)[is_smooth].all()
