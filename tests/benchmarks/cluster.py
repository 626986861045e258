"""The same fit on this machine's threads, and on as many Dask worker processes on loopback."""

import os
import tempfile
import time
from pathlib import Path

import ratecraft as rc
from dask_cluster import cluster
from measure import duration, header, row
from problems import chosen

FITS = {
    "Raimundez": {"optimizer": "pso", "max_evaluations": 40_000, "refine": False},
    "Lucarelli": {"optimizer": "multistart", "starts": 100, "max_evaluations": 32_000},
}


def timed(configuration, folder):
    started = time.perf_counter()
    summary = rc.run(configuration, folder).summary
    return time.perf_counter() - started, summary


def main(words=()):
    header(
        "A fit on a Dask cluster",
        "problem",
        "threads",
        "cluster",
        "overhead",
        "tasks",
        "same result",
    )
    for name, path in chosen(words or FITS).items():
        fit = {"problem": path, "steps": [{"fit": FITS[name]}]}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            timed(fit | {"steps": [{"fit": {"max_evaluations": 100}}]}, folder / "compiled")
            here, expected = timed(fit, folder / "local")
            with cluster(folder, len(os.sched_getaffinity(0))) as (file, client, _):
                setting = {"executor": {"dask": {"scheduler_file": file}}}
                there, found = timed(fit | setting, folder / "remote")
                tasks = sum(
                    client.run(lambda dask_worker: dask_worker.state.executed_count).values()
                )
        row(
            name,
            duration(here),
            duration(there),
            f"{there / here - 1:.0%}",
            tasks,
            found == expected,
        )
