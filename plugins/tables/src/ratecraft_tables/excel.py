"""The cells of an Excel file, by calamine."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ratecraft.archive import unzip
from ratecraft.errors import InputError
from ratecraft.files import read_bytes

MAX_CELLS = 20_000_000

_OLD_FORMAT = b"\xd0\xcf\x11\xe0"
# The place of a cell that is not empty.
_PLACE = rb"""r\s*=\s*["']%b["'][^<>]*(?<!/)>"""
_UNCALCULATED = (
    rb'<c (r="\w+")(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class Worksheet(NamedTuple):
    name: str
    is_visible: bool
    rows: list[list[Any]]
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    """The first and last cell of each range, as row and column."""


def open_sheets(path: Path) -> dict[str, Callable[[], Worksheet]]:
    """What loads each sheet, by its name."""
    content = read_bytes(path)
    if not content.startswith(_OLD_FORMAT):
        content = _screened(content)
    with _faults():
        book = CalamineWorkbook.from_filelike(BytesIO(content))

    def load(about: Any) -> Worksheet:
        with _faults():
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        is_visible = about.visible == SheetVisibleEnum.Visible
        return Worksheet(about.name, is_visible, rows, sheet.merged_cell_ranges)

    sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    return {one.name: functools.partial(load, one) for one in sheets}


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except BaseException as error:  # a panic in calamine is no `Exception`, and cannot be imported
        if isinstance(error, CalamineError) or type(error).__name__ == "PanicException":
            raise InputError(f"this is not a readable Excel workbook ({error})") from None
        raise


def _screened(content: bytes) -> bytes:
    """calamine would read a formula with no saved value as an empty cell, so it becomes text."""
    is_zip, screened = content.startswith(b"PK"), BytesIO()
    parts = unzip(content, lambda name: name.endswith((".xml", ".rels"))) if is_zip else {}
    if not any(name.endswith("workbook.xml") for name in parts):
        raise InputError("this is not an Excel workbook: save it again as .xlsx")
    with ZipFile(screened, "w") as archive:
        for name in list(parts):
            xml = parts.pop(name)
            if b"sheetData" in xml:
                _require_compact(xml)
                if b"</f>" in xml:
                    xml = re.sub(_UNCALCULATED, rb'<c \1 t="str"><v>=formula</v></c>', xml)
            archive.writestr(name, xml)
    return screened.getvalue()


def _require_compact(xml: bytes) -> None:
    """calamine holds the whole rectangle, and ends the process if that does not fit in memory."""
    # Up to column S even a full sheet fits, and not listing those cells saves time.
    letters = {b"S", *re.findall(_PLACE % rb"([T-Zt-z]|[A-Za-z]{2,9})[0-9]+", xml)}
    width = max(functools.reduce(lambda n, c: 26 * n + c % 32, one, 0) for one in letters)
    digits = len(str(MAX_CELLS // width))
    far = re.findall(_PLACE % (rb"[A-Za-z]*([0-9]{%d,15})" % digits), xml)
    if (height := max(map(int, far), default=1)) * width > MAX_CELLS:
        raise InputError(
            f"a sheet spans {height:,} rows and {width:,} columns, which is more than the limit of "
            f"{MAX_CELLS:,} cells. Delete any stray cell far from the table"
        )
