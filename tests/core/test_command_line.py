import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ratecraft as rc
from ratecraft.cli import main
from studies import EXAMPLES, decay, table, write_study


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path)

    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        output = capsys.readouterr()
        assert stop.value.code == status, output.err
        return output

    return call


def start(*arguments, plugin=None, folder=None):
    """The real program, with a third party's plugin installed if its source is given."""
    if plugin:
        (folder / "third-1.0.dist-info").mkdir()
        (folder / "third-1.0.dist-info/METADATA").write_text("Name: third\nVersion: 1.0\n")
        (folder / "third-1.0.dist-info/entry_points.txt").write_text("[ratecraft]\nthird = third\n")
        (folder / "third.py").write_text(plugin)
    environment = os.environ | {"PYTHONPATH": str(folder or "")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, **pipes)


def test_fit_needs_only_a_model_and_data(cli):
    out, err = cli("fit", "model.kin", "data.csv", "--json")
    summary = json.loads(out)
    assert summary["fit"]["parameters"]["k"] == pytest.approx(0.3, rel=1e-4)
    assert summary == json.loads(Path("runs/model-1/summary.json").read_text())
    assert "starting at 0: B" in err
    assert list(Path("runs/model-1/fit").glob("*.png"))


def test_run_prints_the_estimates_and_takes_flags(cli):
    flags = ("-o", "out", "--seed", 7, "--workers", 1, "--set", "parameters.k=[1e-2, 0.25]")
    out, _ = cli("run", "run.yaml", *flags)
    assert "0.25" in out
    assert "bound" in out
    assert json.loads(Path("out/summary.json").read_text())["seed"] == 7


def test_the_flags_of_fit_reach_its_step(cli):
    flags = ("--optimizer", "pso", "--target", 1e3, "--time-limit", 50)
    cli("fit", "model.kin", "data.csv", *flags, "-o", "out")
    [step] = json.loads(Path("out/configuration.json").read_text())["steps"]
    assert (step["fit"]["target"], step["fit"]["time_limit"]) == (1e3, 50)
    assert "pso" in json.dumps(step["fit"]["optimizer"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.yaml", "missing.yaml"),
        ("run .", "directory"),
        ("run run.yaml --set seed", "KEY=VALUE"),
        ("run run.yaml --set sed=1", "Did you mean 'seed'"),
        ("run run.yaml -o .", "overwrites nothing"),
        ("run run.yaml -o data.csv/out", "cannot make"),
        ("run run.yaml --seed x", "--seed"),
        ("fit model.kin", "MODEL DATA"),
        ("fit data.csv model.kin", "data.csv: no installed model-source"),
        ("fit model.kin data.csv --optimizer nope", "nope"),
        ("simulate model.kin", "give one of"),
        ("simulate model.kin --end 1", "'k'"),
        ("simulate model.kin --end 1 --set k=x", "'x' is not a number"),
        ("simulate model.kin --end 1 --set k=1 --set k=2", "twice"),
        ("simulate model.kin --end 1 --set k=1 --select [Z]", "'Z'"),
        ("convert model.kin model.doc", "known: "),
        ("convert model.kin problem.yaml", "a model alone"),
    ],
)
def test_bad_input_exits_with_2(cli, arguments, message):
    out, err = cli(*arguments.split(), status=2)
    assert message in err
    assert not out
    assert not Path("runs").exists()


def test_a_failed_run_exits_with_1(cli):
    Path("blast.ode").write_text("dA/dt = A^2\nA(0) = 1")
    assert "Error: " in cli("simulate", "blast.ode", "--end", 2, status=1).err


def test_simulate_prints_a_table(cli):
    values = ("--set", "k=0.3", "--set", "[A]=10")
    out, _ = cli("simulate", "model.kin", "--end", 0.4, "--points", 5, *values, "--select", "[A]")
    header, *rows = out.splitlines()
    assert (header, rows[3][:4]) == ("time,[A]", "0.3,")
    times, course = np.loadtxt(rows, delimiter=",").T
    assert course == pytest.approx([decay(t) for t in times])
    cli("simulate", "model.kin", "--steady-state", *values, "-o", "end.csv")
    assert np.loadtxt("end.csv", delimiter=",", skiprows=1) == pytest.approx([0, 10], abs=1e-5)


def test_check_shows_equations_columns_and_unknowns(cli, tmp_path):
    assert "dalloocimene/dt = k2*pinene - k3*alloocimene - k4*alloocimene + k5*dimer" in (
        cli("check", EXAMPLES / "pinene/pinene.kin").out
    )
    write_study(tmp_path, "parameters: {k: [0.1, 1]}", data=table("time,[A]", lambda t: [decay(t)]))
    out, _ = cli("check", "run.yaml")
    for line in ("dA/dt = -k*A", "[A] -> [A]  (5 values", "k in [0.1, 1], log", "at 0: B"):
        assert line in out.replace("-(k*A)", "-k*A")
    assert "[A] -> [A]" in cli("check", "model.kin", "data.csv").out
    assert not Path("runs").exists()


def test_convert_replaces_a_file_only_when_asked(cli):
    Path("out.xml").write_text("mine")
    cli("convert", "model.kin", "out.xml", status=2)
    assert Path("out.xml").read_text() == "mine"
    cli("convert", "model.kin", "out.xml", "--force")
    course = rc.simulate(rc.load_model("out.xml"), [2], {"k": 0.3}, {"A": 10, "B": 0})
    assert course["A"] == pytest.approx([decay(2)], rel=1e-5)


def test_a_problem_keeps_its_likelihood_as_petab(cli):
    cli("convert", EXAMPLES / "jak-stat/run.yaml", "petab/problem.yaml")
    own, written = map(rc.load_problem, (EXAMPLES / "jak-stat/run.yaml", "petab/problem.yaml"))
    assert written.objective(written.nominal) == pytest.approx(own.objective(own.nominal), abs=1e-4)


def test_help_imports_nothing_heavy():
    out, err = start("-X", "importtime", "-m", "ratecraft", "--help").communicate()
    assert "simulate" in out
    assert not {"numpy", "pydantic", "pluggy"} & {line.split()[-1] for line in err.splitlines()}


def test_a_broken_plugin_is_named_and_the_rest_work(tmp_path):
    process = start("-m", "ratecraft", "plugins", plugin="import not_there", folder=tmp_path)
    out, err = process.communicate()
    assert process.returncode == 0
    assert "pso" in out
    assert "Plugin 'third' failed to load: ModuleNotFoundError" in err


WAITING = """
import time
from ratecraft import Step
from ratecraft.hooks import hookimpl

class Wait(Step):
    name = "wait"

    def run(self, context):
        print("waiting", flush=True)
        time.sleep(60)

@hookimpl
def ratecraft_components():
    return [Wait]
"""


def test_ctrl_c_exits_cleanly(tmp_path):
    (tmp_path / "run.yaml").write_text("steps: [wait]")
    process = start("-m", "ratecraft", "run", "run.yaml", plugin=WAITING, folder=tmp_path)
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(signal.SIGINT)
    _, err = process.communicate()
    assert process.returncode == 130
    assert "Traceback" not in err
    assert "interrupted" in (tmp_path / "runs/run-1/run.json").read_text()


def test_check_applies_settings_to_a_model_alone(cli):
    assert "A = 3" in cli("check", "model.kin", "--set", "initial.A=3").out


@pytest.mark.parametrize("flags", [("--end", "inf"), ("--end", 1, "--set", "k=nan")])
def test_simulate_refuses_numbers_that_are_not_finite(cli, flags):
    assert "must be finite" in cli("simulate", "model.kin", *flags, status=2).err


def test_convert_keeps_a_measured_input_or_says_that_it_cannot(cli):
    Path("fed.ode").write_text("A' = k*u; A = 0; k = 1; u = 100")
    Path("fed.yaml").write_text("model: fed.ode\ndata: fed.csv\ninputs: {u: {column: w}}")
    Path("fed.csv").write_text("time,A,w\n0,0,0\n2,3,4\n")
    cli("convert", "fed.yaml", "fed.xml")
    assert rc.simulate(rc.load_model("fed.xml"), [2])["A"] == pytest.approx(4)

    Path("fed.csv").write_text("time,A,w,condition\n1,1,1,low\n2,3,4,high\n")
    assert "left out" in cli("convert", "fed.yaml", "fed.ant").err


def test_every_command_shows_what_a_source_assumed(cli):
    Path("bound.ant").write_text("A -> ; k*A; A = 1; k = 1; constraint: A > 0")
    Path("bound.csv").write_text("time,A\n1,0.4\n2,0.1\n")
    for command in ("check", "simulate --end 1", "convert bound.kin", "fit bound.csv"):
        name, *rest = command.split()
        assert "constraints are not checked" in cli(name, "bound.ant", *rest).err
