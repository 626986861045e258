"""All profiles of published problems, from their nominal optimum, and Boehm's beside pyPESTO's."""

import logging
import time

import numpy as np

import amici_peer
import problems
from measure import duration, header, row
from ratecraft.assembly import Assembly
from ratecraft.configuration import load_configuration
from ratecraft.result import StepResult
from ratecraft.step import Context
from ratecraft_identifiability.profile import Profile


def ours(path, workers):
    """The model is compiled before the clock starts, as AMICI's is."""
    context = Context(Assembly(load_configuration(path, {"workers": workers})), "profile", {})
    problem = context.problem
    start = np.clip(
        problems.usual_point(problem), *np.transpose([p.range for p in problem.parameters])
    )
    estimates = dict(zip(problem.parameter_names, start.tolist(), strict=True))
    context.results["fit"] = StepResult(summary={"parameters": estimates})
    problem.objective(start), problem.expand(start), problem.gradient(start)
    import scipy.special  # noqa: F401

    started = time.perf_counter()
    result = Profile().run(context)
    return context, result, time.perf_counter() - started


def theirs(path, estimates):
    """The time of pyPESTO's default profiles with Fides, and the interval ends."""
    from pypesto import optimize, profile

    problem, _ = amici_peer.load(path)
    problem.set_x_guesses([problem.get_full_vector(amici_peer.scaled(problem, estimates))])
    fides = optimize.FidesOptimizer(verbose=logging.ERROR)
    result = optimize.minimize(problem, fides, n_starts=1, progress_bar=False)
    started = time.perf_counter()
    profile.parameter_profile(problem, result, fides, progress_bar=False)
    seconds, ends = time.perf_counter() - started, {}
    for at in problem.x_free_indices:
        found = result.profile_result.list[0][at]
        assert problem.x_scales[at] == "log10"
        ends[problem.x_names[at]] = 10 ** np.array(
            profile.calculate_approximate_ci(
                found.x_path[at], found.ratio_path, profile.chi2_quantile_to_ratio(0.95)
            )
        )
    return problem, ends, seconds


def compare(path, context, result, seconds):
    summary, names = result.summary, context.problem.parameter_names
    peer, ends, peer_seconds = theirs(path, summary["estimates"])

    def rise(name, value):
        """By AMICI, at Ratecraft's refit with this value."""
        sets, column = result.arrays["sets"][result.arrays["profiled"] == name], names.index(name)
        start = sets[abs(np.log(sets[:, column] / value)).argmin()].copy()
        start[column] = value
        point = context.minimize(start, np.array(names) == name).points[0]
        values = dict(zip(names, point, strict=True))
        return f"{peer.objective(amici_peer.scaled(peer, values)) - summary['objective']:.3f}"

    header("Boehm's profiles on one core", "pyPESTO", "Ratecraft", "ratio")
    row(duration(peer_seconds), duration(seconds), f"{peer_seconds / seconds:.0f}x")
    header(
        f"Boehm's interval ends, where the rise should be {summary['threshold']:.3f}",
        *("parameter", "end", "pyPESTO", "Ratecraft", "gap, in half-widths"),
        *("rise at pyPESTO's", "rise at Ratecraft's"),
    )
    for name, entry in summary["parameters"].items():
        for side, other in zip(("lower", "upper"), ends[name], strict=True):
            own, is_bound = entry[side], entry[f"{side}_ended_by"] == "bound"
            gap = abs(np.log(other / own) / np.log(own / entry["estimate"]))
            judged = (
                ["bound", "", ""]
                if is_bound
                else [f"{gap:.1%}", rise(name, other), rise(name, own)]
            )
            row(name, side, f"{other:.5g}", f"{own:.5g}", *judged)


def main(words=()):
    header(
        "All profiles",
        "problem",
        "parameters",
        "identifiable",
        "undetermined",
        "objective",
        "evaluations",
        "time",
    )
    comparisons = []
    for name, path in problems.chosen(words or ("Boehm", "Zheng", "Bachmann")).items():
        # pyPESTO can share profiles among processes only with an AMICI that was built with HDF5.
        context, result, seconds = ours(path, 1 if name == "Boehm" else None)
        verdicts = [entry["verdict"] for entry in result.summary["parameters"].values()]
        counts = len(verdicts), verdicts.count("identifiable"), verdicts.count("undetermined")
        summary = result.summary
        row(
            name,
            *counts,
            f"{summary['objective']:.2f}",
            f"{summary['evaluations']:,}",
            duration(seconds),
        )
        comparisons += [(path, context, result, seconds)] * (name == "Boehm")
    for arguments in comparisons:
        compare(*arguments)
