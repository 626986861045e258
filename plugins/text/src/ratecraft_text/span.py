"""Pieces of a model's text that know where they stand."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ratecraft.errors import InputError


@dataclass(frozen=True, slots=True)
class Span:
    source: str
    start: int
    end: int

    def __str__(self) -> str:
        return self.source[self.start : self.end]

    def __bool__(self) -> bool:
        return self.end > self.start

    @property
    def name(self) -> str:
        """The text as a name, without its backquotes."""
        return str(self).strip("`")

    @property
    def line(self) -> int:
        return self.source.count("\n", 0, self.start) + 1

    def part(self, start: int, end: int) -> Span:
        """The text between two positions in the source, without the space around it."""
        text = self.source[start:end]
        stripped = text.strip()
        start += text.index(stripped)
        return Span(self.source, start, start + len(stripped))

    def match(self, pattern: str) -> dict[str, Span] | None:
        """If the whole text fits the pattern, the named groups that took part."""
        found = re.compile(pattern, re.DOTALL).fullmatch(self.source, self.start, self.end)
        if found is None:
            return None
        groups = found.groupdict().items()
        return {name: self.part(*found.span(name)) for name, text in groups if text is not None}

    def find(self, pattern: str) -> Span | None:
        found = re.compile(pattern).search(self.source, self.start, self.end)
        return Span(self.source, *found.span()) if found else None

    def locate(self, name: str) -> Span:
        """Where a name stands in the text, or else the whole text."""
        return self.find(rf"(?<!\w){re.escape(name)}(?!\w)") or self

    def around(self, inner: Span) -> tuple[Span, Span]:
        return self.part(self.start, inner.start), self.part(inner.end, self.end)

    def split(self, separator: str) -> list[Span]:
        """The parts between the separators that stand outside all parentheses."""
        parts, start, depth = [], self.start, 0
        for mark in re.compile(f"[(){separator}]").finditer(self.source, self.start, self.end):
            if mark[0] != separator:
                depth += 1 if mark[0] == "(" else -1
            elif depth == 0:
                parts.append(self.part(start, mark.start()))
                start = mark.end()
        return [*parts, self.part(start, self.end)]

    def error(self, cause: str, offset: int = 0) -> InputError:
        at = self.start + offset
        column = at - self.source.rfind("\n", 0, at)
        return InputError(cause, line=self.source.count("\n", 0, at) + 1, column=column)
