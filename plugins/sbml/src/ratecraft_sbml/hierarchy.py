"""A walk over the submodels (comp) before libSBML flattens them.

libSBML would open external files unscreened, and expand submodels without bound.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ratecraft.errors import InputError, UnsupportedError
from ratecraft.files import read_text
from ratecraft.formats import MAX_MODEL_BYTES
from ratecraft.loading import reading

MAX_SUBMODELS = 1_000
MAX_DEPTH = 30


class Hierarchy:
    def __init__(self, read: Callable[[str], Any]) -> None:
        self.read, self.count = read, 0
        self.documents: dict[Path, Any] = {}

    def require_small(self, document: Any, path: Path | None) -> None:
        self._open_externals(document, path, 0)
        self._visit(document, path, "", 0)

    def _open_externals(self, document: Any, path: Path | None, depth: int) -> None:
        comp = document.getPlugin("comp")
        for external in () if comp is None else comp.getListOfExternalModelDefinitions():
            if (file := _located(external, path)) not in self.documents:
                _require_shallow(depth)
                if not file.is_file():
                    cause = f"there is no file '{external.getSource()}' for this external model"
                    raise InputError(cause, line=external.getLine())
                with reading(file):
                    self.documents[file] = self.read(read_text(file, MAX_MODEL_BYTES))
                    self._open_externals(self.documents[file], file, depth + 1)

    def _visit(self, document: Any, path: Path | None, name: str, depth: int) -> None:
        """No name means the document's main model. libSBML reports a name that is missing."""
        _require_shallow(depth)
        if (comp := document.getPlugin("comp")) is None:
            return
        if (external := comp.getExternalModelDefinition(name)) is not None:
            file = _located(external, path)
            self._visit(self.documents[file], file, external.getModelRef(), depth + 1)
            return
        model = document.getModel()
        if name and (model is None or model.getId() != name):
            model = comp.getModelDefinition(name)
        for submodel in () if model is None else model.getPlugin("comp").getListOfSubmodels():
            self.count += 1
            if self.count > MAX_SUBMODELS:
                raise InputError(f"the model expands to more than {MAX_SUBMODELS:,} submodels")
            self._visit(document, path, submodel.getModelRef(), depth + 1)


def _require_shallow(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"submodels contain themselves, or are nested more than {MAX_DEPTH} deep")


def _located(external: Any, path: Path | None) -> Path:
    source: str = external.getSource()
    local = re.sub("^file:(?://(?=/))?", "", source)
    if re.match(r"[\w+.-]{2,}:|[/\\]{2}", local):
        cause = f"the external model '{source}' is not a local file: save it beside this one"
        raise UnsupportedError(cause, line=external.getLine())
    return (path.resolve().parent / local if path else Path(local)).resolve()
