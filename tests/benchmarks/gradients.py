"""One gradient of each published problem beside AMICI's, on one core at default tolerances."""

import math

from evaluation import side_by_side
from measure import duration, fastest, geometric_mean, header, row
from problems import chosen

# AMICI's forward method needs minutes beyond this many states times parameters.
FORWARD_UP_TO = 10_000


def main(words=()):
    header(
        "One gradient on one core",
        *("problem", "parameters", "AMICI forward", "AMICI adjoint", "Ratecraft", "ratio"),
    )
    ratios = [compare(name, path) for name, path in chosen(words).items()]
    row("geometric mean", *[""] * 4, f"{geometric_mean(ratios):.1f}x")


def compare(name, path):
    problem, point, peer = side_by_side(path)
    adjoint, forward = fastest(lambda: peer.log_likelihood("adjoint"), at_least=1), math.inf
    if peer.model.nx_rdata * len(point) <= FORWARD_UP_TO:
        forward = fastest(lambda: peer.log_likelihood("forward"), at_least=1)
    problem.gradient(point)  # compiles
    ours = fastest(lambda: problem.gradient(point), at_least=1)
    ratio = min(forward, adjoint) / ours
    shown = duration(forward) if forward < math.inf else "not run"
    row(name, len(point), shown, duration(adjoint), duration(ours), f"{ratio:.1f}x")
    return ratio
