import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from public_data import DATA, needs_data


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sheets") / "data.csv"

    def read(text, **options):
        path.write_text(text, "utf-8")
        return rc.load_any_data(path, **options)

    return read


def grouped(sheet):
    return {name: values.tolist() for name, values in sheet.grouped().items()}


BODY = "NA,1,2,3,4\nT,5,6.5,7,8\n"
LAID_OUT = {
    "repeated": "gene,Pre,Pre,1h,1h\n" + BODY,
    "marked": "gene,Pre_rep1,Pre_rep2,1h (rep 1),1h (rep 2)\n" + BODY,
    "merged": "gene,Pre,,1h,\n" + BODY,
    "merged over numbers": "gene,Pre,,1h,\n,1,2,1,2\n" + BODY,
    "the label below": ",Pre,,1h,\ngene,1,2,1,2\n" + BODY,
    "merged over marks": ",Pre,,1h,\ngene,rep1,rep2,rep1,rep2\n" + BODY,
    "title": "Arrays,,,,\nDate,today,,,\nTemperature,37,,,\n,,,,\ngene,Pre,Pre,1h,1h\n" + BODY,
    "totals": f"gene,Pre,Pre,1h,1h\n{BODY}Total,6,8.5,10,12\nMean,3,4.25,5,6",
    "dashes": f"gene,Pre,Pre,1h,1h\n-,-,-,-,-\n{BODY}",
    "semicolons": ("gene,Pre,Pre,1h,1h\n" + BODY).replace(",", ";").replace(".", ","),
    "write.csv": '"",Pre,Pre,1h,1h\n' + BODY,
    "write.table": ("Pre,Pre,1h,1h\n" + BODY).replace(",", " "),
    "GEO": f"!taxid,1,1,1,1\n!begin\nID_REF,Pre,Pre,1h,1h\n{BODY}!end".replace(",", "\t"),
    "empty columns": "".join(f",{row},,\n" for row in f"gene,Pre,Pre,1h,1h\n{BODY}".split()),
}


@pytest.mark.parametrize("text", LAID_OUT.values(), ids=LAID_OUT)
def test_expression_tables(read, text):
    sheet = read(text)
    assert grouped(sheet) == {"Pre": [[1, 2], [5, 6.5]], "1h": [[3, 4], [7, 8]]}
    assert list(sheet.labels.values()) == [("NA", "T")]


def test_annotation_is_text_even_where_it_looks_like_numbers(read):
    sheet = read('EntrezID,Chr,about,s1\n7157,17,"p53, 2 forms",NA\n007,X,,3\n9,1,kinase,4')
    assert sheet.label("entrezid") == ("7157", "007", "9")
    assert list(sheet.labels) == ["EntrezID", "Chr", "about"]
    np.testing.assert_array_equal(sheet.grouped()["s1"], [[np.nan], [3], [4]])
    assert sheet.lines.tolist() == [2, 3, 4]


def test_a_separator_in_some_text_is_not_the_separator(read):
    assert grouped(read("gene,about,a\nx,one;2,3\ny,,4\nz,,5")) == {"a": [[3], [4], [5]]}


def test_headers_that_are_numbers(read):
    assert grouped(read("gene,0,1.5\na,1,2")) == {"0": [[1]], "1.5": [[2]]}
    sheet = read(",WT,,KO,\ngene,0,3,0,3\na,1,2,3,4")
    assert list(sheet.grouped()) == ["WT 0", "WT 3", "KO 0", "KO 3"]
    assert sheet.columns[1].headers == ("WT", "3")


def test_steady_states_keep_their_names_under_a_row_of_groups(read):
    sheet = read(",Metabolites,,Fluxes\ncondition,A (mM),A_sd,v\n1,2,0.5,NA\n2,3,0.25,9")
    assert sheet.labels == {"condition": ("1", "2")}
    assert [one.name for one in sheet.columns] == ["A", "v"]
    assert sheet.columns[0].sd.tolist() == [0.5, 0.25]


@pytest.mark.parametrize("first", ["a,NA,NA", "a,,", ",1,2", "a,1,2"])
def test_the_first_row_is_not_taken_for_a_header(read, first):
    assert len(read(f"gene,s1,s2\n{first}\nb,3,4").lines) == 2


def test_a_species_named_t_can_be_kept_from_being_the_time(read):
    assert grouped(read("A,T\n1,2", time=False)) == {"A": [[1]], "T": [[2]]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gene,a,b\nx,<0.01,<0.01\ny,1,2", "line 2, column 2: '<0.01' under 'a' is a limit"),
        ("gene,a\nx,1\ny,2\nz,#DIV/0!", "line 4, column 2: .* not a number"),
        ("gene,a\nx,1,5\ny,2,5", "line 2, column 3: '5' has no header"),
        ("gene,a,b,\nx,1,2,0.5\ny,2,4,0.5", "line 2, column 4: '0.5' has no header"),
        ("x,1,2\ny,3,4", "no row is a header"),
    ],
)
def test_faults(read, text, cause):
    with pytest.raises(rc.InputError, match=cause):
        read(text)


def test_whoever_needs_a_time_course_is_told_of_the_missing_column(tmp_path):
    (path := tmp_path / "data.csv").write_text("Zeit,A\n0,1")
    with pytest.raises(rc.InputError, match=r"data\.csv, line 1: .* a column 'time' or 't'"):
        rc.load_data(path)


CELL = st.integers(0, 3) | st.floats(-9, 9) | st.just(np.nan)


@given(
    st.lists(st.tuples(CELL, CELL), max_size=5),
    st.sampled_from(["a,b", "a,a", "0,1"]),
    st.sampled_from(["g{}", "{}"]),
)
def test_no_row_is_lost_whatever_its_values(read, rows, header, label):
    rows = [*rows, (0.5, 0.25)]
    body = "".join(f"\n{label.format(n)},{a},{b}" for n, (a, b) in enumerate(rows))
    columns = read(f"gene,{header}{body}").columns
    np.testing.assert_array_equal(np.column_stack([one.values for one in columns]), rows)


@needs_data
def test_a_published_gene():
    sheet = rc.load_any_data(DATA / "small" / "a01a.csv")
    assert sheet.labels == {"replicate": tuple("12345")}
    assert list(sheet.grouped()) == ["Pre", "Sal", "1h", "3h", "6h", "24h"]
    assert sheet.columns[-1].values[-1] == -0.047
