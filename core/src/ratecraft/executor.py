"""The interface of a place where a run's simulations are done."""

from abc import abstractmethod
from contextlib import AbstractContextManager
from typing import ClassVar

from ratecraft.component import Component
from ratecraft.simulator import Simulator


class Executor(Component):
    kind: ClassVar[str] = "executor"

    @abstractmethod
    def distribute(self, simulator: Simulator) -> Simulator:
        """A simulator with the same results, which works elsewhere while this is connected."""

    @abstractmethod
    def connected(self) -> AbstractContextManager[object]:
        """Entered for the length of a run."""
