"""Chooses the source for a file, and reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ratecraft import registry
from ratecraft.dataset import Dataset
from ratecraft.errors import InputError
from ratecraft.files import read_text
from ratecraft.formats import DataSource, ModelSource, Source
from ratecraft.model import Model
from ratecraft.record import Document, first_cause

S = TypeVar("S", bound=Source)
D = TypeVar("D", bound=Document)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Makes a fault in the block an `InputError` that names the file."""
    try:
        yield
    except ValidationError as error:
        raise InputError(first_cause(error), path) from None
    except InputError as error:
        error.file = error.file or path
        raise


def source_for(interface: type[S], path: Path, format: str | None = None, **options: Any) -> S:
    if not path.is_file():
        raise InputError("there is no such file", path)
    sources = registry.components(interface)
    format = format or next((name for name, one in sources.items() if one.recognises(path)), None)
    if format is None:
        suffixes = ", ".join(
            sorted({suffix for one in sources.values() for suffix in one.suffixes})
        )
        cause = f"no installed {interface.kind} recognises it (known: {suffixes})."
        raise InputError(" ".join([cause, *registry.failures()]), path)
    return registry.create(interface, format, options)


def load_model(path: object, format: str | None = None, **options: Any) -> Model:
    """Reads a kinetic model from a file, or adopts the one in another library's object.

    `format` names the file's source, and `options` are that source's.
    """
    if not isinstance(path, str | PathLike):
        sources = registry.components(ModelSource).values()
        adopted: Document | None = path if isinstance(path, Model) else None
        for one in sources:
            adopted = adopted or one.adopt(path)
        if adopted is None:
            raise InputError(f"no installed model-source takes a {type(path).__name__}")
        return _of_kind(Model, adopted)
    file = Path(path)
    with reading(file):
        source = source_for(ModelSource, file, format, **options)
        return _of_kind(Model, source.parse(read_text(file), file))


def load_data(path: str | PathLike[str], format: str | None = None, **options: Any) -> Dataset:
    """Reads measurements. `format` names their source, and `options` are that source's."""
    file = Path(path)
    with reading(file):
        return _of_kind(Dataset, source_for(DataSource, file, format, **options).read(file))


def _of_kind(wanted: type[D], document: Document) -> D:
    if not isinstance(document, wanted):
        kind = wanted.model_fields["kind"].default
        raise InputError(f"its kind is '{document.kind}', but '{kind}' is needed")
    return document
