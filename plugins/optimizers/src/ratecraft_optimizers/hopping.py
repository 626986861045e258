"""The default strategy: local searches from random points and from altered optima."""

from collections.abc import Iterator
from itertools import count
from typing import ClassVar

from pydantic import PositiveInt

from ratecraft.search import End, Optimizer, Search
from ratecraft_optimizers.descent import Descent
from ratecraft_optimizers.optima import ranked, same


class BasinHopping(Optimizer):
    """Local searches, until the best optimum has been found repeatedly."""

    name: ClassVar[str] = "hopping"

    repeats: PositiveInt = 5

    def minimize(self, search: Search) -> str:
        best, found = search.best, 0
        for finished, (_, end) in enumerate(Descent(search).run(self._starts(search))):
            if same(search, best, end):
                found += 1
            elif end.value < best.value:
                best, found = end, 1
            if finished > 300 and found >= self.repeats:
                return "repeated"
            if finished > 3000:
                break
        return "finished"

    def _starts(self, search: Search) -> Iterator[End]:
        for _ in count():
            points = search.sample(64)
            yield from (
                ranked(list(map(End, search.evaluate(points), points)))[:32] or [search.best]
            )
