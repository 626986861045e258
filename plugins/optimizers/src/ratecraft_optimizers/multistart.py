"""Local searches from random starts."""

import math
from typing import ClassVar

from pydantic import PositiveInt

from ratecraft.search import End, Optimizer, Search
from ratecraft_optimizers.descent import Descent


class Multistart(Optimizer):
    """The trust-region method from a Latin hypercube of starts."""

    name: ClassVar[str] = "multistart"

    starts: PositiveInt = 200
    """How many local searches to make."""

    def minimize(self, search: Search) -> None:
        starts = (End(math.inf, point) for point in search.sample(self.starts))
        for finished, _ in enumerate(Descent(search).run(starts), start=1):
            search.done = finished / self.starts
