"""The data source for delimited text."""

from pathlib import Path
from typing import Literal

from ratecraft.files import read_text
from ratecraft.formats import DataSource
from ratecraft.record import Document


class TableSource(DataSource):
    """Measurements in CSV or TSV: `time,A,A_sd,B,...`, or `time,observable,value`."""

    name = "csv"
    suffixes = (".csv", ".tsv", ".txt")

    ignore: tuple[str, ...] = ()
    """The headers of columns to leave out."""
    time: str | None = None
    """The header of the time column, where it is not `time` or `t`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers leave it open. The other mark then groups thousands."""

    def read(self, path: Path) -> Document:
        from ratecraft_tables.assembling import to_dataset
        from ratecraft_tables.grid import read_grid
        from ratecraft_tables.layout import Layout

        grid = read_grid(read_text(path), self.time)
        return to_dataset(grid, Layout(grid, self.ignore), self.decimal, path.stem)
