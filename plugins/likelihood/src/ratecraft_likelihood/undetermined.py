"""Estimates that the data do not determine at all, which a search reports like any other."""

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import listing
from ratecraft.problem import Problem
from ratecraft.result import StepResult

FLAT = 1e-9
"""Of the curvature along a direction, relative to that along each parameter alone."""


def undetermined(problem: Problem, estimates: Floats) -> StepResult | None:
    """By the Fisher information at the estimates. Profiles judge the cases in between."""
    curvature = problem.expand(estimates).curvature
    if not np.isfinite(curvature).all():
        return None
    names, units = np.array(problem.parameter_names), np.sqrt(abs(np.diag(curvature)))
    acts = units > 0
    lengths, axes = np.linalg.eigh(curvature[acts][:, acts] / units[acts] / units[acts, None])
    is_tied = np.square(axes[:, lengths < FLAT]).sum(axis=1) > 1e-3
    idle, tied = names[~acts].tolist(), names[acts][is_tied].tolist()
    findings = []
    if idle:
        findings.append(
            f"No measurement responds to {listing(idle)} at this fit, so other values fit as well. "
            "Check that what the rates need does not start at 0."
        )
    if tied:
        findings.append(f"The data fix only a combination of {listing(tied)}: others fit as well.")
    return StepResult(summary={"undetermined": idle + tied}, findings=tuple(findings))
