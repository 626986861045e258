"""The YAML file that names a problem's model and tables."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ratecraft.errors import InputError, UnsupportedError, suggest
from ratecraft.files import read_text
from ratecraft.yaml_text import read_yaml
from ratecraft_petab.standard import TABLES

_LISTS = {version: [f"{kind}_files" for kind in tables] for version, tables in TABLES.items()}
_REQUIRED = ("parameter", "observable", "measurement")


@dataclass(frozen=True)
class Manifest:
    version: int
    name: str
    model: Path
    model_id: str
    texts: dict[str, dict[Path, str]]
    """For each kind of table, the text of its files."""


def read_manifest(path: Path) -> Manifest:
    top = _mapping(read_yaml(path).data, "the file")
    major = str(top.get("format_version")).split(".")[0]
    if major not in ("1", "2"):
        raise UnsupportedError(f"PEtab format_version {major} is not supported: 1 and 2 are")
    for name, extension in _mapping(top.get("extensions") or {}, "'extensions'").items():
        if _mapping(extension, f"extension '{name}'").get("required") is not False:
            raise UnsupportedError(f"the required PEtab extension '{name}' is not supported")
    model, lists = _v1_files(top) if major == "1" else _v2_files(top)

    texts = {}
    for kind in TABLES[int(major)]:
        files = [_local(name, path) for name in _names(lists.get(f"{kind}_files"), kind)]
        if not files and kind in _REQUIRED:
            raise InputError(f"no {kind} file is named")
        if len(set(files)) < len(files):
            raise InputError(f"a {kind} file is named twice")
        texts[kind] = {file: read_text(file) for file in files}
    model_id = next(iter(top["model_files"])) if major == "2" else ""
    return Manifest(int(major), str(top.get("id", path.stem)), _local(model, path), model_id, texts)


def manifest_text(
    version: int, model: str, tables: Mapping[str, str], model_id: str = "model"
) -> str:
    """The YAML for a model's file and one file for each kind of table."""
    quoted = {kind: json.dumps(file, ensure_ascii=False) for kind, file in tables.items()}
    location = json.dumps(model, ensure_ascii=False)
    if version == 1:
        head = ["format_version: 1", f"parameter_file: {quoted.pop('parameter')}", "problems:"]
        head.append(f"- sbml_files: [{location}]")
    else:
        head = ["format_version: 2.0.0", "model_files:"]
        head.append(f"  {json.dumps(model_id)}: {{location: {location}, language: sbml}}")
    indent = "  " if version == 1 else ""
    return "\n".join([*head, *(f"{indent}{k}_files: [{file}]" for k, file in quoted.items()), ""])


def _v1_files(top: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    problems = top.get("problems")
    if not isinstance(problems, list) or not problems:
        raise InputError("'problems' must list the model's file and the tables")
    problem = _mapping(problems[0], "an entry of 'problems'")
    known = [*_LISTS[1][1:], "sbml_files", "visualization_files"]
    for key in problem:
        if key.endswith(("_file", "_files")):
            _require_known(key, known)
    models = _names(problem.get("sbml_files"), "SBML")
    _require_one_model(len(models) * len(problems))
    return models[0], problem | {"parameter_files": top.get("parameter_file")}


def _v2_files(top: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    for key in top:
        _require_known(key, [*_LISTS[2], "format_version", "id", "model_files", "extensions"])
    models = _mapping(top.get("model_files") or {}, "'model_files'")
    _require_one_model(len(models))
    ((name, entry),) = models.items()
    language, location = map(_mapping(entry, f"model '{name}'").get, ("language", "location"))
    if not isinstance(language, str) or not isinstance(location, str):
        raise InputError(f"model '{name}' needs a 'location' and a 'language'")
    if language.lower() != "sbml":
        raise UnsupportedError(f"the model language '{language}' is not supported: only SBML is")
    return location, top


def _require_known(key: str, known: list[str]) -> None:
    if key not in known:
        raise InputError(f"this version of PEtab has no key '{key}'.{suggest(key, known)}")


def _require_one_model(count: int) -> None:
    if count > 1:
        raise UnsupportedError("a PEtab problem with several models is not supported")
    if not count:
        raise InputError("no model file is named")


def _mapping(given: object, what: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"{what} must hold keys and values")
    return given


def _names(given: object, kind: str) -> list[str]:
    names: list[Any] = given if isinstance(given, list) else [given] if given else []
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"the {kind} files must be a list of names")
    return names


def _local(name: str, manifest: Path) -> Path:
    if "://" in name:
        raise UnsupportedError(f"'{name}' is a URL: download the file and give its path")
    return manifest.parent / name
