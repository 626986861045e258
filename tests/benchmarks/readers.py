"""Times the readers of reaction text and of tables, at sizes that show how they scale."""

import tempfile
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl

from measure import duration, fastest, header, row
from oversized import refusals
from ratecraft_tables.source import ExcelSource, TableSource
from ratecraft_text.components import ReactionSource


def network(size):
    lines = [f"total := {' + '.join(f'X{n}' for n in range(size))}"]
    for n in range(size // 2):
        lines += [
            f"X{2 * n} + X{2 * n + 1} <-> X{2 * n + 2} : kf{n}, kr{n}",
            f"X{2 * n + 1} -> X{2 * n} : V{n}*X{2 * n + 1}/(K + total)",
            f"kf{n} = 0.5; X{2 * n} = 1",
        ]
    return "\n".join(lines)


def tables(rows):
    values = np.random.default_rng(1).lognormal(size=(rows, 3)).round(4).tolist()
    wide = "time,A,B,C\n" + "".join(f"{n},{a},{b},{c}\n" for n, (a, b, c) in enumerate(values))
    yield "wide, three columns", wide
    yield "the same with decimal commas", wide.replace(",", ";").replace(".", ",")
    long = (f"{t},c{n % 50},X{n % 7},{a},{b + 1:.3f}\n" for n, (t, a, b) in enumerate(values))
    yield "long, unsorted", "time,condition,observable,value,sd\n" + "".join(long)


def expression(genes):
    values = np.random.default_rng(1).lognormal(size=(genes, 30)).round(4).tolist()
    names = ",".join(f"c{n // 3}_rep{n % 3 + 1}" for n in range(30))
    body = (f"g{n},about {n},{','.join(map(str, one))}\n" for n, one in enumerate(values))
    return f"gene,description,{names}\n" + "".join(body)


def save_workbook(path, rows):
    """openpyxl takes a minute for a million rows, so it writes only the header."""
    book = openpyxl.Workbook()
    book.active.append(["time", "A", "B", "C"])
    book.save(frame := BytesIO())
    values = np.random.default_rng(1).lognormal(size=(rows, 3)).round(4).tolist()
    form = "".join(f'<c r="{letter}{{0}}"><v>{{{at}}}</v></c>' for at, letter in enumerate("ABCD"))
    body = "".join(f'<row r="{n}">{form.format(n, *one)}</row>' for n, one in enumerate(values, 2))
    with ZipFile(frame) as parts, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name in parts.namelist():
            text = parts.read(name).decode()
            archive.writestr(name, text.replace("</sheetData>", body + "</sheetData>"))


def report(label, read, source):
    row(label, duration(fastest(lambda: read(source), at_least=1)))


def main(words=()):
    """A word is the number of rows."""
    rows = int(words[0]) if words else 1_000_000
    header("Reading large inputs", "input", "time")
    for size in (500, 5_000):
        report(f"{size:,} reactions as text", ReactionSource().parse, network(size))
    with tempfile.TemporaryDirectory() as folder:
        path, book = Path(folder, "table.csv"), Path(folder, "table.xlsx")
        for label, text in tables(rows):
            path.write_text(text)
            report(f"{rows:,} rows, {label}", TableSource().read, path)
        for size in (rows // 10, rows):
            save_workbook(book, size)
            report(f"{size:,} rows, wide, three columns, in Excel", ExcelSource().read, book)
        path.write_text(expression(rows // 50))
        report(f"{rows // 50:,} genes by 30 samples", TableSource().read, path)
        times = {name: seconds for name, (_, seconds) in refusals(Path(folder)).items()}
        slowest = max(times, key=times.get)
        row(f"the slowest of {len(times)} refusals ({slowest})", duration(times[slowest]))
