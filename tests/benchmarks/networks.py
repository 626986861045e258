"""Networks over finite fields: best-fit, calls, interpolation, attractors and recovery.

python tests/benchmarks networks [best-fit] [calls] [interpolation] [attractors] [recovery]

`recovery` takes some minutes, and runs only when named. R's BoolNet is looked for in
.bench/boolnet, and then on the PATH.
"""

import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

import ratecraft as rc
from measure import duration, fastest, header, in_new_process, row
from random_networks import random_truth, write_series
from ratecraft_finite_field.dynamics.attractors import attractors
from ratecraft_finite_field.expression.calls import call
from ratecraft_finite_field.expression.courses import Courses
from ratecraft_finite_field.formats import bnet
from ratecraft_finite_field.inference import wirings
from ratecraft_finite_field.inference.search import Search
from ratecraft_finite_field.inference.transitions import Transitions

BEST_FIT = """
table <- read.csv(commandArgs(TRUE)[1])
series <- lapply(split(table[-(1:2)], table$condition), function(one) t(as.matrix(one)))
took <- system.time(found <- reconstructNetwork(series, method="bestfit", maxK=3))[["elapsed"]]
cat(took, sum(sapply(found$interactions, function(gene) gene[[1]]$error)))
"""
ATTRACTORS = """
network <- loadNetwork(commandArgs(TRUE)[1])
took <- system.time(found <- getAttractors(network, method="sat.exhaustive"))[["elapsed"]]
cat(took, "")
for (at in seq_along(found$attractors))
  cat(paste(apply(getAttractorSequence(found, at), 1, paste, collapse=""), collapse=","), "")
"""
INTERPOLATION = """
import sys, time
import numpy as np
from ratecraft_finite_field.field import gf
order = int(sys.argv[1])
states = np.random.default_rng(0).integers(order, size=(26, 1185))
started = time.perf_counter()
from ratecraft_finite_field.univariate import StateField, Univariate
found = Univariate.through(StateField(order, list(map(str, range(1185)))), states[:-1], states[1:])
took = time.perf_counter() - started
assert (found.step(states[:-1]) == states[1:]).all()
print(took)
"""


def boolnet(script, path, seconds=600):
    """The words that an R script prints, or None without R or an answer in time."""
    own = Path(__file__).parents[2] / ".bench" / "boolnet" / "bin"
    if not (program := shutil.which("Rscript", path=own) or shutil.which("Rscript")):
        return None
    (file := path.with_suffix(".R")).write_text(f"library(BoolNet)\n{script}")
    with suppress(subprocess.TimeoutExpired):
        return subprocess.check_output([program, file, path], text=True, timeout=seconds).split()
    return None


def transitions(truth, series):
    return Transitions.of(Courses.of(truth.genes, series), truth.field)


def best_fit(folder):
    title = "Best-fit: 100 genes, 3 inputs, 200 transitions"
    header(title, "noise", "Ratecraft", "BoolNet", "ratio", "errors", "BoolNet's errors")
    for noise in (0, 0.05):
        rng = np.random.default_rng(0)
        truth = random_truth(rng, 2, 100, (3,))
        series, found = truth.series(rng, 40, 5, noise), []

        def work(truth=truth, series=series, found=found):
            found.append(wirings.best_fit(Search(transitions(truth, series), 3), penalty=0))

        ours = fastest(work)
        errors = int((found[0].network.step(series[:, :-1]) != series[:, 1:]).sum())
        peer = boolnet(BEST_FIT, write_series(folder / "series.csv", truth.genes, series))
        theirs = (duration(float(peer[0])), f"{float(peer[0]) / ours:.0f}x") if peer else ("", "")
        row(f"{noise:.0%}", duration(ours), *theirs, errors, peer[1] if peer else "")


def calls(folder):
    values = np.random.default_rng(0).normal(size=(20_000, 6, 5)).round(4)
    names = [
        f"{one}_{at + 1}" for one in ("Pre", "Sal", "1h", "3h", "6h", "24h") for at in range(5)
    ]
    lines = [f"g{at}," + ",".join(map(str, one.ravel())) for at, one in enumerate(values)]
    (path := folder / "table.csv").write_text("\n".join([",".join(["gene", *names]), *lines]))
    header("Calls and clusters: 20,000 genes, 30 samples", "work", "time")
    row(
        "the four methods and the rules",
        duration(fastest(lambda: call(values[:, :2], values[:, 2:]).agreed())),
    )
    whole = fastest(
        lambda: rc.run({"data": path, "steps": ["calls"]}, tempfile.mkdtemp(dir=folder))
    )
    row("the whole run, from the file to the report", duration(whole))


def interpolation(folder):
    header("Univariate interpolation: 1,185 genes, 25 states", "field", "time in a new process")
    for order in (2, 3):
        row(f"GF({order})", duration(in_new_process(INTERPOLATION, order)))


def cycles(folder):
    title = "All attractors of random Boolean networks; BoolNet has 20 s"
    header(title, "genes", "attractors", "proved all", "Ratecraft", "BoolNet", "the same states")
    for seed, genes in enumerate((15, 30, 30, 50, 100, 100)):
        network = random_truth(np.random.default_rng(seed), 2, genes, (1, 1, 2, 3)).network()
        started = time.perf_counter()
        found = attractors(network)
        took = time.perf_counter() - started
        ours = {frozenset("".join(map(str, s)) for s in one.states) for one in found.attractors}
        (path := folder / "network.bnet").write_text(bnet.write(network))
        theirs = ("no answer", "")
        if peer := boolnet(ATTRACTORS, path, 20):
            agrees = ours == {frozenset(one.split(",")) for one in peer[1:]}
            theirs = (duration(float(peer[0])), "yes" if agrees else "NO")
        row(genes, len(ours), "yes" if found.is_complete else "no", duration(took), *theirs)


def recovery(folder, noises=(0, 0.05)):
    """Each cell pools the links of enough networks for 200 genes."""
    counts = (25, 50, 100, 200, 400)
    for noise in noises:
        title = f"Precision / recall with {noise:.0%} noise, by transitions"
        header(title, "field", "genes", "steps a series", *counts)
        for order in (2, 3, 4):
            for genes, steps in ((10, 1), (200, 1), (25, 5)):
                cells = [_recovered(order, genes, count, steps, noise) for count in counts]
                row(f"GF({order})", genes, steps, *cells)


def _recovered(order, genes, count, steps, noise):
    right = found = true = 0
    for seed in range(200 // genes):
        rng = np.random.default_rng([order, genes, seed])
        truth = random_truth(rng, order, genes)
        data = transitions(truth, truth.series(rng, count // steps, steps, noise))
        links = {link[:2] for link in wirings.sparsest(Search(data)).network.links}
        real = {(one, gene) for gene, names in truth.regulators.items() for one in names}
        right, found, true = right + len(links & real), found + len(links), true + len(real)
    return (
        "exact" if right == found == true else f"{right / max(found, 1):.3f} / {right / true:.3f}"
    )


CASES = {
    "best-fit": best_fit,
    "calls": calls,
    "interpolation": interpolation,
    "attractors": cycles,
    "recovery": recovery,
}


def main(words=()):
    with tempfile.TemporaryDirectory() as folder:
        for word in words or [name for name in CASES if name != "recovery"]:
            CASES[word](Path(folder))
