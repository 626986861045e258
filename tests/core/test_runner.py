import csv
import json
import math
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import pytest

import ratecraft as rc
from public_data import DATA, needs_data
from ratecraft import registry
from ratecraft.formats import ModelSource
from ratecraft.result import StepResult, Table
from ratecraft.run_folder import RunFolder
from studies import TIMES, decay, plugin, table, write_study


class Draw(rc.Step):
    name: ClassVar[str] = "draw"
    label: str = "x"

    def run(self, context):
        context.progress(0.5, "half")
        summary = {"value": context.rng.random(), "seen": list(context.results), "top": math.inf}
        rows = ((self.label, -1.5), ("plain", None))
        tables = {self.label: Table(title="", columns=("@name", "value"), rows=rows)}
        return StepResult(summary=summary, tables=tables, findings=("Drawn.",))


class Halt(rc.Step):
    name: ClassVar[str] = "halt"
    by_user: bool = False

    def run(self, context):
        raise KeyboardInterrupt if self.by_user else rc.RunError("no luck")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def steps():
    with plugin(Draw, Halt):
        yield


def read(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def test_a_step_runs_without_model_or_data_and_prints_nothing(steps, capsys):
    told = []
    result = rc.run({"steps": ["draw"]}, progress=lambda *report: told.append(report))
    assert result.summary == read(result.folder / "summary.json")
    assert result.summary["draw"]["top"] is None
    assert result.summary["draw"]["findings"] == ["Drawn."]
    assert ("draw", 0.5, "half") in told
    assert capsys.readouterr() == ("", "")
    record = read(result.folder / "run.json")
    assert (record["format"], record["status"]) == (1, "finished")
    assert "numpy" in record["versions"]


def test_each_step_has_its_own_seeded_stream(steps):
    once = rc.run({"steps": ["draw"], "seed": 3}).summary
    twice = rc.run({"steps": ["draw", "draw"]}, seed=3).summary
    assert twice["draw"]["value"] == once["draw"]["value"] != twice["draw-1"]["value"]
    assert twice["draw"]["seen"] == ["draw"]
    assert rc.run({"steps": ["draw"], "seed": 4}).summary["draw"]["value"] != once["draw"]["value"]


def test_no_run_overwrites_another(steps, tmp_path):
    assert [rc.run({"steps": ["draw"]}).folder.name for _ in "ab"] == ["run-1", "run-2"]
    (tmp_path / "empty").mkdir()
    first = rc.run({"steps": ["draw"]}, "empty")
    for taken in ("empty", "empty/summary.json"):
        with pytest.raises(rc.InputError, match="overwrites nothing"):
            rc.run({"steps": ["draw"], "seed": 9}, taken)
    assert read(tmp_path / "empty/summary.json") == first.summary


def test_runs_that_begin_together_get_their_own_folders():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: RunFolder.claim(None, "a", False).path, range(40)))) == 40


def test_text_stays_text_and_files_stay_in_the_folder(steps):
    result = rc.run({"steps": [{"draw": {"label": "=1+1/../../x"}}]})
    [path] = (result.folder / "draw").glob("*.csv")
    assert list(csv.reader(path.read_text().splitlines())) == [
        ["'@name", "value"],
        ["'=1+1/../../x", "-1.5"],
        ["plain", ""],
    ]


@pytest.mark.parametrize(
    ("by_user", "error", "status"),
    [(False, rc.RunError, "failed"), (True, KeyboardInterrupt, "interrupted")],
)
def test_finished_steps_outlast_a_failure(steps, tmp_path, by_user, error, status):
    with pytest.raises(error):
        rc.run({"steps": ["draw", {"halt": {"by_user": by_user}}]}, "out")
    assert read(tmp_path / "out/run.json")["status"] == status
    assert "value" in read(tmp_path / "out/summary.json")["draw"]


def test_a_later_step_that_cannot_run_stops_the_first(steps, tmp_path):
    with pytest.raises(rc.InputError, match="needed: give"):
        rc.run({"steps": ["draw", "fit"]})
    assert not (tmp_path / "runs").exists()


def test_a_plugin_adds_to_a_step():
    def follow(step, result):
        return StepResult(summary={"value": 7, "more": step.name}, files={"a.txt": "text"})

    with plugin(Draw, ratecraft_after_step=follow):
        result = rc.run({"steps": ["draw"]})
    assert result.summary["draw"]["more"] == "draw"
    assert result.summary["draw"]["value"] < 1
    assert (result.folder / "draw/a.txt").read_text() == "text"


def test_a_fault_after_a_step_is_reported_and_costs_no_result():
    with plugin(Draw, ratecraft_after_step=lambda step: 1 / 0):
        result = rc.run({"steps": ["draw"]})
    assert "'trial' added nothing: ZeroDivisionError" in result.summary["draw"]["findings"][-1]
    assert (result.folder / "draw/x.csv").exists()


def test_two_plugins_cannot_share_a_name():
    class Rival(Draw):
        name: ClassVar[str] = "fit"

    with plugin(Rival):
        assert not isinstance(registry.create(rc.Step, "fit"), Rival)
        assert "'trial' each claim the step 'fit', which stays with" in registry.failures()[-1]


def test_a_source_adopts_a_live_object():
    class Numbers(ModelSource):
        name: ClassVar[str] = "numbers"
        suffixes: ClassVar = ()

        @classmethod
        def adopt(cls, live):
            return rc.Model(name=str(live)) if isinstance(live, complex) else None

    with plugin(Numbers):
        assert rc.load_model(2j).name == "2j"
        with pytest.raises(rc.InputError, match="takes a set"):
            rc.load_model(set())


@pytest.mark.parametrize("as_objects", [False, True])
def test_a_run_repeats_from_its_folder(tmp_path, monkeypatch, as_objects):
    data = table(
        "time,u,y,A", lambda t: [1, 3 * decay(t) + 0.01 * (t % 2), decay(t) - 0.01 * (t % 3)]
    )
    write_study(tmp_path, model="dA/dt = -k*u*A", data=data, suffix="ode")
    source = {
        "model": rc.load_model("model.ode") if as_objects else "model.ode",
        "data": rc.load_data("data.csv") if as_objects else "data.csv",
        "inputs": {"u": {"column": "u"}},
        "observables": {"y": "s*A"},
        "parameters": {"k": {"bounds": [0.01, 1], "prior": {"normal": [0.3, 1]}}},
    }
    first = rc.run(source, seed=5)
    course = rc.simulate(first.fitted_model, TIMES)["A"]
    assert course == pytest.approx([decay(t) for t in TIMES], abs=0.03)
    monkeypatch.chdir(first.folder)
    again = rc.run(first.folder / "configuration.json", workers=1)
    for key in ("objective", "parameters", "evaluations"):
        assert again.summary["fit"][key] == first.summary["fit"][key]


@needs_data
def test_the_parameters_of_a_petab_problem_can_be_bounded_and_fixed():
    [path] = DATA.glob("petab-problems/Boehm*/*.yaml")
    whole = rc.load_problem(path)
    values = dict(zip(whole.parameter_names, whole.nominal, strict=True))
    fixed = {name: values.pop(name) for name in ("k_phos", "sd_pSTAT5A_rel")}
    part = rc.load_problem({"problem": path, "parameters": fixed | {"k_exp_homo": [1e-3, 1]}})
    assert part.parameter_names == list(values)
    assert part.parameters[part.parameter_names.index("k_exp_homo")].upper == 1
    assert part.objective(part.nominal) == pytest.approx(138.22, abs=0.01)


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ("ratecraft_match_data", "no installed plugin matches a table"),
        ("ratecraft_propose_bounds", "no installed plugin proposes bounds for k"),
        ("ratecraft_joint_prior", "no installed plugin computes priors"),
    ],
)
def test_a_hook_that_no_plugin_answers_names_what_to_install(tmp_path, monkeypatch, hook, message):
    manager = registry.plugin_manager()
    unanswered = manager.subset_hook_caller(hook, [manager.get_plugin("likelihood")])
    monkeypatch.setattr(manager.hook, hook, unanswered)
    study = write_study(tmp_path, "parameters: {k: {prior: {normal: [1, 1]}}}")
    with pytest.raises(rc.InputError, match=f"{message}.*ratecraft-likelihood"):
        rc.load_problem(study).objective([1, 1, 1])
