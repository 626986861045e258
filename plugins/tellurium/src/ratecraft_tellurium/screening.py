"""Refuses Antimony text on which libAntimony would run for hours, or end the process."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ratecraft.errors import InputError
from ratecraft.expression.parser import MAX_NESTING
from ratecraft.files import read_bytes
from ratecraft.formats import MAX_MODEL_BYTES
from ratecraft.loading import reading

MAX_OPERATORS = 2_000
MAX_CALLS = 5_000

_TOKEN = re.compile(
    r'(?s:/\*.*?(?:\*/|\Z)|```.*?(?:```|\Z))|(?:#|//).*|"[^"\n]*"|\\\n'
    r"|\b(?:function|model|module)\s+\*?\s*(?P<defined>\w+)|(?P<used>\w+)(?= *\()|\w+|[-+*/^();\n]"
)


def screen(text: str, path: Path | None) -> None:
    """Checks the text, and the files that it imports."""
    calls = Counter[str]()
    for file, imported in _imports(text, {Path(), path.parent if path else Path()}, set()):
        if not re.match(r"\W*<", imported):  # SBML
            with reading(file):
                _screen_text(imported, calls)
    _screen_text(text, calls)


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


def _screen_text(text: str, calls: Counter[str]) -> None:
    """`calls` has, and gains, the written-out calls and submodels of each function and model."""
    depth, operators, current = 0, 0, ""
    for token in _TOKEN.finditer(text):
        word = token[0]
        depth += (word == "(") - (word == ")")
        operators = 0 if word in (";", "\n") else operators + (word in ("-", "+", "*", "/", "^"))
        if token["defined"] or word == "end":
            calls.setdefault(current := token["defined"] or "", 0)
        elif token["used"] in calls:
            calls[current] += 1 + calls[token["used"]]
        if depth > MAX_NESTING:
            cause = f"the formula is nested more than {MAX_NESTING} deep"
        elif operators > MAX_OPERATORS:
            cause = f"the formula has more than {MAX_OPERATORS:,} operators"
        elif calls[current] > MAX_CALLS:
            cause = f"written out, this has more than {MAX_CALLS:,} calls and submodels"
        else:
            continue
        raise InputError(cause, line=text.count("\n", 0, token.start()) + 1)
