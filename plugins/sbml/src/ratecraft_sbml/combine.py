"""The model in a COMBINE archive, which is a zip file with a manifest."""

import posixpath
from contextvars import Context
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.parsers import expat

from ratecraft.archive import unzip
from ratecraft.errors import InputError, listing, suggest
from ratecraft.files import FOLDER, read_bytes
from ratecraft.formats import MAX_MODEL_BYTES
from ratecraft.loading import load_any_model
from ratecraft.record import Document

MAX_MODELS = 1_000


def read_archive(path: Path, entry: str | None) -> Document:
    content = read_bytes(path)
    listed = _listed(content)
    members = unzip(content, lambda name: _plain(name) in listed, MAX_MODEL_BYTES)
    models = {_plain(name): text for name, text in members.items()}
    if len(models) > MAX_MODELS:
        raise InputError(f"the archive holds more than {MAX_MODELS:,} models")
    entry = _chosen(list(models), [name for name in models if listed[name]], entry)
    # Hierarchical models refer to each other as files.
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for name, text in models.items():
            try:
                if not (file := (folder / name).resolve()).is_relative_to(folder):
                    raise InputError(f"the entry '{name}' leads out of the archive")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text)
            except OSError as error:
                raise InputError(
                    f"the entry '{name}' cannot be unpacked: {error.strerror}"
                ) from None
        context = Context()  # the scratch files are no inputs of a run, and nothing else is read
        context.run(FOLDER.set, folder)
        try:
            return context.run(load_any_model, folder / entry, "sbml")
        except InputError as error:
            error.file = str(error.file).replace(str(folder), str(path))
            raise


def _plain(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")


def _listed(content: bytes) -> dict[str, bool]:
    """The SBML files of the manifest, each with whether it is a master."""
    manifests = unzip(content, lambda name: _plain(name) == "manifest.xml", MAX_MODEL_BYTES // 10)
    if not manifests:
        raise InputError("this is no COMBINE archive: it has no manifest.xml")
    listed = {}

    def enter(_: str, attributes: dict[str, str]) -> None:
        if "sbml" in attributes.get("format", "").lower():
            is_master = attributes.get("master") in ("true", "1")
            listed[_plain(attributes.get("location", ""))] = is_master

    def refuse(*_: object) -> None:
        raise InputError("manifest.xml may declare no XML entities")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = enter, refuse
    try:
        parser.Parse(manifests.popitem()[1], True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two for an encoding
        raise InputError(f"manifest.xml is malformed: {error}") from None
    return listed


def _chosen(models: list[str], masters: list[str], entry: str | None) -> str:
    if not models:
        raise InputError("the archive holds no SBML model that its manifest lists")
    if entry is not None:
        if _plain(entry) not in models:
            hint = suggest(entry, models) or f" It has {listing(models)}."
            raise InputError(f"the archive has no SBML model '{entry}'.{hint}")
        return _plain(entry)
    first, *others = masters or models
    if others:
        cause = f"the archive holds several models: {listing([first, *others])}"
        raise InputError(f"{cause}. Choose one with the option 'entry'")
    return first
