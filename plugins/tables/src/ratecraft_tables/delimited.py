"""Delimited text to a grid."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import TextIO

from ratecraft.errors import InputError
from ratecraft_tables.finding import TimeOption, find_header, top_rows
from ratecraft_tables.grid import CELL_END, Grid, Row, cut

_SEPARATORS = "\t;,| "


def read_delimited(text: str, time: TimeOption) -> Grid:
    if CELL_END in text:
        raise InputError("this is not UTF-8 text: save it again as CSV in UTF-8")
    if not text or text.isspace():
        raise InputError("the file is empty")
    stream = TextIOWrapper(BytesIO(text.encode()), "utf-8")  # a quarter of a StringIO's memory
    readings = ((mark, top_rows(_trial(stream, mark))) for mark in _SEPARATORS)
    separator, header = find_header(readings, time)
    return replace(cut(header, _body(stream, separator, header.line)), separator=separator)


def _trial(stream: TextIO, separator: str) -> Iterator[Row]:
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a wrong separator can make a cell of any length
        for row in reader:
            has_comment_mark = separator == " " and row[:1] == ["#"]  # as NumPy writes a header
            yield reader.line_num, row[1:] if has_comment_mark else row


def _body(stream: TextIO, separator: str, top: int) -> Iterator[Row]:
    stream.seek(0)
    lines, last = islice(stream, top, None), top
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield last + 1, row
            last = top + reader.line_num
    except csv.Error as error:
        cause = f"this row's quotation marks are faulty ({error})"
        raise InputError(cause, line=last + 1) from None
