import math
import re
from pathlib import Path

import pytest

import ratecraft as rc
from ratecraft.cli import main
from sbml_text import write

ROWS = "".join(f"\n{t},{2 * math.exp(-t / 4):.3f},dose: 1,0.5" for t in range(1, 7))


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my model.kin").write_text("α -> B : k")
    Path("null").mkdir()
    Path("data.csv").write_text("Time (h),α,condition,OD" + ROWS)


def init(*words, model="my model.kin"):
    with pytest.raises(SystemExit) as stopped:
        main(["init", model, "data.csv", *words])
    return stopped.value.code


def test_the_configuration_runs_from_its_own_folder(capsys):
    assert init("-o", "null/run.yaml") == 0
    assert "Column 'OD' matches nothing" in capsys.readouterr().err
    found = rc.run("null/run.yaml", "out").summary["fit"]["parameters"]
    assert (found["k"], found["α"]) == pytest.approx((0.25, 2), rel=0.01)


def test_it_poses_the_problem_that_the_two_files_do_and_its_suggestions_are_valid():
    assert init() == 0
    plain = rc.load_problem(
        {"model": "my model.kin", "data": {"path": "data.csv", "ignore": ["OD"]}}
    )
    assert rc.load_problem("run.yaml").parameters == plain.parameters
    text = re.sub(r"(?:# |\{\}  # )((?:\S+: )?\{bounds.*)", r"\1", Path("run.yaml").read_text())
    Path("run.yaml").write_text(text)
    assert set(rc.load_problem("run.yaml").parameter_names) == set(plain.parameter_names)


def test_a_file_is_replaced_only_by_force():
    Path("run.yaml").write_text("mine")
    assert (init(), Path("run.yaml").read_text()) == (2, "mine")
    assert init("--force") == 0


def test_columns_that_need_formulas_give_a_draft_and_an_error(capsys):
    Path("data.csv").write_text("time,blot\n1,2")
    assert init() == 2
    assert "needs editing" in capsys.readouterr().err
    assert "  # blot: scale" in Path("run.yaml").read_text()


@pytest.mark.parametrize(
    "text", ["time,α\n1,<2", "time,B,α (mM)\n1,1,BLQ", "time,B,α_sd,α\n1,1,?,1"]
)
def test_an_unreadable_table_gives_no_file(text):
    Path("data.csv").write_text(text)
    assert (init(), Path("run.yaml").exists()) == (2, False)


def table(header, row, times=range(1, 7)):
    rows = (row.format(t=t, a=f"{2 * math.exp(-t / 4):.4f}") for t in times)
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table("time,sample,Date,α", "{t},s{t},2024-05-01,{a}"), ()),
        (table("time,rep,well,α", "{t},1,A1,{a}\n{t},2,A2,{a}"), ()),
        (table("time,species,value,unit", "{t},α,{a},mM\n{t},OD,0.{t},-"), ()),
        (table("time,α,OD_rep1,OD_rep2,OD_rep1_sd", "{t},{a},{t}.1,{t}.2,1"), ()),
        (table("Zeit,α,OD", "{t},{a},1"), ("--set", "data.time=Zeit")),
    ],
)
def test_tables_with_more_than_the_model_needs_give_a_file_that_runs(text, words):
    Path("data.csv").write_text(text)
    assert init(*words) == 0
    problem = rc.load_problem("run.yaml")
    assert [one.name for one in problem.study.dataset.observables] == ["α"]
    rows = problem.study.dataset.measurements
    assert rows.value == pytest.approx(2 * math.e ** (-rows.time / 4), abs=1e-4)


@pytest.mark.parametrize("levels", [("none", "drug"), (0, 10)])
def test_experiments_are_not_pooled_by_leaving_a_column_out(levels, capsys):
    rows = "\n".join(f"{{t}},{level},{{a}}" for level in levels)
    Path("data.csv").write_text(table("time,treatment,α", rows))
    assert init() == 2
    assert "'treatment' may tell experiments apart" in capsys.readouterr().err
    with pytest.raises(rc.InputError, match="treatment"):
        rc.load_problem("run.yaml")


def test_a_model_in_seconds_is_taken_at_its_word():
    model = rc.load_model("A -> : k").replace(time_unit=1)
    Path("m.xml").write_text(write(model))
    Path("data.csv").write_text(table("Time (min),A", "{t},{a}"))
    assert init(model="m.xml") == 0
    assert rc.load_problem("run.yaml").study.dataset.measurements.time[0] == 60


def test_samples_with_no_time_are_at_steady_state_unless_a_column_may_be_the_time():
    Path("my model.kin").write_text("-> A : s\nA -> : k\ns = 2")
    Path("data.csv").write_text("sample,A\na,3.9\nb,4.1\nc,4.0")
    assert init() == 0
    assert rc.run("run.yaml", "out").summary["fit"]["parameters"]["k"] == pytest.approx(0.5, 0.01)
    Path("data.csv").write_text("Zeit,A\n1,3.9\n2,4.1")
    assert init("--force") == 2


def test_paths_hold_from_a_linked_folder():
    Path("null/deep").mkdir()
    Path("link").symlink_to("null/deep")
    assert init("-o", "link/run.yaml") == 0
    assert "k" in rc.load_problem("link/run.yaml").parameter_names
