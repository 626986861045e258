"""Antimony to SBML and back, by libAntimony."""

import os
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import antimony

from ratecraft.errors import InputError, UnsupportedError
from ratecraft.files import read_bytes
from ratecraft.formats import MAX_MODEL_BYTES
from ratecraft.loading import reading
from ratecraft_tellurium.screening import screen

_lock = threading.Lock()


@contextmanager
def _library() -> Iterator[None]:
    """libAntimony keeps what it loads in global variables."""
    with _lock:
        try:
            yield
        finally:
            antimony.clearPreviousLoads()
            antimony.clearDirectories()


def _last_error() -> str:
    try:
        message = antimony.getLastError()
    except UnicodeDecodeError as error:  # it quotes only the first byte of a letter such as α
        message = error.object.decode(errors="replace")
    return " ".join(message.split())


def _imports(text: str, folders: set[Path], seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """Each file after those that it imports.

    libAntimony opens them by itself, unseen by a run's copying and by a limit to one folder.
    """
    if not re.search(r"\bimport\b|externalModelDefinition", text):
        return
    for name in re.findall(r"""(?=["'](?:file:)?([^"'\n]+)["'])""", text):
        for file in {folder / name for folder in folders}:
            # `Path.is_file` raises for a quoted text that is too long to be a name.
            if os.path.isfile(file) and file.resolve() not in seen:  # noqa: PTH113
                seen.add(file.resolve())
                imported = read_bytes(file, MAX_MODEL_BYTES).decode(errors="replace")
                yield from _imports(imported, folders | {file.parent}, seen)
                yield file, imported


def screen_with_imports(text: str, path: Path | None) -> None:
    calls = Counter[str]()
    for file, imported in _imports(text, {Path(), path.parent if path else Path()}, set()):
        if not re.match(r"\W*<", imported):  # SBML
            with reading(file):
                screen(imported, calls)
    screen(text, calls)


def antimony_to_sbml(text: str, path: Path | None) -> str:
    with _library():
        if path:
            antimony.addDirectory(str(path.resolve().parent))
        is_loaded = antimony.loadAntimonyString(text + "\n") >= 0
        if is_loaded and (sbml := antimony.getSBMLString(antimony.getMainModuleName())):
            return str(sbml)
        cause = _last_error()
    located = re.match(r"Error in model string, line (\d+): (.*)", cause)
    if "from libSBML: " in cause:  # a fault of the whole model, whatever line is given
        raise InputError(cause.partition("from libSBML: ")[2])
    raise InputError(located[2], line=int(located[1])) if located else InputError(cause)


def sbml_to_antimony(sbml: str) -> str:
    with _library():
        if antimony.loadSBMLString(sbml) < 0:
            raise UnsupportedError(f"Antimony cannot hold this model: {_last_error()}")
        text = str(antimony.getAntimonyString())
    try:  # libAntimony leaves some of its keywords standing as names
        antimony_to_sbml(text, None)
    except InputError as error:
        line = f" in '{text.splitlines()[error.line - 1].strip()[:60]}'" if error.line else ""
        raise UnsupportedError(f"Antimony cannot hold this model{line}: {error.cause}") from None
    return text
