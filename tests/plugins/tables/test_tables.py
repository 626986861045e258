import math
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratecraft as rc
from public_data import DATA, needs_data
from ratecraft.expression import amount, concentration, symbol
from ratecraft_tables.source import TableSource

CLEAN = "time,NA,NA_sd,NO\n0,1.5,0.1,\n2.5,-0.25,0.2,1234.5\n1000,,,0.003\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def read(text, **options):
        path.write_text(text, "utf-8", newline="")
        return TableSource(**options).read(path)

    return read


def rows(data):
    """Each measurement as (observable, condition, replicate, time, value)."""
    m = data.measurements
    return [
        (data.observables[o].name, data.experiments[e].name, data.replicates[r], time, value)
        for o, e, r, time, value in zip(
            m.observable, m.experiment, m.replicate, m.time, m.value, strict=True
        )
    ]


def test_a_clean_table(read):
    data = read(CLEAN)
    assert rows(data) == [
        ("NA", "", "", 0, 1.5),
        ("NA", "", "", 2.5, -0.25),
        ("NO", "", "", 2.5, 1234.5),
        ("NO", "", "", 1000, 0.003),
    ]
    np.testing.assert_array_equal(data.measurements.sd, [0.1, 0.2, np.nan, np.nan])
    assert data.notes == ()


SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "grouped digits": "time;NA;NA_sd;NO\n0;1,5;0,1;\n2,5;-0,25;0,2;1.234,5\n1 000;;;3E-3",
    "quoted": 'time,"NA",NA_sd,NO\n0,"1.5",0.1,""\n2.5,−0.25,.2,"1,234.5"\n1e3,,,0.003',
    "aligned": "# time  NA  NA_sd  NO\n0  1.5  0.1  NA \n2.5 -0.25 0.2 1234.5\n1000 NA NA 0.003",
    "Windows": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": 'Time, dose and response\nRun 3; 5" plate,,,\n\n' + CLEAN,
    "empty rows and columns": ",,,,,,\n" + "".join(f",{x},,\n,,\n\n" for x in CLEAN.split()),
    "stray spaces": CLEAN.replace(",", " ,\u00a0"),
    "other case": CLEAN.replace("time", "TIME").replace("NA_sd", "na_SD"),
    "units": CLEAN.replace("time,NA,NA_sd,NO", "Time (min),NA (mM),NA (SD),NO [µmol/L]"),
    "t": CLEAN.replace("time", "t"),
    "unsorted": "NA_sd,NA,time,NO\n,,1000,0.003\n0.1,1.5,0,\n0.2,-0.25,2.5,1234.5",
    "words for missing": CLEAN.replace("0.1,", "0.1,n.d.").replace(",,,", ",NA,#N/A,"),
    "row numbers": ",time,NA,NA_sd,NO\n0,0,1.5,0.1,\n1,2.5,-0.25,0.2,1234.5\n2,1000,,,0.003",
    "comments": CLEAN.replace("\n1000", "\n# a day later, 20 °C\n1000"),
    "remarks": "".join(f"{line},Notes\n" for line in CLEAN.split()),
    "unobserved species": CLEAN.replace("\n", ",\n").replace("NO,", "NO,X"),
    "a row of units": CLEAN.replace("NO\n", "NO\nmin,mM,mM,-\n"),
    "mean and sd below": CLEAN.replace("NA_sd,NO\n", ",NO\n,mean,SD,mean\n"),
    "names above": CLEAN.replace("time,NA,NA_sd,NO", ",NA,,NO\ntime,mean,SD,mean"),
    "long": "Time,Observable,Value,SD\n2.5,NA,-0.25,0.2\n1000,NO,0.003,\n0,NO,,\n"
    "0,NA,1.5,0.1\n2.5,NO,1234.5,\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text):
    assert read(text).replace(notes=(), time_unit=None) == read(CLEAN)


@pytest.mark.parametrize("header", ["Time (min)", "t [min]", "time_min", "time/min", "Time in min"])
def test_the_unit_of_time_is_kept(read, header):
    assert read(f"{header},A\n0,1").time_unit == "min"


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("time,A\n(h),mM\n0,1", None),
        ("Zeit [h],A\n0,1", "zeit"),
        ("Zeit [h],Zeit [d]\n0,1", "Zeit [h]"),
        ("h,A\n0,1", "h"),
        ("time (in h),A\n0,1", None),
    ],
)
def test_the_unit_of_time_is_found_wherever_it_stands(read, text, time):
    assert read(text, time=time).time_unit == "h"


@pytest.mark.parametrize("header", ["time", "t", "day"])
def test_a_species_named_t_is_not_the_time(read, header):
    assert rows(read(f"T,{header}\n100,2")) == [("T", "", "", 2, 100)]


def test_headers_become_formulas_and_stay_text(read):
    data = read("time,[A],amount(B),A (control),A (treated),=1+1,SD\n0,1,2,3,4,5,6")
    names = ["A (control)", "A (treated)", "=1+1", "SD"]
    expected = [concentration("A"), amount("B"), *map(symbol, names)]
    assert [observable.formula for observable in data.observables] == expected


@pytest.mark.parametrize(
    "text",
    [
        "time,replicate,A\n0,2,3\n0,1,1\n5,1.0,2\n5,2,4",
        "time,A\n0,1\n5,2\n0,3\n5,4",
        "time,A\n0,1\n0,3\n5,2\n5,4",
        "time,A,A\n0,1,3\n5,2,4",
        "time,A,\n,1,2\n0,1,3\n5,2,4",
        ",A,\ntime,rep 1,rep 2\n0,1,3\n5,2,4",
        "time,A_rep1,A (rep 2)\n0,1,3\n5,2,4",
    ],
)
def test_replicates(read, text):
    expected = [("1", 0, 1), ("1", 5, 2), ("2", 0, 3), ("2", 5, 4)]
    assert [row[2:] for row in rows(read(text))] == expected


def test_series_of_different_lengths_stay_whole(read):
    data = read("time,A\n0,1\n1,1\n0,2\n1,2\n2,2")
    assert [(row[2], row[4]) for row in rows(data)] == [("1", 1)] * 2 + [("2", 2)] * 3


def test_series_that_start_at_different_times_stay_whole(read):
    data = read("time,A\n0,1\n1,1\n2,1\n1,2\n2,2\n3,2\n0,3\n1,3")
    assert all(int(row[2]) == row[4] for row in rows(data))


def test_repeated_headers_keep_their_own_deviations(read):
    data = read("time,A,A_sd,A,A_sd\n0,1,0.1,3,0.3")
    assert data.measurements.sd.tolist() == [0.1, 0.3]


def test_conditions_and_steady_states(read):
    data = read("Condition,time,A\nNA,0,1\ndose 10,inf,2\n dose 2,∞,3\nunused,0,\nNA,1,4")
    assert rows(data) == [
        ("A", "NA", "", 0, 1),
        ("A", "NA", "", 1, 4),
        ("A", "dose 2", "", math.inf, 3),
        ("A", "dose 10", "", math.inf, 2),
    ]
    assert len(data.experiments) == 3


def test_a_condition_in_another_spelling_is_the_same_unless_case_may_have_meaning(read):
    labels = ["CONTROL", "control", "control", "Aa", "aa", "trait\u00e9", "traite\u0301"]
    data = read("time,A,condition" + "".join(f"\n{n},1,{one}" for n, one in enumerate(labels)))
    assert [one.name for one in data.experiments] == ["Aa", "aa", "control", "traité"]


def test_a_long_table_keeps_its_rows_together_and_counts_its_lines(read):
    text = "time,A\n" + "".join(f"{n},{2 * n if n % 3 else ''}\n\n" for n in range(1000))
    assert [row[3:] for row in rows(read(text))] == [(n, 2 * n) for n in range(1000) if n % 3]
    with pytest.raises(rc.InputError, match="line 2002, column 2"):
        read(text + "1000,x")


def test_options(read):
    text = "Zeit;A;B;B_sd;well\n1.000;1,234;2;0;A1"
    options = {"time": "zeit", "ignore": ["B", "well"]}
    assert rows(read(text, decimal=",", **options)) == [("A", "", "", 1000, 1.234)]
    assert rows(read(text, decimal=".", **options)) == [("A", "", "", 1, 1234)]
    with pytest.raises(rc.InputError, match=r"no column 'wel' to ignore\. Did you mean 'well'"):
        read(text, time="Zeit", ignore=["wel"])


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("title\n\ntime,A,B\n\n0,1,<0.01", 5, 3, "'<0.01' under 'B' is a limit"),
        ('time,A\n0,0.5\n1,"1,234"', 3, 2, "could be 1.234 or 1234"),
        ("time;A\n0;1,234", 2, 2, "could be 1.234 or 1234"),
        ("time;A\n0;1.234", 2, 2, "could be 1.234 or 1234"),
        ("time;A\n0;0,5\n1;1.234", 3, 2, "could be 1.234 or 1234"),
        ("time;A\n0;0,5\n1;0.5", 3, 2, "decimal mark"),
        ("time,A\n0,1_0", 2, 2, "not a number"),
        ("time,A\n0,#DIV/0!", 2, 2, "not a number"),
        ("time,A\n0:30,1", 2, 1, "not a number"),
        ("time,A\n0,inf", 2, 2, "finite"),
        ("time,A,A_sd\n0,1,0.1\n1,1,0", 3, 3, "above 0"),
        ("time,A,A_sd\n0,1,-1", 2, 3, "above 0"),
        ("time,Alpha,Alpa_sd\n0,1,1", 1, 3, "Did you mean 'Alpha'"),
        ("time,A,B\n0,1,2\n1,2", 3, 3, "has 2 cell"),
        ("time,A\n0,1,234", 2, 3, "has no header"),
        ("time,,A\n0,7,1", 2, 2, "no header"),
        ("time,A\n0,1\n,2", 3, 1, "a value, but no time"),
        ("time,condition,A\n0,a,1\n1,,2", 3, 2, "no 'condition'"),
        ("time,A,time,B\n0,1,0,2", 1, 3, "second time column"),
        (",control,treated\ntime,A,A\n0,1,2", 2, 3, "second row of headers"),
        ("time,A (mM),A (nM)\n0,1,2", 1, 3, "differ in their units"),
        ("time,species,value,dose\n0,A,1,5", 1, 4, "no place for a column 'dose'"),
        ("time,species,value\n0,,1", 2, 2, "no 'species'"),
        ('time,A,notes\n0,1,"oops\n1,2,\n', 2, None, "quotation marks"),
        ("time,A\n", 1, None, "no measured values"),
        ("A,B\nx,y", 1, None, "'time' or 't'"),
        ("time,0,5,10\nA,1,2,3", 1, 2, "Transpose"),
        ("time,A\n2024-05-01,1", 2, 1, "a date"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, line, column, cause):
    with pytest.raises(rc.InputError, match=cause) as caught:
        read(text)
    assert (caught.value.line, caught.value.column) == (line, column)


FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.dictionaries(st.tuples(st.sampled_from("abc"), FINITE), FINITE, min_size=1),
    st.sampled_from([",.", "\t.", "\t,", ";,", ";."]),
)
def test_numbers_read_back_exactly_from_rows_in_any_order(read, table, marks):
    separator, decimal = marks
    lines = [separator.join([c, f"{t:.17e}", f"{v:.17e}"]) for (c, t), v in table.items()]
    text = "\n".join([separator.join(["condition", "time", "A"]), *lines]).replace(".", decimal)
    assert rows(read(text)) == sorted(("A", c, "", t, v) for (c, t), v in table.items())


HEADERS = st.sampled_from(["A", "A_sd", "sd", "condition", "replicate", "species", "value", ""])
CELLS = st.sampled_from(["0", "1", "2.5", "1,234", "0,5", "", "NA", "inf", "-1", "x", '"', "#"])


@st.composite
def untidy_tables(draw):
    key = draw(st.sampled_from(["time", "time", "gene", ""]))
    header = draw(st.permutations([key, *draw(st.lists(HEADERS, max_size=4))]))
    body = draw(st.lists(st.lists(CELLS, min_size=len(header), max_size=len(header)), max_size=4))
    return "\n".join(map(draw(st.sampled_from(",;\t ")).join, [header, *body]))


@settings(max_examples=300)
@given(untidy_tables() | st.text())
def test_any_text_ends_in_a_table_or_an_input_error(read, text):
    with suppress(rc.InputError):
        table = read(text)
        assert len(table.columns if table.kind == "sheet" else table.measurements) > 0


def test_reading_a_table_does_not_import_pandas(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    program = (
        "import pathlib, sys, ratecraft_tables\n"
        "ratecraft_tables.TableSource().read(pathlib.Path('data.csv'))\n"
        "sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


@needs_data
def test_published_measurements():
    data = TableSource().read(DATA / "small" / "swameye2003.csv")
    assert [observable.name for observable in data.observables] == ["pEpoR", "pSTAT", "tSTAT"]
    assert np.isfinite(data.measurements.sd).sum() == 32


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("time_msec,A", "msec"),
        ("Time: min,A", "min"),
        ("Time - min.,A", "min"),
        ("Time ( h ),A", "h"),
        ("Time,A\nsec.,mM", "sec"),
        ("h,mM\nTime,A", "h"),
        ("\u200btime,A\u200b", None),
    ],
)
def test_the_unit_of_time_is_found_wherever_the_header_has_it(read, header, unit):
    data = read(f"{header}\n1,2\n2,n.d")
    assert (data.time_unit, rows(data)) == (unit, [("A", "", "", 1, 2)])


@pytest.mark.parametrize("header", ["time,A,SD,B,SD", "time,A_mean,A_sd,B (mean),B (SD)"])
def test_deviations_beside_their_means(read, header):
    assert read(f"{header}\n0,1,0.1,2,0.2") == read("time,A,A_sd,B,B_sd\n0,1,0.1,2,0.2")
    assert rows(read(f"{header}\n0,1,0.1,2,0.2", ignore=["A"])) == [("B", "", "", 0, 2)]


def test_ignore_takes_an_observable_of_the_long_layout(read):
    text = "time,species,value\n0,OD,7\n0,A,1"
    assert rows(read(text, ignore=["OD"])) == [("A", "", "", 0, 1)]
    with pytest.raises(rc.InputError, match="no column 'B'"):
        read(text, ignore=["B"])
