"""Where a run keeps what it found, as text and pictures."""

import csv
import io
import itertools
import json
import platform
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, entry_points, version
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock, Timeout
from pydantic_core import from_json, to_json

from ratecraft import registry
from ratecraft.checkpoint import npz_bytes
from ratecraft.errors import InputError
from ratecraft.files import write_atomically
from ratecraft.formats import FigureWriter
from ratecraft.loading import reading
from ratecraft.result import StepResult

FORMAT = 1
RESERVED = ("inputs", "format", "seed", "notes")
"""No step may have these names, which the folder and the summary use."""
LIBRARIES = ("numpy", "scipy", "llvmlite", "python-libsbml", "libroadrunner", "pydantic")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @classmethod
    def claim(cls, path: Path | None, name: str, resume: bool) -> Self:
        """`path`, or else `runs/NAME-N`: a new or empty folder, or the last run's to resume."""
        numbered = (Path("runs", f"{file_name(name)}-{n}") for n in itertools.count(1))
        if path is None and resume:
            earlier = Path("runs").glob(f"{file_name(name)}-*/run.json")
            pattern = re.compile(rf"{re.escape(file_name(name))}-(\d+)")
            found = [
                (int(m[1]), one) for one in earlier if (m := pattern.fullmatch(one.parent.name))
            ]
            if not found:
                raise InputError(f"there is no run to resume, such as {next(numbered)}: give -o")
            path = max(found)[1].parent
        elif path is None:
            path = next(one for one in numbered if not one.exists() and _claim(one))
        elif not (resume and (path / "run.json").is_file()) and not _claim(path):
            hint = ". To go on with its run, add --resume" * (path / "run.json").is_file()
            raise InputError(
                f"this is not an empty folder, and a run overwrites nothing{hint}", path
            )
        return cls(path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system holds the lock, so a process that is killed gives it up."""
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError("another run is using this folder", self.path) from None
        with lock:
            yield

    def read_json(self, name: str) -> dict[str, Any]:
        """Empty if the file is not written yet."""
        path = self.path / name
        try:
            content = from_json((path.exists() and path.read_bytes()) or b"{}")
        except ValueError as error:
            raise InputError(f"the file is damaged: {error}", path) from None
        if not isinstance(content, dict) or content.get("format", FORMAT) != FORMAT:
            raise InputError(f"this version of Ratecraft reads format {FORMAT} only", path)
        return content

    def write_json(self, name: str, content: Any) -> None:
        write_atomically(
            self.path / name, to_json(content, indent=2, inf_nan_mode="strings") + b"\n"
        )

    def checkpoints(self, label: str = "") -> Path:
        return self.path / ".checkpoints" / file_name(label)

    def write_step(self, label: str, result: StepResult) -> None:
        """`result.json` comes last, and marks the step as finished."""
        folder = self.path / file_name(label)
        shutil.rmtree(folder, ignore_errors=True)  # what an interrupted attempt left
        if result.arrays:
            write_atomically(folder / "arrays.npz", npz_bytes(result.arrays))
        self._write(label, result.files)
        tables = result.tables.items()
        self._write(label, {f"{name}.csv": csv_text(one.columns, one.rows) for name, one in tables})
        for writer in registry.components(FigureWriter).values():
            for name, figure in result.figures.items():
                self._write(label, writer().write(figure, name))
        write_atomically(folder / "result.json", to_json(result.model_dump()))

    def read_step(self, label: str) -> StepResult | None:
        """None unless the step finished."""
        folder = self.path / file_name(label)
        if not (content := self.read_json(f"{folder.name}/result.json")):
            return None
        if (file := folder / "arrays.npz").exists():
            try:
                with file.open("rb") as stream, np.load(stream) as arrays:
                    content["arrays"] = dict(arrays)
            except (BadZipFile, EOFError, ValueError):
                raise InputError("the file is damaged", file) from None
        with reading(folder):
            return StepResult.model_validate(content)

    def _write(self, label: str, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.path / file_name(label) / file_name(name)
            while path.exists() or path.name == "result.json":  # two names can give one file name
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
