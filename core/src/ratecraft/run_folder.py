"""Where a run keeps what it found, as text and pictures."""

import csv
import io
import itertools
import json
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, entry_points, version
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from ratecraft import registry
from ratecraft.errors import InputError
from ratecraft.files import write_atomically
from ratecraft.formats import FigureWriter
from ratecraft.result import StepResult

FORMAT = 1
LIBRARIES = ("numpy", "scipy", "llvmlite", "python-libsbml", "libroadrunner", "pydantic")


class RunFolder:
    def __init__(self, path: Path | None, name: str) -> None:
        """Claims `path`, which must be new or empty, or else the first free `runs/NAME-N`."""
        if path is None:
            numbered = (Path("runs", f"{file_name(name)}-{n}") for n in itertools.count(1))
            path = next(one for one in numbered if not one.exists() and _claim(one))
        elif not _claim(path):
            raise InputError("this is not an empty folder, and a run overwrites nothing", path)
        self.path = path.absolute()

    def write_json(self, name: str, content: Any) -> None:
        write_atomically(
            self.path / name, to_json(content, indent=2, inf_nan_mode="strings") + b"\n"
        )

    def write_step(self, label: str, result: StepResult) -> None:
        self._write(label, result.files)
        tables = result.tables.items()
        self._write(label, {f"{name}.csv": csv_text(one.columns, one.rows) for name, one in tables})
        for writer in registry.components(FigureWriter).values():
            for name, figure in result.figures.items():
                self._write(label, writer().write(figure, name))

    def _write(self, label: str, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.path / file_name(label) / file_name(name)
            while path.exists():  # two names can give one file name
                path = path.with_stem(f"{path.stem}_")
            write_atomically(path, content)


def _claim(path: Path) -> bool:
    """Whether the folder is now this run's. Of runs that begin together, only one gets it."""
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            return False
        path.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (path / "run.json").touch(exist_ok=False)
            return True
    except OSError as error:
        raise InputError(f"cannot make the run folder: {error.strerror}", path) from None
    return False


def file_name(text: str) -> str:
    return re.sub(r"^\.|[^\w.-]", "_", text)


def strict(content: Any) -> Any:
    """As JSON allows it: a number that is not finite becomes None."""
    return json.loads(json.dumps(content), parse_constant=lambda _: None)


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell
            for cell in row
        ]
        for row in itertools.chain([columns], rows)
    )
    return text.getvalue()


def versions() -> dict[str, str]:
    """Of Python, Ratecraft, its plugins and the libraries that its numbers depend on."""
    found = {"python": platform.python_version()}
    found |= {
        one.dist.name: one.dist.version for one in entry_points(group="ratecraft") if one.dist
    }
    for name in ("ratecraft-core", *LIBRARIES):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
