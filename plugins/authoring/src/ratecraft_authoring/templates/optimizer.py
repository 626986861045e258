"""A search method. Scaling, bounds, limits, seeding and checkpoints are done for it."""

from typing import ClassVar

from pydantic import PositiveInt

from ratecraft.search import Optimizer, Search


class Example(Optimizer):
    """Random points in a shrinking cloud around the best so far."""

    name: ClassVar[str] = "example"

    rounds: PositiveInt = 60
    """How many clouds to try."""
    points: PositiveInt = 64
    """The size of each cloud."""

    def minimize(self, search: Search) -> None:
        search.evaluate(search.sample(self.points))  # points lie in the unit box
        for turn in range(self.rounds):
            spread = 0.3 * 0.001 ** (turn / self.rounds)
            search.evaluate(
                search.rng.normal(search.best.point, spread, (self.points, search.size))
            )
