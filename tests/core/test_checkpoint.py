from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecraft import checkpoint as module
from ratecraft.checkpoint import Checkpoint

SETS = np.random.default_rng(0).normal(size=(40, 3))


class Counted:
    rows = 0

    def __call__(self, sets):
        self.rows += len(sets)
        return [sets.sum(axis=1), sets[:, None] * sets[:, :, None], sets[:, 0] > 0]


def recall(folder, cuts, sets=SETS):
    """The results when the sets come in batches that end at `cuts`, and how many were computed."""
    checkpoint, compute = Checkpoint(folder), Counted()
    parts = [checkpoint.recall(compute, batch) for batch in np.split(sets, sorted(cuts))]
    checkpoint.close()
    for pieces, expected in zip(zip(*parts, strict=True), Counted()(sets), strict=True):
        np.testing.assert_array_equal(np.concatenate(pieces), expected, strict=True)
    assert checkpoint.reused == len(sets) - compute.rows
    return compute.rows


CUTS = st.lists(st.integers(0, 40), max_size=6)


@given(first=CUTS, second=CUTS, done=st.integers(0, 40))
def test_the_log_is_replayed_however_batches_are_cut(tmp_path_factory, first, second, done):
    folder = tmp_path_factory.mktemp("log")
    assert recall(folder, first, SETS[:done]) == done
    assert recall(folder, second) == 40 - done
    assert recall(folder, first) == 0


@given(kept=st.floats(0, 0.999), damage=st.binary(max_size=40))
def test_a_torn_or_damaged_log_costs_only_what_follows(tmp_path_factory, kept, damage):
    folder = tmp_path_factory.mktemp("log")
    recall(folder, [10, 20, 30])
    [log] = folder.iterdir()
    content = log.read_bytes()
    log.write_bytes(content[: int(kept * len(content))] + damage)
    assert recall(folder, []) <= 40 - 10 * int(4 * kept)
    assert recall(folder, [7]) == 0


def test_other_sets_are_computed_and_what_came_before_them_is_kept(tmp_path):
    recall(tmp_path, [])
    changed = np.vstack([SETS[:15], SETS[15:, ::-1]])
    assert recall(tmp_path, [15], changed) == 25
    assert recall(tmp_path, [], changed) == 0


def test_the_same_sets_for_another_purpose_are_not_confused(tmp_path):
    Checkpoint(tmp_path).recall(lambda sets: [sets], SETS, "rough")
    np.testing.assert_array_equal(
        Checkpoint(tmp_path).recall(lambda x: [-x], SETS, "tight"), [-SETS]
    )


def walk(folder, compute, stop=None):
    """Two random walks, each of which offers its state."""
    rng = np.random.default_rng(1)
    checkpoint, ends = Checkpoint(folder, rng), []
    for which in range(2):
        start = checkpoint.recall(compute, rng.normal(size=(2, 3)))[0]
        state = dict(checkpoint.restore() or {"turn": np.array(0), "point": start})
        while state["turn"] < 10:
            if state["turn"] % 4 == 0:
                checkpoint.offer(state.copy)
            if (which, state["turn"]) == stop:
                raise KeyboardInterrupt
            state["point"] = state["point"] + checkpoint.recall(compute, rng.normal(size=(2, 3)))[0]
            state["turn"] = state["turn"] + 1
        ends += state["point"].tolist()
    return ends, checkpoint.reused


@pytest.mark.parametrize("stop", [(0, 0), (0, 6), (1, 0), (1, 9)])
def test_a_loop_goes_on_from_its_state(tmp_path, monkeypatch, stop):
    monkeypatch.setattr(module, "_SECONDS_BETWEEN_STATES", -1)
    compute = Counted()
    with pytest.raises(KeyboardInterrupt):
        walk(tmp_path, compute, stop)
    before = compute.rows
    assert walk(tmp_path, compute) == (walk(None, Counted())[0], before)
    assert compute.rows == 44


def test_a_long_log_gives_way_to_a_state_which_no_other_loop_gets(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_BYTES_BETWEEN_STATES", 10_000)
    checkpoint = Checkpoint(tmp_path)
    checkpoint.restore(np.random.default_rng(1))
    for _ in range(100):
        checkpoint.offer(lambda: {"mine": np.array(1)})
        checkpoint.recall(Counted(), SETS)
    checkpoint.close()
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 20_000
    for seed, earlier, is_same in [(2, 0, False), (1, 3, False), (1, 0, True)]:
        with closing(Checkpoint(tmp_path)) as later:
            later.recall(Counted(), SETS[:earlier])
            assert bool(later.restore(np.random.default_rng(seed))) == is_same
