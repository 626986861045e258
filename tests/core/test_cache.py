"""The cache on disk never changes a result."""

import pytest

from ratecraft import cache
from ratecraft.cache import cached


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RATECRAFT_CACHE", str(tmp_path))
    return tmp_path / "topic"


def test_work_is_done_once_for_each_topic_and_key():
    assert cached("topic", b"key", lambda: b"first") == b"first"
    assert cached("topic", b"key", lambda: b"second") == b"first"
    assert cached("topic", b"other", lambda: b"third") == b"third"
    assert cached("other", b"key", lambda: b"fourth") == b"fourth"


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-1], lambda old: old.upper()])
def test_a_damaged_entry_is_replaced(folder, damage):
    cached("topic", b"key", lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached("topic", b"key", lambda: b"second") == b"second"
    assert cached("topic", b"key", lambda: b"third") == b"second"


def test_a_cache_that_cannot_be_written_only_costs_time(folder):
    folder.write_text("a file is in the way")
    assert cached("topic", b"key", lambda: b"result") == b"result"


def test_an_error_of_the_work_is_not_swallowed():
    def fail():
        raise OSError("of the work")

    with pytest.raises(OSError, match="of the work"):
        cached("topic", b"key", fail)


def test_the_cache_is_bounded(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 6)
    for key in range(30):
        cached("topic", bytes([key]), lambda: b"result")
    assert 0 < len(list(folder.iterdir())) <= 6
