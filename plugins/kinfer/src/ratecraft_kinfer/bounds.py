"""Search ranges for the rates that slopes determine."""

import math
from collections.abc import Sequence

import numpy as np

from ratecraft.study import Study
from ratecraft_kinfer.blocks import Block, LinearModel
from ratecraft_kinfer.rules import slopes
from ratecraft_kinfer.tracks import Tracker

_DECADES = 3  # slopes are biased, most of all by a rate that is fast beside the sampling
_LEAST_ERRORS = 3  # an estimate nearer to 0 than this many standard errors says nothing of its size


def bounds_from_slopes(study: Study, names: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Whole decades on both sides of the slopes' estimate, and of any start."""
    columns = {name: index for index, name in enumerate(study.parameter_names)}
    every = (Block(track, slopes, columns) for track in Tracker(study, partial=True).tracks())
    blocks = [block for block in every if block.is_linear]
    if not blocks:
        return {}
    model = LinearModel(blocks, np.zeros(len(columns)), np.ones(len(columns), dtype=bool))
    centre = model.solve()
    squares = sum(np.square(block.residuals(centre[None])).sum() for block in blocks)
    freedom = max(sum(len(block.track.rows) for block in blocks) - len(columns), 1)
    errors = model.spreads() * (math.sqrt(squares / freedom) or np.finfo(float).tiny)
    bounds = {}
    for one, estimate, error in zip(study.parameters, centre, errors, strict=True):
        sizes = [estimate, one.start or estimate]
        if (
            one.name in names
            and not one.prior
            and min(sizes) > 0
            and estimate > _LEAST_ERRORS * error
        ):
            low, high = math.floor(math.log10(min(sizes))), math.ceil(math.log10(max(sizes)))
            bounds[one.name] = float(f"1e{low - _DECADES}"), float(f"1e{high + _DECADES}")
    return bounds
