"""Follows a fit's best point past the bounds that Ratecraft chose."""

import math
from collections.abc import Callable

from ratecraft.problem import Problem
from ratecraft.step import Context
from ratecraft_optimizers.edges import wider_bounds
from ratecraft_optimizers.optima import refine
from ratecraft_optimizers.outcome import Outcome

MOST_WIDENINGS = 6


def widen(
    context: Context, outcome: Outcome, searched: Callable[[Problem], Problem], may_descend: bool
) -> bool:
    """Tells whether to search again. `searched` gives the part of a problem that is searched."""
    search, gain = outcome.search, 0.0
    for _ in range(MOST_WIDENINGS if math.isfinite(search.best.value) else 0):
        wider = wider_bounds(outcome.problem, outcome.estimates())
        if not wider or outcome.stopped == "target":
            break
        context.revise(wider)
        outcome.widen(wider, context.problem, searched(context.problem))
        before, counted = search.best.value, search.evaluations
        if not search.size:
            search.evaluate(search.sample(1))
        elif not may_descend:
            return True
        elif (last := search.run(refine)) != "finished":
            outcome.stopped = last
        if search.evaluations > counted:
            search.conclude()
        gain += before - search.best.value
        if before - search.best.value <= search.resolution / 100:
            break
    return gain > 10 * search.resolution and search.size > 0
