"""What commands say and write beside their results."""

import sys
from collections.abc import Iterable
from pathlib import Path

from ratecraft.errors import InputError
from ratecraft.files import write_atomically


def say(message: str) -> None:
    print(message, file=sys.stderr)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def refuse_overwriting(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError("this file exists: choose another name, or add --force", path)


def write_files(files: dict[Path, str], force: bool) -> None:
    for path in files:
        refuse_overwriting(path, force)
    for path, text in files.items():
        write_atomically(path, text)
        say(f"Wrote {path}")
