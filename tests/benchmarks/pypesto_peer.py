"""pyPESTO's multi-start with Fides as a peer, in one process for each core."""

import importlib
import logging
import math
import multiprocessing
import os
import time

import numpy as np

import amici_peer


def objective(path, values):
    """AMICI's objective at values by name, solved tightly."""
    problem, _ = amici_peer.load(path)
    solver = amici_peer.simulating_part(problem).amici_solver
    solver.set_relative_tolerance(1e-11)
    solver.set_max_steps(1_000_000)
    return float(problem.objective(amici_peer.scaled(problem, values)))


def fit(path, seed, goal, limit):
    """The best objective, and the seconds until any evaluation reached the goal, or `inf`."""
    problem, _ = amici_peer.load(path)
    for module in ("fides", "pypesto.optimize"):  # before the clock starts
        importlib.import_module(module)
    forking = multiprocessing.get_context("fork")
    best, reached = forking.Value("d", math.inf), forking.Event()

    def note(value):
        with best.get_lock():
            best.value = min(best.value, value)
        if value <= goal:
            reached.set()

    workers = [
        forking.Process(target=_start_for_ever, args=(problem, [seed, core], note))
        for core in range(len(os.sched_getaffinity(0)))
    ]
    started = time.perf_counter()
    for worker in workers:
        worker.start()
    seconds = time.perf_counter() - started if reached.wait(limit) else math.inf
    with best.get_lock():  # so that no worker dies holding it
        is_sound = all(worker.is_alive() for worker in workers)
        for worker in workers:
            worker.kill()
        if not is_sound:
            raise RuntimeError("a pyPESTO process ended early, so its time means nothing")
        return {"objective": best.value, "seconds": seconds}


def _start_for_ever(problem, seed, note):
    from pypesto import optimize

    kind = type(problem.objective)
    evaluate = kind.call_unprocessed

    def watched(*arguments, **options):
        result = evaluate(*arguments, **options)
        note(result.get("fval", math.inf))
        return result

    kind.call_unprocessed = watched
    np.random.seed(seed)  # pyPESTO draws its starts from the global generator
    fides = optimize.FidesOptimizer(verbose=logging.ERROR)
    while True:
        optimize.minimize(problem, fides, n_starts=1, progress_bar=False)
