from typing import ClassVar

from pydantic import Field

from ratecraft.search import Optimizer, Search


class CrossEntropy(Optimizer):
    """Samples around the best tenth of the last batch."""

    name: ClassVar[str] = "cross-entropy"

    batch: int = Field(default=256, ge=20)
    """Points in a round."""
    rounds: int = Field(default=40, ge=1)
    """How many batches to draw."""

    def minimize(self, search: Search) -> None:
        points = search.sample(self.batch)
        for _ in range(self.rounds):
            elite = points[search.evaluate(points).argsort()[: self.batch // 10]]
            points = search.rng.normal(elite.mean(axis=0), elite.std(axis=0), points.shape)
            points = points.clip(0, 1)
