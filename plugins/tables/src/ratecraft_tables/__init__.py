"""Tables of measurements for Ratecraft."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft_tables.source import ExcelSource, TableSource


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [TableSource, ExcelSource]
