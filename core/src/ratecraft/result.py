"""What a step found, as data, so that any front end can show it."""

from typing import Literal, Self

from pydantic import JsonValue

from ratecraft.arrays import FloatColumn
from ratecraft.record import Record


class Table(Record):
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str | int | float | None, ...], ...]


class Series(Record):
    label: str
    """Series with one label share a colour and a line of the legend."""
    x: FloatColumn
    y: FloatColumn
    error: FloatColumn | None = None
    style: Literal["line", "points", "steps"] = "line"


class Panel(Record):
    title: str = ""
    x_label: str
    y_label: str
    x_scale: Literal["linear", "log"] = "linear"
    y_scale: Literal["linear", "log"] = "linear"
    series: tuple[Series, ...]


class Figure(Record):
    title: str
    panels: tuple[Panel, ...]


class StepResult(Record):
    summary: dict[str, JsonValue]
    """The step's part of `summary.json`."""
    findings: tuple[str, ...] = ()
    """What a user must know, in plain sentences."""
    tables: dict[str, Table] = {}
    figures: dict[str, Figure] = {}
    files: dict[str, str] = {}
    """Further text files for the step's folder, by name."""

    def merged(self, addition: Self) -> Self:
        """With what a plugin adds. Where both have a key, this result's entry stays."""
        changes = {
            part: own | {key: one for key, one in getattr(addition, part).items() if key not in own}
            for part, own in self
            if part != "findings"
        }
        return self.model_copy(update=changes | {"findings": self.findings + addition.findings})
