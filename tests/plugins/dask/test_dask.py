import socket

import numpy as np
import pytest

import ratecraft as rc
from dask_cluster import cluster
from ratecraft.runner import Run
from studies import EXAMPLES

STUDY = EXAMPLES / "pinene/run.yaml"
STEPS = {"steps": [{"fit": {"optimizer": "pso", "max_evaluations": 6000}}]}


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_results_equal_the_local_ones_although_workers_are_killed(tmp_path):
    local = rc.run(STUDY, tmp_path / "local", overrides=STEPS)
    with cluster(tmp_path) as (file, client, workers):
        setting = {"executor": {"dask": {"scheduler_file": file, "least_seconds": 0}}}

        prepared = Run(STUDY, setting)
        sets = np.vstack([local.problem.nominal * np.linspace(0.5, 2, 7)[:, None], [np.nan] * 5])
        with prepared.assembly.executor.connected():
            for method in ("objective", "gradient", "predict"):
                here, there = (
                    getattr(one.problem, method)(sets) for one in (local, prepared.assembly)
                )
                np.testing.assert_array_equal(there, here)
        assert sum(executed(client).values()) >= 6  # which worker takes a share depends on the load

        calls, seen = [], []

        def kill_one_and_then_the_other(*report):
            calls.append(report)
            if len(calls) in (10, 30):
                seen.append(executed(client))
                workers.pop().kill()

        remote = rc.run(
            STUDY,
            tmp_path / "remote",
            overrides=STEPS | setting,
            progress=kill_one_and_then_the_other,
        )
    assert not workers
    [(survivor, count)] = seen[1].items()
    assert count > seen[0][survivor] + 10
    assert remote.summary == local.summary
    assert remote.problem.objective(sets[0]) == local.problem.objective(sets[0])


def test_a_cluster_that_is_not_there_is_named_before_anything_is_written(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        for options, error, message in [
            ({"address": address, "timeout": 0.3}, rc.RunError, "not ready"),
            ({"address": "nonsense://127.0.0.1"}, rc.InputError, "no address"),
            ({"scheduler_file": "none.json"}, rc.InputError, "start the Dask scheduler"),
        ]:
            with pytest.raises(error, match=message):
                rc.run(STUDY, tmp_path / "out", overrides={"executor": {"dask": options}})
    assert not (tmp_path / "out").exists()
