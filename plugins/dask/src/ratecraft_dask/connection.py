"""Finds or starts the cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster, default_client

from ratecraft.errors import InputError, RunError


@contextmanager
def connect(address: str | None, scheduler_file: Path | None, timeout: float) -> Iterator[Any]:
    """A client whose cluster has a worker. Only what is opened here is closed again."""
    if scheduler_file and not scheduler_file.is_file():
        raise InputError("there is no such file: start the Dask scheduler first", scheduler_file)
    with ExitStack() as opened:
        client = None
        if not (address or scheduler_file):
            with suppress(ValueError):
                client = default_client()
            if client is None:
                try:
                    local = LocalCluster(host="127.0.0.1", dashboard_address=None)
                except RuntimeError as error:
                    advice = 'In a script, run it under `if __name__ == "__main__":`'
                    raise RunError(f"the local Dask cluster did not start. {advice}") from error
                address = opened.enter_context(local).scheduler_address
        try:
            client = client or opened.enter_context(
                Client(
                    address, scheduler_file=scheduler_file, timeout=timeout, set_as_default=False
                )
            )
            client.wait_for_workers(1, timeout)
        except ValueError as error:
            raise InputError(f"'{address}' is no address of a Dask scheduler: {error}") from None
        except OSError as error:
            raise RunError(f"the Dask cluster is not ready: {error}") from None
        yield client
