"""The files and settings that a run came from, so that it can be repeated and resumed."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from ratecraft.errors import InputError
from ratecraft.files import write_atomically

_ADVICE = "so this run cannot be resumed. Start a new one"


class Inputs:
    """Copies each file that a run reads into its folder, and refuses one that has changed."""

    def __init__(self) -> None:
        self.entries: dict[str, dict[str, str]] = {}
        """By the original's path: the `copy` within the run folder, and its `sha256`."""
        self._waiting: dict[Path, bytes] = {}
        self._folder: Path | None = None
        self._root = Path()
        self._unclaimed: dict[str, dict[str, str]] = {}
        """An earlier run's entries whose files are not read where they were."""

    def note(self, path: Path, content: bytes) -> None:
        path = Path(os.path.normpath(path.absolute()))
        if self._folder is None:
            self._waiting[path] = content
            return
        digest = hashlib.sha256(content).hexdigest()
        if self._is_kept(path, digest):
            return
        # Files that refer to each other keep their places.
        place = path.relative_to(self._root) if path.is_relative_to(self._root) else None
        copy = Path("inputs", place or Path(digest[:12], path.name))
        write_atomically(self._folder / copy, content)
        self.entries[str(path)] = {"copy": copy.as_posix(), "sha256": digest}

    def store(self, folder: Path, earlier: Mapping[str, dict[str, str]]) -> None:
        waiting, self._waiting = self._waiting, {}
        self._folder, self.entries = folder, dict(earlier)
        claimed = [earlier.get(str(path)) for path in waiting]
        self._unclaimed = {at: one for at, one in earlier.items() if one not in claimed}
        if len({path.anchor for path in waiting}) == 1 and not earlier:
            self._root = Path(os.path.commonpath([path.parent for path in waiting]))
        for path, content in waiting.items():
            self.note(path, content)

    def _is_kept(self, path: Path, digest: str) -> bool:
        """An earlier run's files are known by name, since a study may have been moved."""
        own = self.entries.get(str(path))
        namesakes = (one for at, one in self._unclaimed.items() if Path(at).name == path.name)
        known = {one["sha256"]: one for one in ([own] if own else namesakes)}
        if known and digest not in known:
            raise InputError(f"the file has changed since the run began, {_ADVICE}", path)
        if known:
            self.entries[str(path)] = known[digest]
        return bool(known)


def with_paths(content: Any, change: Callable[[str], str]) -> Any:
    """A resolved configuration, or a part of one, with each of its paths changed."""
    if isinstance(content, dict):
        return {key: with_paths(value, change) for key, value in content.items()}
    if isinstance(content, list):
        return [with_paths(value, change) for value in content]
    is_path = isinstance(content, str) and Path(content).is_absolute()
    return change(os.path.normpath(content)) if is_path else content


def require_same(earlier: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    """Of the keys that both have, as they are stored: there NaN equals itself."""
    before, after = (
        with_paths(from_json(to_json(one, inf_nan_mode="strings")), lambda path: Path(path).name)
        for one in (earlier, now)
    )
    for key in before:
        if before[key] != after.get(key, before[key]):
            raise InputError(f"`{key}` has changed since the run began, {_ADVICE}", folder)
