"""A quick first pass over the XML, for what would crash libSBML or be misread by it."""

import re
from xml.parsers import expat

from ratecraft.errors import InputError, UnsupportedError
from ratecraft.expression.parser import NUMBER

# libSBML recurses over nested elements and over the terms of a sum.
MAX_NESTING = 2_500
MAX_TERMS = 50_000

# Of a <cn>, by its type. libSBML would read "1,5" as 1, and so too the integer "1.5".
_REAL, _WHOLE = rf"\s*[-+]?{NUMBER}\s*", r"\s*[-+]?\d+(\.0*)?\s*"
_CONTENT = {
    "real": _REAL,
    "integer": _WHOLE,
    "rational": f"{_WHOLE}<sep/>{_WHOLE}",
    "e-notation": f"{_REAL}<sep/>{_WHOLE}",
}


class Screen:
    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._enter, self._leave
        self.parser.EntityDeclHandler = lambda *_: self._refuse("SBML declares no XML entities")
        self.children = [0]
        """How many each open element has so far."""
        self.number: dict[str, str] = {}
        self.digits: list[str] = []

    def check(self, text: str) -> None:
        try:
            self.parser.Parse(text, True)
        except expat.ExpatError as error:
            cause = f"the XML is malformed: {expat.ErrorString(error.code)}"
            raise InputError(cause, line=error.lineno) from None

    def _refuse(self, cause: str, kind: type[InputError] = InputError) -> None:
        raise kind(cause, line=self.parser.CurrentLineNumber)

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if len(self.children) == 1 and tag != "sbml":
            self._refuse(f"this is not SBML: its root element is <{tag}>")
        if len(self.children) > MAX_NESTING:
            self._refuse(f"elements are nested more than {MAX_NESTING:,} deep")
        if tag in ("fluxObjective", "fluxBound"):
            self._refuse("flux balance (the SBML package 'fbc') is not supported", UnsupportedError)
        if tag == "csymbol" and "/distrib/" in attributes.get("definitionURL", ""):
            cause = "random draws (the SBML package 'distrib') are not supported"
            self._refuse(cause, UnsupportedError)
        self.children[-1] += 1
        self.children.append(0)
        if tag == "cn":
            self.number, self.digits = attributes, []
            self.parser.CharacterDataHandler = self.digits.append
        elif tag == "sep":
            self.digits.append("<sep/>")

    def _leave(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if self.children.pop() > MAX_TERMS + 1 and tag == "apply":
            self._refuse(f"a formula has more than {MAX_TERMS:,} terms")
        if tag == "cn":
            self.parser.CharacterDataHandler = None
            kind, text = self.number.get("type", "real"), "".join(self.digits)
            is_decimal = self.number.get("base", "10") == "10"
            if not (is_decimal and re.fullmatch(_CONTENT.get(kind, _REAL), text)):
                self._refuse(f"'{text.strip()}' is not a decimal number of type {kind}")
