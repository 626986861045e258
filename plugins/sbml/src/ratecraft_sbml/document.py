"""Text to a libSBML document that is well formed, flat and free of unsupported packages."""

import re
from pathlib import Path
from typing import Any, TypeAlias

import libsbml

from ratecraft.errors import InputError, UnsupportedError
from ratecraft_sbml.hierarchy import Hierarchy
from ratecraft_sbml.screening import Screen

Element: TypeAlias = Any
"""A libSBML object. It lives only as long as its document."""

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_PACKAGE_URI = re.compile(r"http://www\.sbml\.org/sbml/level3/version\d+/(\w+)/version\d+")
_UNDERSTOOD = {"comp", "l3v2extendedmath"}
_REFUSED = {"arrays", "dyn", "multi", "qual", "spatial"}
# Diagrams, chemical formulas and uncertainties. `Screen` refuses flux balance and random draws.
_DESCRIPTIVE = {"distrib", "fbc", "groups", "layout", "render"}
# Faults in metaids, SBO terms, annotations and notes, which leave the mathematics clear.
_ABOUT_DECORATION = {*range(10307, 10310), *range(10401, 10405), *range(10801, 10806)}
# libSBML files some faults in a model's diagrams under the core.
_ABOUT_DIAGRAMS = re.compile(r"[Pp]ackage '?(layout|render)")


def open_document(text: str, path: Path | None) -> tuple[Element, str]:
    """The document and its text, which is that of the flat model if the file has submodels."""
    document = _read(text)
    if document.getModel() is None:
        raise InputError("the SBML document holds no model")
    if document.isPackageEnabled("comp"):
        Hierarchy(_read).require_small(document, path)
        _flatten(document, path)
        text = libsbml.writeSBMLToString(document)
    return document, text


def _read(text: str) -> Element:
    # The text is decoded already, whatever it declares. Line numbers stay as they are.
    body = re.sub(r"\A(\s*)<\?xml\s[^>]*>", r"\1", text)
    Screen().check(body)
    document = libsbml.readSBMLFromString(_DECLARATION + body)
    _refuse_packages(document)
    _raise_first_error(document)
    return document


def text_of(live: Element) -> tuple[str, Path | None]:
    """Of a caller's document or model, with the file that it came from."""
    document = live.getSBMLDocument()
    if isinstance(live, libsbml.Model) and document is None:
        document = libsbml.SBMLDocument(live.getSBMLNamespaces())
        document.setModel(live)
    _raise_first_error(document)
    location = document.getLocationURI().removeprefix("file:")
    return libsbml.writeSBMLToString(document), Path(location) if location else None


def kind_of(element: Element) -> str:
    """Such as `Species` or `LocalParameter`."""
    return type(element).__name__


def fault(element: Element, cause: str, kind: type[InputError] = InputError) -> InputError:
    return kind(cause, line=element.getLine() or None)


def _refuse_packages(document: Element) -> None:
    namespaces = document.getNamespaces()
    for index in range(libsbml.XMLNamespaces.getLength(namespaces)):  # see `mathml_reading._Tree`
        if match := _PACKAGE_URI.fullmatch(uri := libsbml.XMLNamespaces.getURI(namespaces, index)):
            name = match[1]
            is_known = name in _UNDERSTOOD | _DESCRIPTIVE
            if name in _REFUSED or (not is_known and document.getPackageRequired(uri)):
                cause = f"the SBML package '{name}' is not supported"
                raise fault(document, cause, UnsupportedError)


def _raise_first_error(document: Element) -> None:
    """Of the faults met so far. libSBML's full validation is too slow to run on every load."""
    for error in map(document.getError, range(document.getNumErrors())):
        if (
            error.getSeverity() >= libsbml.LIBSBML_SEV_ERROR
            and error.getPackage() in ("", "core", *_UNDERSTOOD)
            and error.getErrorId() not in _ABOUT_DECORATION
            and not _ABOUT_DIAGRAMS.search(error.getMessage())
        ):
            # A message states the general rule and its reference, and then what broke it.
            parts = re.split(r"\nReference:.*\n", error.getMessage())
            detail = parts[-1].strip() or parts[0]
            raise InputError(f"invalid SBML: {' '.join(detail.split())}", line=error.getLine())


def _flatten(document: Element, path: Path | None) -> None:
    if path:
        document.setLocationURI(f"file:{path.resolve()}")
    options = libsbml.ConversionProperties()
    options.addOption("flatten comp", True)
    options.addOption("performValidation", False)
    status = document.convert(options)
    _refuse_packages(document)
    if status != libsbml.LIBSBML_OPERATION_SUCCESS:
        document.getErrorLog().removeAll(libsbml.CompModelFlatteningFailed)
        _raise_first_error(document)
        raise InputError("the submodels (comp) cannot be flattened")
