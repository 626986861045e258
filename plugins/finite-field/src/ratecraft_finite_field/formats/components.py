"""The sources and writers, each of which loads its format when it is used."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ratecraft.errors import UnsupportedError
from ratecraft.formats import ModelSource, ModelWriter
from ratecraft.record import Document

if TYPE_CHECKING:
    from ratecraft_finite_field.network import Network

_HEAD = 1 << 20  # the notes of a published model can be long


class NetworkSource(ModelSource):
    signature: ClassVar[str]
    """A pattern that only this format's texts begin with."""

    @classmethod
    def adopt(cls, live: object) -> Document | None:
        is_ours = isinstance(live, str) and re.match(cls.signature, live)
        return cls().parse(str(live)) if is_ours else None


class GfnSource(NetworkSource):
    """A network over any finite field, as lines such as `x = 2*y^2 + 1`."""

    name: ClassVar[str] = "gfn"
    suffixes: ClassVar[tuple[str, ...]] = (".gfn",)
    signature: ClassVar[str] = r"\s*field:"

    def parse(self, text: str, path: Path | None = None) -> "Network":
        from ratecraft_finite_field.formats.text import read

        return read(text, path.stem if path else "")


class BnetSource(NetworkSource):
    """A Boolean network, probabilistic or not, as lines such as `A, B & !C`."""

    name: ClassVar[str] = "bnet"
    suffixes: ClassVar[tuple[str, ...]] = (".bnet", ".bn")
    signature: ClassVar[str] = r"(?i)\s*targets\s*,"

    def parse(self, text: str, path: Path | None = None) -> "Network":
        from ratecraft_finite_field.formats.bnet import read

        return read(text, path.stem if path else "")


class QualSource(NetworkSource):
    """A logical model in SBML-qual, with any number of levels."""

    name: ClassVar[str] = "sbml-qual"
    suffixes: ClassVar[tuple[str, ...]] = (".xml", ".sbml")
    signature: ClassVar[str] = r"(?s)[\ufeff\s]*<.*listOfQualitativeSpecies"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(cls.signature, file.read(_HEAD).decode(errors="replace")))

    def parse(self, text: str, path: Path | None = None) -> "Network":
        from ratecraft_finite_field.formats.qual_reader import read

        return read(text, path.stem if path else "")


class NetworkWriter(ModelWriter):
    model_kind: ClassVar[str] = "network"

    def write(self, model: Document) -> str:
        from ratecraft_finite_field.network import Network

        if not isinstance(model, Network):
            raise UnsupportedError(f"{self.name} is written for networks, not {model.kind} models")
        return self.text(model)

    @abstractmethod
    def text(self, network: "Network") -> str: ...


class GfnWriter(NetworkWriter):
    """Any network, as text."""

    name: ClassVar[str] = GfnSource.name
    suffixes: ClassVar[tuple[str, ...]] = GfnSource.suffixes

    def text(self, network: "Network") -> str:
        return str(network)


class BnetWriter(NetworkWriter):
    """A Boolean network, for BoolNet, AEON and PyBoolNet."""

    name: ClassVar[str] = BnetSource.name
    suffixes: ClassVar[tuple[str, ...]] = BnetSource.suffixes

    def text(self, network: "Network") -> str:
        from ratecraft_finite_field.formats.bnet import write

        return write(network)


class QualWriter(NetworkWriter):
    """A deterministic network as SBML-qual."""

    name: ClassVar[str] = QualSource.name
    suffixes: ClassVar[tuple[str, ...]] = QualSource.suffixes

    def text(self, network: "Network") -> str:
        from ratecraft_finite_field.formats.xml_writers import qual

        return qual(network)


class GraphmlWriter(NetworkWriter):
    """A network's wiring, with the effect of each link."""

    name: ClassVar[str] = "graphml"
    suffixes: ClassVar[tuple[str, ...]] = (".graphml",)

    def text(self, network: "Network") -> str:
        from ratecraft_finite_field.formats.xml_writers import graphml

        return graphml(network)


WRITERS = (GfnWriter, BnetWriter, QualWriter, GraphmlWriter)
