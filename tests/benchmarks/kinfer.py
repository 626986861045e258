"""Rates with no starting guess.

python tests/benchmarks kinfer [speed] [cases] [coverage [STUDY ...] [DATA_SETS] [whole]]

Coverage leaves out the global search, which takes most of a fit's time, unless `whole` is given.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.linalg import expm

import ratecraft as rc
from case_studies import CASES, GENE, GOUTSIAS, LOTKA_VOLTERRA, S_SYSTEM
from measure import duration, fastest, header, row
from ratecraft.runner import Run
from ratecraft.step import Context
from ratecraft_identifiability.asymptotic import Intervals
from ratecraft_optimizers.hopping import BasinHopping

# The noise as a share of each species' range, the step in rows, and whether the starts are given.
NOISY = {
    "gene-transcription": (GENE, 0.05, 1, True),
    "gene-coarse": (GENE, 0.05, 5, False),
    "goutsias": (GOUTSIAS, 0.001, 1, True),
    "s-system": (S_SYSTEM, 0.01, 2, True),
    "lotka-volterra": (LOTKA_VOLTERRA, 0.05, 4, True),
}


class NoHopping(BasinHopping):
    """Leaves the default fit its descent from the increments and its refinement."""

    def minimize(self, search):
        return "finished"


def write_table(path, header, rows):
    np.savetxt(path, rows, delimiter=",", header=",".join(header), comments="")
    return path


def chain(folder, species, points):
    """Reversible steps in a row, and the rates that made the data."""
    rng, names = np.random.default_rng(0), [f"X{at}" for at in range(species)]
    up, down = rng.uniform(0.1, 1, (2, species - 1))
    lines = (f"X{at} <-> X{at + 1} : up{at}, down{at}" for at in range(species - 1))
    (folder / "chain.kin").write_text("\n".join(lines))
    flows = np.diag(up, -1) + np.diag(down, 1)
    times, rows = np.linspace(0, 10, points), [rng.uniform(1, 10, species)]
    step = expm((flows - np.diag(flows.sum(axis=0))) * times[1])
    while len(rows) < points:
        rows.append(step @ rows[-1])
    table = np.column_stack([times, rng.normal(rows, 1e-4)])
    data = write_table(folder / "chain.csv", ["time", *names], table)
    study = {"model": folder / "chain.kin", "data": data, "objective": "increments"}
    return study, np.column_stack([up, down]).ravel()


def speed(folder):
    header(
        "A fit of increments",
        *("species", "times", "files to estimates", "for each value", "whole run", "median error"),
    )
    for species, points in ((50, 1000), (50, 4000), (50, 16000), (200, 1000)):
        study, true = chain(folder, species, points)

        def fit(study=study):
            return rc.load_problem(study).reduced().completed([])

        error, seconds = np.median(abs(fit()[:-1] / true - 1)), fastest(fit, at_least=2)
        whole = fastest(lambda s=study: rc.run(s, tempfile.mkdtemp(dir=folder)), at_least=2)
        each = duration(seconds / species / points)
        row(species, points, duration(seconds), each, duration(whole), f"{error:.1e}")


def cases(folder):
    for case in CASES:
        started, study = time.perf_counter(), {"model": case.model, "data": case.data}
        full = rc.run(study, folder / case.name).summary["fit"]["parameters"]
        title = f"{case.name} ({duration(time.perf_counter() - started)})"
        rough = rc.load_problem(study | {"objective": "increments"}).reduced().completed([])
        header(title, "rate", "true", "published", "increments", "default")
        for *cells, own, best in zip(
            case.rates, case.true, case.published, rough, case.of(full), strict=False
        ):
            row(*cells, f"{own:.5g}", f"{best:.5g}")


def coverage(folder, name, count, fit):
    case, share, every, has_starts = NOISY[name]
    model = rc.load_model(case.model)
    if not has_starts:
        model = model.replace(species=[one.replace(initial=None) for one in model.species])
    exact = np.genfromtxt(case.data, delimiter=",", names=True)[::every]
    values = np.array(exact.tolist())
    spread = share * np.ptp(values, axis=0) * (np.arange(values.shape[1]) > 0)
    covered = np.zeros(len(case.true))
    for seed in range(count):
        noisy = np.random.default_rng(seed).normal(values, spread)
        data = write_table(folder / "noisy.csv", exact.dtype.names, noisy)
        run = Run({"model": model, "data": data, "steps": [{"fit": fit}], "workers": 1})
        context = Context(run.assembly, "fit", {})
        context.results["fit"] = run.steps["fit"].run(context)
        intervals = case.of(Intervals().run(context).summary["intervals"])
        covered += [
            one["lower"] is not None and one["lower"] <= true <= one["upper"]
            for one, true in zip(intervals, case.true, strict=True)
        ]
    shares = ", ".join(f"{100 * one / count:.1f}" for one in covered)
    row(name, len(values), f"{100 * share:g} %", "given" if has_starts else "estimated", shares)


def main(words=()):
    with tempfile.TemporaryDirectory() as folder:
        for part in (speed, cases):
            if part.__name__ in words or not words:
                part(Path(folder))
        if "coverage" in words:
            count = next((int(word) for word in words if word.isdecimal()), 1000)
            fit = {} if "whole" in words else {"optimizer": NoHopping()}
            title = f"Coverage of the 95 % intervals over {count:,} noisy data sets"
            header(title, "study", "times", "noise", "starts", "covered, for k1, k2, ... (%)")
            for name in [name for name in NOISY if name in words] or NOISY:
                coverage(Path(folder), name, count, fit)
