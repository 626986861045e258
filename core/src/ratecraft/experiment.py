"""What was done to a model in one run of an experiment."""

import math
from itertools import pairwise
from typing import Self

from pydantic import model_validator

from ratecraft.expression import QUANTITIES, Expr
from ratecraft.inputs import Input
from ratecraft.record import Record


class Period(Record):
    """A stretch of time that begins with some changes."""

    start: float = 0.0
    """`-inf` runs the model to its steady state, with the clock from 0, before the next period."""
    changes: dict[Expr, Expr] = {}
    """New values by `A`, `[A]` or `amount(A)`, all computed from the state before any is made.

    As in PEtab, resizing a compartment keeps what the names of its species stand for. The changes
    come before events and measurements at the same time.
    """


class Experiment(Record):
    name: str = ""
    initial: dict[Expr, Expr] = {}
    """Starts by `A`, `[A]` or `amount(A)` that replace the model's. Starts that use them follow."""
    periods: tuple[Period, ...] = (Period(),)
    inputs: tuple[Input, ...] = ()
    """These replace the model's inputs of the same names."""

    @property
    def start(self) -> float:
        """The first time at which anything can be measured."""
        return next(period.start for period in self.periods if period.start > -math.inf)

    @property
    def settings(self) -> list[tuple[Expr, Expr]]:
        """Every target and value, at the start or later."""
        groups = (self.initial, *(period.changes for period in self.periods))
        return [pair for group in groups for pair in group.items()]

    @model_validator(mode="after")
    def _check(self) -> Self:
        starts = [period.start for period in self.periods]
        if not starts or not math.isfinite(starts[-1]):
            raise ValueError(f"experiment '{self.name}' must end with a period at a finite time")
        if not all(earlier < later for earlier, later in pairwise(starts)):
            raise ValueError(f"the periods of experiment '{self.name}' are not in order")
        for target, _ in self.settings:
            if target.op not in QUANTITIES:
                raise ValueError(f"'{target}' cannot be set: expected A, [A] or amount(A)")
        return self
