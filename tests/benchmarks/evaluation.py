"""The objective of each published problem beside AMICI's, on one core at default tolerances."""

import dataclasses
import math

import numpy as np

import amici_peer
import ratecraft as rc
from measure import duration, fastest, geometric_mean, header, in_new_process, row
from problems import chosen, usual_point

FIRST_VALUE = """
import sys, time
import ratecraft as rc
started = time.perf_counter()
problem = rc.load_problem(sys.argv[1])
problem.objective(problem.nominal)
print(time.perf_counter() - started)
"""


def side_by_side(path):
    """Our problem on one thread, a point, and AMICI at that point."""
    problem = rc.load_problem(path)
    problem.options = dataclasses.replace(problem.options, workers=1)
    point = usual_point(problem)
    values = dict(zip(problem.parameter_names, point, strict=True))
    return problem, point, amici_peer.Solver(path, values)


def main(words=()):
    header(
        "One objective evaluation on one core, and the time from the file to a first value",
        *("problem", "AMICI", "error", "alone", "error", "ratio", "in a batch", "ratio"),
        *("AMICI's first", "our first", "ratio"),
    )
    ratios = [compare(name, path) for name, path in chosen(words).items()]
    alone, batch, first = (f"{geometric_mean(one):.1f}x" for one in zip(*ratios, strict=True))
    row("geometric mean", *[""] * 4, alone, "", batch, "", "", first)


def compare(name, path):
    problem, point, peer = side_by_side(path)
    tight = dataclasses.replace(problem.options, rtol=1e-11, max_steps=1_000_000)
    truth = problem.score.log_likelihood(point[None], tight)[0]
    errors = [abs(one - truth) for one in (peer.log_likelihood(), problem.log_likelihood(point))]
    theirs, alone = fastest(peer.log_likelihood), fastest(lambda: problem.objective(point))
    count = 8 * min(math.ceil(0.1 / theirs), 32)
    sets = point * np.random.default_rng(0).lognormal(0, 1e-3, (count, len(point)))
    batch = fastest(lambda: problem.objective(sets), at_least=1) / count
    their_first = amici_peer.seconds_to_first_value(path)
    our_first = in_new_process(FIRST_VALUE, path)
    ratios = theirs / alone, theirs / batch, their_first / our_first
    row(
        *(name, duration(theirs), f"{errors[0]:.0e}", duration(alone), f"{errors[1]:.0e}"),
        *(f"{ratios[0]:.1f}x", duration(batch), f"{ratios[1]:.1f}x"),
        *(duration(their_first), duration(our_first), f"{ratios[2]:.1f}x"),
    )
    return ratios
