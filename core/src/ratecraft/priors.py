"""Prior distributions of parameters."""

from ratecraft.record import Record


class Prior(Record):
    distribution: str
    parameters: tuple[float, ...]
