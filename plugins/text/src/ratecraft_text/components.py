"""The sources and writers. Both formats are one language, and differ in what is written."""

import re
from pathlib import Path
from typing import Literal

from ratecraft.formats import ModelSource, ModelWriter
from ratecraft.record import Document

_FOREIGN = r"\A\W*<|^[ \t]*model[ \t]+[*\w]|^[^#/\n]*[-=]>[^:;\n]{0,500};[ \t]*[^\s#/]"


class ReactionSource(ModelSource):
    """Reactions such as `2 A + B -> C : k1`, with values, definitions and events."""

    name = "kin"
    suffixes = (".kin",)

    orders: Literal["stoichiometric", "one"] | None = None
    """The partial orders that a reaction leaves out. By default, as in the file: stoichiometric."""

    def parse(self, text: str, path: Path | None = None) -> Document:
        from ratecraft_text.building import build_model
        from ratecraft_text.statements import Script

        return build_model(Script(text, self.orders), path.stem if path else "")

    @classmethod
    def adopt(cls, live: object) -> Document | None:
        """Any text but XML, and Antimony, whose arrows have a semicolon and no colon after them."""
        is_own = isinstance(live, str) and not re.search(_FOREIGN, live, re.MULTILINE)
        return cls().parse(str(live)) if is_own else None


class OdeSource(ReactionSource):
    """Differential equations such as `dA/dt = -k1*A` or `f_A = k1*(-1)*[A]^(1)`."""

    name = "ode"
    suffixes = (".ode",)


class ReactionWriter(ModelWriter):
    """Writes a model as reaction text."""

    name = "kin"
    suffixes = (".kin",)

    def write(self, model: Document) -> str:
        from ratecraft_text.writing import reaction_lines, to_text

        return to_text(model, reaction_lines)


class OdeWriter(ModelWriter):
    """Writes a model as differential equations."""

    name = "ode"
    suffixes = (".ode",)

    def write(self, model: Document) -> str:
        from ratecraft_text.writing import equation_lines, to_text

        return to_text(model, equation_lines)
