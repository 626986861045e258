"""Tables, figures and steps as HTML."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence

from markupsafe import Markup

from ratecraft.result import Figure, StepResult, Table
from ratecraft.run_folder import csv_text, file_name
from ratecraft_report.drawing import layout, svg
from ratecraft_report.markup import tag, together

ROWS_SHOWN = 1000
ROWS_CARRIED = 50_000
FINDINGS_SHOWN = 6
FEW = 10
"""More rows, panels or labels than this get a filter."""


def of_step(result: StepResult, label: str, shown_before: Sequence[str] = ()) -> Iterator[Markup]:
    yield facts(result.summary)
    for name, table in result.tables.items():
        yield of_table(table, f"{label}-{name}")
    for name, figure in result.figures.items():
        if name not in shown_before:
            yield of_figure(figure, f"{label}-{name}")


def of_table(table: Table, name: str) -> Markup:
    rows = table.rows[:ROWS_SHOWN]
    kinds = [
        "number" if any(isinstance(cell, int | float) for cell in column) else None
        for column in zip(table.columns, *rows, strict=False)
    ]

    def line(cell_name: str, cells: Sequence[object]) -> Markup:
        pairs = zip(cells, kinds, strict=False)
        return tag("tr", (tag(cell_name, plain(cell), class_=kind) for cell, kind in pairs))

    grid = tag("thead", line("th", table.columns)), tag("tbody", (line("td", row) for row in rows))
    tools, rest = [], "The run folder has them all, as CSV."
    if len(table.rows) <= ROWS_CARRIED:
        # The byte-order mark makes Excel read Greek letters.
        content = base64.b64encode(csv_text(table.columns, table.rows).encode("utf-8-sig")).decode()
        address, rest = f"data:text/csv;base64,{content}", "The CSV has them all."
        tools = [tag("a", "CSV", href=address, download=f"{file_name(name)}.csv")]
    cut = f"These are the first {len(rows):,} of {len(table.rows):,} rows. {rest}"
    return tag(
        "figure",
        _caption(table.title, tools, len(rows)),
        tag("div", tag("table", grid), class_="rows"),
        tag("p", cut, class_="aside") if len(rows) < len(table.rows) else "",
    )


def of_figure(figure: Figure, name: str) -> Markup:
    if not figure.panels:
        return Markup()
    labels = {series.label for panel in figure.panels for series in panel.series}
    tools = [
        tag("button", kind.upper(), type="button", data_save=f"{file_name(name)}.{kind}")
        for kind in ("svg", "png")
    ]
    panels = map(svg.panel, layout.sketches(figure))
    if figure.columns:  # a filter would move panels whose places have a meaning
        caption = _caption(figure.title, tools, 0)
        content = tag("div", panels, class_="panels grid", style=f"--columns:{figure.columns}")
    else:
        caption = _caption(figure.title, tools, max(len(labels), len(figure.panels)))
        content = tag("div", panels, class_="panels")
    return tag("figure", caption, content, data_columns=figure.columns)


def _caption(title: str, tools: Iterable[Markup], entries: int) -> Markup:
    search = tag("input", type="search", placeholder="Filter", aria_label=f"Filter {title}")
    return tag("figcaption", tag("h3", title), tools, search if entries > FEW else "")


def facts(summary: Mapping[str, object]) -> Markup:
    """Its single values."""
    entries = (
        tag("div", tag("dt", key.replace("_", " ")), tag("dd", plain(value, 9)))
        for key, value in summary.items()
        if isinstance(value, str | int | float)
    )
    return tag("dl", entries, class_="facts")


def sentences(findings: Sequence[str]) -> Markup:
    """A long list is folded after its first entries."""
    items = [tag("li", finding) for finding in findings]
    if len(items) <= FINDINGS_SHOWN + 2:
        return tag("ul", items)
    more = tag("summary", f"{len(items) - FINDINGS_SHOWN} more")
    return together(
        tag("ul", items[:FINDINGS_SHOWN]), tag("details", more, tag("ul", items[FINDINGS_SHOWN:]))
    )


def plain(value: object, digits: int = 6) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return "" if value is None else str(value)
