"""Figures of Ratecraft results."""

from typing import ClassVar

from ratecraft.component import Component
from ratecraft.formats import FigureWriter
from ratecraft.hooks import hookimpl
from ratecraft.result import Figure

PANELS_A_PAGE = 25


class Png(FigureWriter):
    """Draws a figure as PNG, on several pages if it has many panels."""

    name: ClassVar[str] = "png"
    suffixes: ClassVar[tuple[str, ...]] = (".png",)

    def write(self, figure: Figure, stem: str) -> dict[str, bytes]:
        from ratecraft_report.drawing import draw_page

        files = {}
        for page, first in enumerate(range(0, len(figure.panels), PANELS_A_PAGE), 1):
            panels = figure.panels[first : first + PANELS_A_PAGE]
            files[f"{stem}-{page}.png" if first else f"{stem}.png"] = draw_page(
                figure.title, panels
            )
        return files


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [Png]
