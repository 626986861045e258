"""The least effective sample size a second, against pyPESTO's parallel tempering and emcee.

Ratecraft's time runs from the fit to convergence, with its warm-up and burn-in. The peers are
spared both: they begin at Ratecraft's draws, with their covariance, and every draw counts.

Chains that never move still get an ESS near their number from ArviZ, so where R-hat is large its
figure is too high, and the first ratio too low. The second goes by how far the chains have moved.
"""

import multiprocessing
import os
import time

import numpy as np

import amici_peer
import problems
from measure import duration, header, row
from ratecraft.assembly import Assembly
from ratecraft.configuration import load_configuration
from ratecraft.step import Context
from ratecraft_samplers.diagnostics import diagnose

SECONDS = {"Boehm": (60, 15), "Fujita": (140, 40)}
"""Ratecraft's limit, and each peer's time. Any other problem gets the last."""
TEMPERATURES = 5
CORES = len(os.sched_getaffinity(0))

_peer = None  # the pyPESTO problem, which forked workers inherit


def ours(path, limit):
    context = Context(Assembly(load_configuration(path, {"seed": 1})), "sample", {})
    problem = context.problem
    start = context.minimize([problems.usual_point(problem)]).points[0]
    started = time.perf_counter()
    draws = context.sample(problem, start, time_limit=limit)
    return problem, draws, time.perf_counter() - started


def _log_density(point):
    is_inside = (point >= _peer.lb).all() and (point <= _peer.ub).all()
    return np.nan_to_num(-_peer.objective(point), nan=-np.inf) if is_inside else -np.inf


def _ladder(starts, seed, seconds):
    from pypesto import sample

    tuned = {"cov0": np.cov(starts.T) * 2.38**2 / starts.shape[1], "threshold_sample": 10_000}

    sampler = sample.AdaptiveParallelTemperingSampler(
        sample.AdaptiveMetropolisSampler(tuned),
        n_chains=TEMPERATURES,
        options={"show_progress": False},
    )
    np.random.seed(seed)  # pyPESTO draws from the global generator
    sampler.initialize(_peer, starts[seed])
    started = time.perf_counter()
    while time.perf_counter() - started < seconds:
        sampler.sample(100)
    return sampler.get_samples().trace_x[0], time.perf_counter() - started


def tempering(pool, starts, seconds):
    """A ladder on each core. Only the coldest chains count."""
    runs = pool.starmap(_ladder, [(starts, core, seconds) for core in range(CORES)])
    length = min(len(chain) for chain, _ in runs)
    taken = max(taken * length / len(chain) for chain, taken in runs)
    return np.array([chain[:length] for chain, _ in runs]), taken


def ensemble(pool, starts, seconds):
    import emcee

    np.random.seed(0)
    walkers = max(32, 2 * starts.shape[1] + 2)
    sampler = emcee.EnsembleSampler(walkers, starts.shape[1], _log_density, pool=pool)
    started, chain = time.perf_counter(), []
    for state in sampler.sample(starts[:walkers], iterations=None, store=False):
        chain.append(state.coords.copy())
        if time.perf_counter() - started > seconds:
            break
    return np.stack(chain, axis=1), time.perf_counter() - started


def ess_by_distance(values, posterior):
    """The most that one parameter's (chains, draws) can be worth, given draws of its posterior.

    Of all reversible chains with a correlation above 1/e at some lag, the one whose correlation
    decays exponentially has the largest ESS. The lag is half the run.
    """
    shares, lag = np.sort(posterior).searchsorted(values) / len(posterior), values.shape[1] // 2
    correlation = 1 - 6 * np.mean((shares[:, lag:] - shares[:, :-lag]) ** 2)
    return -np.log(correlation) * len(values) if correlation > 1 / np.e else np.inf


def report(name, method, values, seconds, posterior):
    columns = np.moveaxis(values, 2, 0)
    r_hat, bulk, tail = np.transpose([diagnose(one) for one in columns])
    ess = min(bulk.min(), tail.min())
    rates = np.array([ess, min(ess, *map(ess_by_distance, columns, posterior.T))]) / seconds
    cells = duration(seconds), f"{r_hat.max():.3f}", f"{ess:.0f}"
    row(name, values.shape[2], method, *cells, *(f"{rate:.3g}" for rate in rates))
    return rates


def main(words=()):
    global _peer
    columns = "parameters", "sampler", "time", "worst R-hat", "least ESS", "a second"
    header("Sampling", "problem", *columns, "a second, by distance")
    for name, path in problems.chosen(words or SECONDS).items():
        our_seconds, peer_seconds = SECONDS.get(name, SECONDS["Fujita"])
        problem, draws, seconds = ours(path, our_seconds)
        rates = report(name, "Ratecraft", draws.values, seconds, draws.pooled)

        _peer, _ = amici_peer.load(path)
        sets = np.random.default_rng(0).permutation(np.unique(draws.pooled, axis=0))[:2048]
        starts = np.array(
            [amici_peer.scaled(_peer, dict(zip(draws.names, one, strict=True))) for one in sets]
        )
        differences = problem.objective(sets[:16]) + np.apply_along_axis(
            _log_density, 1, starts[:16]
        )
        assert np.ptp(differences) < 0.05, "the peers' posterior is not the same"
        with multiprocessing.get_context("fork").Pool(CORES) as pool:
            theirs = np.maximum(
                report(name, "pyPESTO", *tempering(pool, starts, peer_seconds), starts),
                report(name, "emcee", *ensemble(pool, starts, peer_seconds), starts),
            )
        row(name, "", "ours to the better", "", "", "", *(f"{x:.1f}x" for x in rates / theirs))
