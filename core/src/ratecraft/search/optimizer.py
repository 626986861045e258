"""The interface of a search method."""

from abc import abstractmethod
from typing import ClassVar

from ratecraft.component import Component
from ratecraft.search.controller import Search


class Optimizer(Component):
    """A method of minimising over the unit box. The `Search` does everything else.

    class RandomSearch(Optimizer):
        name = "random"
        batches: int = 100

        def minimize(self, search):
            for _ in range(self.batches):
                search.evaluate(search.sample(256))
    """

    kind: ClassVar[str] = "optimizer"

    @abstractmethod
    def minimize(self, search: Search) -> str | None:
        """Evaluates points until it is satisfied, and may return why it is.

        The search keeps the best point, and ends this call when the budget is spent.
        """
