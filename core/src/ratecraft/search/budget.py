"""The limits of a search."""

from pydantic import Field, FiniteFloat, PositiveInt

from ratecraft.record import Options


class Budget(Options):
    time_limit: float | None = Field(default=None, gt=0)
    """Seconds after which the search stops."""
    max_evaluations: PositiveInt | None = None
    """The most parameter sets to evaluate, with or without derivatives."""
    target: FiniteFloat | None = None
    """An objective that is good enough to stop at."""
