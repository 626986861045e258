"""HTML in which all text is escaped, unless it was made here."""

import html
from collections.abc import Iterable

from markupsafe import Markup, escape


def tag(name: str, /, *children: str | Iterable[str], **attributes: object) -> Markup:
    """An attribute's underscores are hyphens, and one that is None is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    if name in ("input", "meta", "link"):
        return Markup(f"<{name}{written}>")
    return Markup(f"<{name}{written}>{together(*children) if children else ''}</{name}>")


def together(*children: str | Iterable[str]) -> Markup:
    groups = ([child] if isinstance(child, str) else child for child in children)
    return Markup("".join(escape(part) for group in groups for part in group))
