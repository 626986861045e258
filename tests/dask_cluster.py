"""A real Dask scheduler and worker processes on loopback."""

import contextlib
import subprocess
import sys

from distributed import Client


@contextlib.contextmanager
def cluster(folder, workers=2):
    """The scheduler's file, a client, and the workers' processes."""
    file = folder / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    with contextlib.ExitStack() as running:
        processes = []
        for role in [["scheduler", "--port", "0"], *[worker] * workers]:
            command = [sys.executable, "-m", "dask", *role, *shared, "--scheduler-file", file]
            processes.append(
                running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            )
            running.callback(processes[-1].kill)
        client = running.enter_context(Client(scheduler_file=file, set_as_default=False))
        client.wait_for_workers(workers, 120)
        yield file, client, processes[1:]
