"""A round of basin hopping goes on from any state that it has saved."""

import numpy as np
import pytest

from ratecraft import checkpoint as module
from ratecraft.checkpoint import Checkpoint
from ratecraft.search import BatchFunction, Search
from ratecraft_optimizers.hopping import BasinHopping


class Ripples(BatchFunction):
    """A sum of parts, so that rounds graft too."""

    def __init__(self, checkpoint):
        def value(sets):
            return [(sets**2 - 10 * np.cos(2 * np.pi * sets)).sum(axis=1)]

        super().__init__(lambda sets: checkpoint.recall(value, sets)[0], [(-5, 4)] * 3)

    def expand(self, sets, rtol=None):
        found = super().expand(sets, rtol)
        bends = abs(2 + 40 * np.pi**2 * np.cos(2 * np.pi * sets))
        return found._replace(curvature=bends[:, None] * np.eye(3))


def course(folder, stop=np.inf):
    def progress(*_):
        if search.evaluations > stop:
            raise KeyboardInterrupt

    checkpoint = Checkpoint(folder)
    search = Search(Ripples(checkpoint), seed=3, progress=progress, checkpoint=checkpoint)
    try:
        search.run(BasinHopping(rounds=3, stall=70).minimize)
    finally:
        checkpoint.close()
    ends = [(one.value, one.converged, *one.point) for one in (search.best, *search.ends)]
    history = [(step.evaluations, step.best.value) for step in search.history]
    return search.evaluations, search.resolution, ends, history


def test_a_search_that_is_stopped_again_and_again_takes_the_same_course(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_SECONDS_BETWEEN_STATES", -1)
    whole = course(None)
    for stop in np.linspace(0, whole[0], 14)[1:-1]:
        with pytest.raises(KeyboardInterrupt):
            course(tmp_path, stop)
    assert course(tmp_path) == whole
    assert sum(log.stat().st_size for log in tmp_path.glob("*.log")) < whole[0] * 16 / 2
