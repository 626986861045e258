"""Each package's wheel, and a lean environment with a third party's plugin in it."""

import json
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MEMBERS = [ROOT / "core", *sorted((ROOT / "plugins").iterdir())]
NEEDED = ("core", "engine", "likelihood", "optimizers", "tables", "lab")

pytestmark = pytest.mark.conformance


def call(*command, folder=None, status=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def sources(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def borrow_libraries(folder):
    """Links all that is installed here but Ratecraft, whose entry points would add every plugin."""
    folder.mkdir()
    for home in site.getsitepackages():
        for entry in Path(home).glob("*"):
            if "ratecraft" not in entry.name and not (folder / entry.name).exists():
                (folder / entry.name).symlink_to(entry)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    built = tmp_path_factory.mktemp("wheels")
    for project in (ROOT, *MEMBERS, ROOT / "examples/plugin"):
        call(
            sys.executable,
            "-m",
            "hatchling",
            "build",
            "-t",
            "wheel",
            "-d",
            built,
            folder=project,
        )
    return {wheel.name.split("-")[0].removeprefix("ratecraft_"): wheel for wheel in built.iterdir()}


def test_the_standard_wheel_holds_every_member_and_requires_none(wheels):
    with zipfile.ZipFile(wheels["ratecraft"]) as archive:
        [metadata] = (name for name in archive.namelist() if name.endswith("/METADATA"))
        assert b"Requires-Dist: ratecraft" not in archive.read(metadata)
    parts = [sources(wheels[member.name.replace("-", "_")]) for member in MEMBERS]
    assert set().union(*parts) == sources(wheels["ratecraft"])
    assert all(any(name.endswith("/py.typed") for name in part) for part in parts)


def test_the_standard_wheel_fits_pinene(wheels, tmp_path, monkeypatch):
    borrow_libraries(tmp_path / "libraries")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "libraries"))
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    # With no index, pip also proves that every declared dependency is at hand.
    call(programs / "python", "-m", "pip", "install", "--no-index", wheels["ratecraft"])
    study = ROOT / "examples/pinene/run.yaml"
    summary = json.loads(call(programs / "ratecraft", "run", study, "--json", folder=tmp_path))
    assert summary["fit"]["objective"] == pytest.approx(19.872167)
    assert not summary["notes"][1:]


def test_a_few_wheels_fit_with_a_third_party_s_plugin(wheels, tmp_path):
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "lean")
    python, command = (tmp_path / "lean/bin" / name for name in ("python", "ratecraft"))
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    call(*install, "-c", ROOT / "constraints.txt", "pytest", *map(wheels.get, NEEDED))
    study = ROOT / "examples/plugin/run.yaml"
    fit = json.loads(call(command, "run", study, "--json", folder=tmp_path))["fit"]
    assert (fit["optimizer"], fit["objective"]) == ("cross-entropy", pytest.approx(19.872167))
    call(python, "-m", "pytest", "-p", "no:cacheprovider", "tests", folder=study.parent)
    listed = call(command, "plugins")
    assert "cross-entropy" in listed and "flows" in listed and "sbml" not in listed
    refusal = call(command, "run", study, "--set", "steps=[sample]", folder=tmp_path, status=2)
    assert "ratecraft-samplers" in refusal

    call(*install, "-c", ROOT / "constraints.txt", wheels["authoring"], wheels["report"])
    assert "Points in a round." in call(command, "schema")
    call(command, "run", study, "-o", "shown", folder=tmp_path)
    assert "cross-entropy" in (tmp_path / "shown/report.html").read_text("utf-8")
