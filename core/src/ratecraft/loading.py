"""Chooses the source for a file, and reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ratecraft import registry
from ratecraft.errors import InputError
from ratecraft.files import read_text
from ratecraft.formats import ModelSource, Source
from ratecraft.model import Model
from ratecraft.record import first_cause

S = TypeVar("S", bound=Source)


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
        raise InputError(f"no installed {interface.kind} recognises it (known: {suffixes})", path)
    return registry.create(interface, format, options)


def load_model(path: str | PathLike[str], format: str | None = None, **options: Any) -> Model:
    """Reads a kinetic model. `format` names its source, and `options` are that source's."""
    file = Path(path)
    with reading(file):
        model = source_for(ModelSource, file, format, **options).parse(read_text(file), file)
        if not isinstance(model, Model):
            raise InputError(f"this is a {model.kind} model, not a kinetic one")
        return model
