"""Ratecraft runs on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PrivateAttr

from ratecraft.component import Component, InputPath
from ratecraft.errors import InputError
from ratecraft.executor import Executor
from ratecraft.hooks import hookimpl
from ratecraft.plan import Plan
from ratecraft.simulator import Simulation, Simulator


class Dask(Executor):
    """Shares out batches of simulations among the workers of a `dask.distributed` cluster."""

    name: ClassVar[str] = "dask"

    address: str | None = None
    """The scheduler's. By default that of the current Dask client, or of a new local cluster."""
    scheduler_file: InputPath | None = None
    """In place of `address`: the file that the scheduler wrote."""
    timeout: PositiveFloat = 30
    """Seconds to wait for the scheduler, and then for its first worker."""
    least_seconds: NonNegativeFloat = 0.3
    """A batch with less work than this is done here, as is one with bulky results. 0 sends all."""

    _client: Any = PrivateAttr(None)

    def distribute(self, simulator: Simulator) -> Simulator:
        def prepare(_: Simulator, plan: Plan) -> Simulation:
            from ratecraft_dask.remote import RemoteSimulation

            return RemoteSimulation(simulator, plan, lambda: self._client, self.least_seconds)

        # A subclass keeps the simulator's name, options and whatever else it can do.
        members = {"prepare": prepare, "__module__": __name__}
        distributed: type[Simulator] = type("Distributed", (type(simulator),), members)
        return distributed.model_construct(**dict(simulator))

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            from ratecraft_dask.connection import connect
        except ModuleNotFoundError:
            raise InputError("the executor `dask` needs: pip install distributed") from None

        with connect(self.address, self.scheduler_file, self.timeout) as self._client:
            try:
                yield
            finally:
                self._client = None


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [Dask]
