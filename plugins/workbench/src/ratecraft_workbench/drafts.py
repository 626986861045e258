"""A study as the page holds it, to and from files. Paths are relative to the working folder."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pydantic import BaseModel
from ruamel.yaml import YAML

from ratecraft import registry
from ratecraft.assembly import Assembly
from ratecraft.configuration import load_configuration
from ratecraft.errors import InputError
from ratecraft.files import permitted, read_text, require_readable
from ratecraft.formats import ModelSource, ProblemSource
from ratecraft.loading import is_model_text, reading, source_for
from ratecraft.record import Document
from ratecraft.settings import File
from ratecraft.yaml_text import parse_yaml, read_yaml

EDITABLE_BYTES = 2_000_000
ROLES = ("model", "data", "problem")


class Part(BaseModel):
    """A file that a configuration names."""

    path: str
    options: dict[str, Any] = {}
    """Those of its source, with `format`."""
    text: str | None = None
    """None if it is too large to edit, or is no text."""
    is_edited: bool = False

    @classmethod
    def opened(cls, path: Path, **options: Any) -> Self:
        require_readable(path)
        part = cls(path=Path(os.path.relpath(path)).as_posix(), options=options)
        with suppress(InputError):
            part.text = read_text(path, EDITABLE_BYTES)
        return part

    def entry(self, folder: Path) -> str | dict[str, Any]:
        """What a configuration in this folder says of it."""
        path = Path(os.path.relpath(permitted(Path(self.path)), folder)).as_posix()
        return {"path": path, **self.options} if self.options or is_model_text(path) else path

    def as_model(self) -> Document:
        """Of the text as it stands. A file that is not saved yet is known by its suffix."""
        path, options = permitted(Path(self.path)), dict(self.options)
        format = options.pop("format", None)
        with reading(path):
            if path.is_file():
                source = source_for(ModelSource, path, format, **options)
            else:
                sources = registry.components(ModelSource).items()
                fitting = (name for name, one in sources if path.suffix.lower() in one.suffixes)
                if not (format := format or next(fitting, None)):
                    raise InputError("end the name with the suffix of a model, such as .kin")
                source = registry.create(ModelSource, format, options)
            return source.parse(self.text or "", path) if self.is_edited else source.read(path)

    @contextmanager
    def on_disk(self, folder: Path) -> Iterator[dict[str, Any]]:
        """Its entry in this folder's configuration. An edited text is read from a passing copy."""
        if not self.is_edited:
            yield {"path": os.path.relpath(permitted(Path(self.path)), folder), **self.options}
            return
        with TemporaryDirectory(prefix=".ratecraft-", dir=Path.cwd()) as passing:
            copy = Path(passing, Path(self.path).name or "data")
            copy.write_text(self.text or "", "utf-8")
            try:
                yield {"path": copy, **self.options}
            except InputError as error:
                error.file = self.path if error.file and Path(error.file) == copy else error.file
                raise


class Draft(BaseModel):
    name: str = "run.yaml"
    model: Part | None = None
    data: Part | None = None
    problem: Part | None = None
    settings: dict[str, Any] = {}
    """The keys of the configuration that the page has forms for."""
    more: str = ""
    """Its other keys, as YAML."""

    @classmethod
    def opened(cls, path: Path) -> Self:
        """From a configuration or a problem."""
        require_readable(path)
        if any(one.recognises(path) for one in registry.components(ProblemSource).values()):
            return cls(problem=Part.opened(path))
        configuration, given = load_configuration(path), read_yaml(path).data
        parts = {}
        for role in ROLES:
            if isinstance(file := getattr(configuration, role), File):
                parts[role] = Part.opened(
                    file.path, **file.model_dump(exclude={"path"}, exclude_none=True)
                )
                del given[role]
        full = configuration.model_dump(mode="json", exclude_unset=True)
        settings = {key: one for key, one in full.items() if key in ("objective", "seed", "steps")}
        settings["parameters"] = {
            name: one.model_dump(mode="json", exclude_none=True)
            for name, one in configuration.parameters.items()
        }
        more = {key: value for key, value in given.items() if key not in settings}
        return cls(
            name=path.as_posix(), settings=for_the_page(settings), more=_yaml_text(more), **parts
        )

    @property
    def parts(self) -> dict[str, Part]:
        """Those that it has, by role."""
        return {role: part for role in ROLES if (part := getattr(self, role))}

    def keys(self) -> dict[str, Any]:
        """All of the configuration but its files."""
        place = "Further settings"
        more = parse_yaml(self.more, place).data or {}
        if not isinstance(more, dict):
            raise InputError("expected keys with values, such as `initial: {A: 10}`", place)
        settings = {key: one for key, one in self.settings.items() if one not in (None, {})}
        for key in more.keys() & {*settings, *self.parts}:
            raise InputError(f"`{key}` is already set in its own form", place)
        return more | settings

    @contextmanager
    def assembled(self) -> Iterator[Assembly]:
        """With the edits that are not saved."""
        given = self.keys() | {"executor": None}  # a preview needs no cluster
        given |= {"model": self.model.as_model()} if self.model else {}
        role, folder = "problem" if self.problem else "data", Path(self.name).parent
        if part := getattr(self, role):
            with part.on_disk(folder) as entry:
                yield Assembly(load_configuration(given | {role: entry}, folder=folder))
        else:
            yield Assembly(load_configuration(given, folder=folder))

    def files(self) -> dict[Path, str]:
        """What saving it has to write, the configuration last."""
        self._check_names()
        path, configuration = Path(self.name), self._configuration()
        edited = {Path(one.path): one.text or "" for one in self.parts.values() if one.is_edited}
        files = {file: text for file, text in edited.items() if not _holds(file, text)}
        with suppress(InputError):  # an unchanged configuration keeps its comments
            if Draft.opened(path)._configuration() == configuration:
                return files
        return files | {path: _yaml_text(configuration)}

    def _check_names(self) -> None:
        names = {"configuration": self.name} | {role: one.path for role, one in self.parts.items()}
        for role, name in names.items():
            if permitted(Path(name)).is_dir():
                raise InputError(f"the {role} needs the name of a file, which '{name}' is not")
        if len({Path(name).resolve() for name in names.values()}) < len(names):
            raise InputError("the model, the data and the configuration each need their own name")

    def _configuration(self) -> dict[str, Any]:
        folder = Path(self.name).parent
        return {role: part.entry(folder) for role, part in self.parts.items()} | self.keys()


def for_the_page(content: object) -> Any:
    """Numbers that JavaScript would lose, infinite or long ones, as text that options accept."""
    return json.loads(
        json.dumps(content, default=str),
        parse_constant=str,
        parse_int=lambda digits: int(digits) if len(digits) < 16 else digits,
    )


def _holds(path: Path, text: str) -> bool:
    with suppress(InputError):
        return read_text(path) == text
    return False


def _yaml_text(content: dict[str, Any]) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 100
    if content:
        yaml.default_flow_style = (
            None if any(isinstance(v, dict | list) for v in content.values()) else False
        )
        yaml.dump(content, text)
    return text.getvalue()
