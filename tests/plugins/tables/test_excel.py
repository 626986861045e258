import datetime
from contextlib import suppress
from zipfile import ZipFile

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc

TABLE = [["time", "A", "condition"], [0, 1.234, 10], [2.5, 1e-7, 10], [5, None, 10]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("excel")


@pytest.fixture(scope="module")
def save(folder):
    def save(merged=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
            for cells in merged:
                sheet.merge_cells(cells)
        book.save(folder / "data.xlsx")
        return folder / "data.xlsx"

    return save


@pytest.fixture
def as_csv(folder):
    def as_csv(text):
        (folder / "data.csv").write_text(text)
        return rc.load_any_data(folder / "data.csv")

    return as_csv


@pytest.fixture
def clean(as_csv):
    return as_csv("time,A,condition\n0,1.234,10\n2.5,1e-7,10")


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_numbers_are_exact_whatever_the_decimal_mark(save, clean, decimal):
    assert rc.load_data(save(plate=TABLE), decimal=decimal) == clean


def test_a_table_away_from_the_corner_under_a_merged_title(save, clean):
    rows = [["Time"], [], *([None, *row] for row in TABLE), [None, 7, "#N/A", 10]]
    assert rc.load_data(save(["A1:D1"], plate=rows)) == clean


def test_the_old_format(folder, clean):
    book = xlwt.Workbook()
    sheet = book.add_sheet("plate")
    for line, row in enumerate(TABLE):
        for column, cell in enumerate(row):
            sheet.write(line, column, cell)
    book.save(folder / "data.xls")
    assert rc.load_data(folder / "data.xls") == clean


def test_merged_headers_and_keys_repeat_but_values_count_once(save, as_csv):
    rows = [["condition", "time", "A", None], ["x", 5, 1, 2], [None, None, 3, None]]
    path = save(["C1:D1", "A2:A3", "B2:B3", "D2:D3"], plate=rows)
    assert rc.load_data(path) == as_csv("condition,time,A,A\nx,5,1,2\nx,5,3,")


def test_the_only_time_course_is_chosen_and_the_choice_is_noted(save, clean):
    path = save(about=[["By", "me"]], rates=[["name", "k"], ["a", 1]], plate=TABLE, hidden=TABLE)
    data = rc.load_data(path)
    assert data.replace(notes=()) == clean
    assert data.notes == ("Read from sheet plate, and not from about, rates, hidden.",)
    assert rc.load_any_data(path, sheet="Rates").labels == {"name": ("a",)}


def test_several_tables_are_chosen_from_or_joined(save, as_csv):
    path = save(low=[["time", "A"], [0, 1]], high=[["title"], ["time", "A"], [0, 2], [1, 3]])
    with pytest.raises(rc.InputError, match="several sheets hold a table: low, high"):
        rc.load_data(path)
    with pytest.raises(rc.InputError, match="Did you mean 'high'"):
        rc.load_data(path, sheet="hihg")
    assert rc.load_data(path, sheet="low") == as_csv("time,A\n0,1")
    for role in ("condition", "replicate"):
        joined = as_csv(f"{role},time,A\nlow,0,1\nhigh,0,2\nhigh,1,3")
        assert rc.load_data(path, sheets_are=f"{role}s") == joined


def test_each_joined_sheet_loses_its_totals(save):
    path = save(
        a=[["gene", "X", "Y"], ["g1", 1, 2], ["g2", 3, 4], ["Total", 4, 6]],
        b=[["gene", "X", "Y"], ["g1", 5, 6], ["g2", 7, 8], ["Total", 12, 14]],
    )
    sheet = rc.load_any_data(path, sheets_are="replicates")
    assert sheet.labels == {"gene": ("g1", "g2", "g1", "g2"), "replicate": ("a", "a", "b", "b")}
    assert sheet.grouped()["X"][:, 0].tolist() == [1, 3, 5, 7]


def test_a_sheet_does_not_count_twice(save):
    with pytest.raises(rc.InputError, match="names 'plate' twice"):
        rc.load_data(save(plate=TABLE), sheet=["plate", "Plate"], sheets_are="replicates")


def test_sheets_in_other_units_are_not_joined(save):
    path = save(a=[["t (h)", "A"], [0, 1]], b=[["t (min)", "A"], [0, 1]])
    with pytest.raises(rc.InputError, match="in sheet 'b', the header is not the same"):
        rc.load_data(path, sheets_are="replicates")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("#DIV/0!", "'#DIV/0!' under 'A' is not a number"),
        ("=B2*2", "formula with no saved value"),
        ("<0.01", "is a limit"),
        (datetime.date(2024, 5, 1), "a date"),
        (True, "not a number"),
    ],
)
def test_a_faulty_cell_is_named_with_its_sheet_and_place(save, cell, cause):
    path = save(a=[["time", "A"], [0, 1]], b=[[], ["time", "A"], [0, 1], [1, cell]])
    with pytest.raises(rc.InputError, match=f"line 4, column 2: in sheet 'b', .*{cause}"):
        rc.load_data(path, sheets_are="conditions")


def test_text_with_the_wrong_suffix(folder):
    (folder / "text.xlsx").write_text("time,A\n0,1")
    with pytest.raises(rc.InputError, match="not an Excel workbook"):
        rc.load_data(folder / "text.xlsx")


@pytest.fixture(scope="module")
def parts(save):
    with ZipFile(save(["C2:C4"], plate=TABLE)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@given(st.floats(0, 1), st.integers(0, 9), st.sampled_from([b"", b"9", b"<", b'"', b"Z", b"\xff"]))
def test_a_damaged_sheet_ends_in_a_table_or_an_input_error(folder, parts, place, gap, patch):
    xml = parts[name := "xl/worksheets/sheet1.xml"]
    at = int(place * len(xml))
    with ZipFile(folder / "damaged.xlsx", "w") as archive:
        for one, content in (parts | {name: xml[:at] + patch + xml[at + gap :]}).items():
            archive.writestr(one, content)
    with suppress(rc.InputError):
        assert rc.load_any_data(folder / "damaged.xlsx").kind in ("time-course", "sheet")
