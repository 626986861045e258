"""Estimates that the data do not determine at all, which a search reports like any other."""

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.errors import listing
from ratecraft.problem import Problem
from ratecraft.result import StepResult

FLAT = 1e-9
"""Of the curvature along a direction, relative to that along each parameter alone."""
UNMOVED = 1e-7
"""A relative change of a prediction that is only the solver's error."""
STEPS_AT_BOUNDS = 20_000
"""A set that needs more has plainly been moved."""
MOST_SENSITIVITIES = 10_000
"""Species times parameters. Above it, the tests could take longer than a short fit."""


def undetermined(problem: Problem, estimates: Floats) -> StepResult | None:
    """Only what is wholly flat: profiles judge the cases in between."""
    if len(problem.study.model.species) * len(estimates) > MOST_SENSITIVITIES:
        return None
    names, is_idle = np.array(problem.parameter_names), _idle(problem, estimates)
    idle, tied = names[is_idle].tolist(), names[_tied(problem, estimates, ~is_idle)].tolist()
    findings = []
    if idle:
        findings.append(
            f"No measurement responds to {listing(idle)}, so other values fit as well. "
            "Check that what the rates need does not start at 0."
        )
    if tied:
        findings.append(f"The data hardly tell {listing(tied)} apart: they fix a combination.")
    return StepResult(summary={"undetermined": idle + tied}, findings=tuple(findings))


def _idle(problem: Problem, estimates: Floats) -> Bools:
    """Whether each parameter has no prior, and moves no prediction or noise at either bound."""

    def shown(sets: Floats, problem: Problem = problem) -> Floats:
        found = problem.score.compare(sets, problem.options)
        return np.hstack([found.predictions, found.noise])

    is_idle = np.array([one.prior is None for one in problem.parameters])
    best, is_varied = shown(estimates[None]), np.eye(len(estimates), dtype=bool)
    for ends in np.transpose([one.range for one in problem.parameters]):
        moved = shown(
            np.where(is_varied[is_idle], ends, estimates), problem.limited(STEPS_AT_BOUNDS)
        )
        is_idle[is_idle] = np.isclose(moved, best, rtol=UNMOVED, atol=0).all(axis=1)
    return is_idle


def _tied(problem: Problem, estimates: Floats, among: Bools) -> Bools:
    """Whether each parameter takes part in a direction that has no curvature."""
    curvature = problem.expand(estimates).curvature
    units = np.sqrt(abs(np.diag(curvature)))
    is_tied: Bools = among & (units > 0) & np.isfinite(curvature).all()
    units = units[is_tied]
    lengths, axes = np.linalg.eigh(curvature[is_tied][:, is_tied] / units / units[:, None])
    is_tied[is_tied] = np.square(axes[:, lengths < FLAT]).sum(axis=1) > 1e-3
    return is_tied
