"""The default fit beside pyPESTO's with Fides, on the problems with a best known objective.

It is long. Each run is kept in `.bench/fitting`, so it resumes; delete a file to repeat one.
"""

import json
import math
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import pypesto_peer
import ratecraft as rc
from amici_peer import BUILDS
from measure import duration, header, row
from problems import REFERENCE, chosen, usual_point
from ratecraft.files import write_atomically
from ratecraft_optimizers.fit import Fit

RUNS = BUILDS.parent / "fitting"
SEEDS = (1, 2, 3)
SOLVED = 1.92
"""The gap to the best known objective that counts as none."""
HARD = ("Beer", "Chen", "Fujita", "Isensee", "Lucarelli", "Raimundez", "Zheng")
EASY_LIMIT, HARD_LIMIT, PEER_LIMIT = 120, 600, 300
OVERTIME = 10
"""Seconds for which a fit goes on once it is solved."""
CLEARLY_BETTER = 0.01


def our_fit(path, seed, goal, limit):
    """The search is not told the goal. Its history shows when it was first met, solved tightly."""
    problem = rc.load_problem(path)
    reduced = problem.reduced()
    unsolvable = np.full(len(reduced.parameters), np.nan)
    reduced.expand(unsolvable), reduced.gradient(unsolvable)  # compiles
    fit = Fit(time_limit=limit)
    fit.begin(reduced, rc.Search(reduced, rc.Budget(max_evaluations=1)))  # imports

    def end_soon_if_solved(fraction, text):
        if search.budget is fit and search.best.value <= goal:
            search.budget = rc.Budget(time_limit=min((search.seconds + OVERTIME) / 0.9, limit))

    search = rc.Search(reduced, fit, seed, end_soon_if_solved)
    stopped = fit.minimize(search, fit.begin(reduced, search))
    times = (
        step.seconds
        for step in search.history
        if step.best.value <= goal
        and reduced.objective(search.box.natural(step.best.point)) <= goal
    )
    estimates = reduced.completed(search.box.natural(search.best.point))
    return {
        "objective": search.best.value,
        "stopped": stopped,
        "seconds_in_all": search.seconds,
        "seconds": next(times, math.inf),
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "parameters": dict(zip(problem.parameter_names, estimates.tolist(), strict=True)),
    }


def constant_left_out(path):
    """pyPESTO's objective less ours. It counts the priors of fixed parameters too."""
    problem = rc.load_problem(path)
    if not any(one.prior for one in problem.parameters):
        return 0.0
    point = usual_point(problem)
    theirs = pypesto_peer.objective(path, dict(zip(problem.parameter_names, point, strict=True)))
    return theirs - float(problem.objective(point))


def kept(label, work, *arguments):
    """The result of an earlier run, or else of one in a new process."""
    record = RUNS / f"{label}.json"
    if not record.exists():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            write_atomically(record, json.dumps(pool.submit(work, *arguments).result(), indent=1))
    return json.loads(record.read_text())


def compare(name, path, known):
    """Prints a problem's row, and returns the median times: pyPESTO's and ours."""
    ours, theirs = [], []
    seeds = SEEDS[:1] if name in HARD else SEEDS
    limit = HARD_LIMIT if name in HARD else EASY_LIMIT
    our_known = known - kept(f"{name}-constant", constant_left_out, path)
    for seed in seeds:
        if 2 * sum(run["seconds"] == math.inf for run in ours) > len(seeds):
            break  # its median is settled
        ours.append(
            kept(f"{name}-{seed}-ratecraft", our_fit, path, seed, our_known + SOLVED, limit)
        )
        if not theirs or theirs[0]["seconds"] < math.inf:
            task = (path, seed, known + SOLVED, PEER_LIMIT)
            theirs.append(kept(f"{name}-{seed}-pypesto", pypesto_peer.fit, *task))
    seed, best = min(zip(seeds, ours, strict=False), key=lambda pair: pair[1]["objective"])
    confirmed = ""
    if best["objective"] < our_known - CLEARLY_BETTER:
        label = f"{name}-{seed}-amici-at-{best['objective']:.6f}"
        confirmed = f"{kept(label, pypesto_peer.objective, path, best['parameters']) - known:.2f}"
    slow, fast = (np.median([run["seconds"] for run in runs]) for runs in (theirs, ours))
    row(
        name + " (hard)" * (name in HARD),
        *(duration(time) if time < math.inf else "unsolved" for time in (slow, fast)),
        f"{slow / fast:.1f}x" if slow + fast < math.inf else "",
        *(
            ", ".join(f"{run['objective'] - least:z.2f}" for run in runs)
            for runs, least in ((theirs, known), (ours, our_known))
        ),
        confirmed,
        f"{max(run['megabytes'] for run in ours):.0f} MB",
    )
    return slow, fast


def main(words=()):
    header(
        f"Median time to come within {SOLVED} of the best known objective",
        *("problem", "pyPESTO", "Ratecraft", "ratio", "pyPESTO's gaps", "Ratecraft's gaps"),
        *("our best gap by AMICI, if below 0", "peak memory"),
    )
    times = [
        compare(name, path, known)
        for name, path in chosen(words).items()
        if (known := REFERENCE[path.parent.name].get("best_known_objective")) is not None
    ]
    ratios = [slow / fast for slow, fast in times if slow < math.inf]
    print(
        f"\nSeeds {SEEDS}, or the first on a hard problem, from random starts, with loading"
        " and compilation left out on both sides."
        f" Ratecraft has {EASY_LIMIT} s, or {HARD_LIMIT} s on a hard problem. pyPESTO has"
        f" {PEER_LIMIT} s, and no more seeds if it fails in the first. It is stopped once it is"
        f" within {SOLVED}, and Ratecraft at most {OVERTIME} s later."
        " The best known values of Isensee, Raimundez and Schwen hold priors, which are taken as"
        " pyPESTO takes them. Their source may have other constant terms, so a gap below 0 on"
        " them shows no better fit."
        f"\nRatecraft solves {sum(fast < math.inf for _, fast in times)} of {len(times)} problems"
        f" in most seeds, and pyPESTO {len(ratios)}."
    )
    if ratios:
        print(f"Over pyPESTO's, the median ratio is {np.median(ratios):.1f}x.")
