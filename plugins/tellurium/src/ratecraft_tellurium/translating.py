"""Antimony to SBML and back, by libAntimony."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import antimony

from ratecraft.errors import InputError, UnsupportedError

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


def antimony_to_sbml(text: str, path: Path | None) -> str:
    with _library():
        if path:
            antimony.addDirectory(str(path.resolve().parent))
        is_loaded = antimony.loadAntimonyString(text + "\n") >= 0
        if is_loaded and (sbml := antimony.getSBMLString(antimony.getMainModuleName())):
            return str(sbml)
        cause = " ".join(antimony.getLastError().split())
    if located := re.match(r"Error in model string, line (\d+): (.*)", cause):
        raise InputError(located[2], line=int(located[1]))
    raise InputError(cause)


def sbml_to_antimony(sbml: str) -> str:
    with _library():
        if antimony.loadSBMLString(sbml) < 0:
            raise UnsupportedError(f"Antimony cannot hold this model: {antimony.getLastError()}")
        return str(antimony.getAntimonyString())
