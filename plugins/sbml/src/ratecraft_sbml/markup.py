"""XML elements as text, with every digit of each number."""

from collections.abc import Iterable
from html import escape

Lines = list[str]


def element(tag: str, *children: Lines, **attributes: str | float | None) -> Lines:
    """Attributes that are None are left out."""
    head = tag + "".join(
        f' {key}="{_attribute(value)}"' for key, value in attributes.items() if value is not None
    )
    inner = [f"  {line}" for child in children for line in child]
    return [f"<{head}>", *inner, f"</{tag}>"] if inner else [f"<{head}/>"]


def list_of(plural: str, members: Iterable[Lines]) -> Lines:
    members = [member for member in members if member]
    return element(f"listOf{plural}", *members) if members else []


def _attribute(value: str | float) -> str:
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, bool):
        return str(value).lower()
    return number_text(value)


def number_text(value: float) -> str:
    return repr(value).removesuffix(".0").replace("inf", "INF").replace("nan", "NaN")
