"""Built wheels run the α-pinene fit from another folder. Nothing is downloaded."""

import json
import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.conformance

ROOT = Path(__file__).parents[2]
FOR_PINENE = ("engine", "likelihood", "optimizers", "tables", "text")
DISTRIBUTIONS = {
    "standard": [ROOT],
    "lean": [ROOT / "core", *(ROOT / "plugins" / name for name in FOR_PINENE)],
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(projects, folder):
    for project in projects:
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=project)
    return list(folder.glob("*.whl"))


def borrow_libraries(folder):
    """Links all that is installed here but Ratecraft, whose entry points would add every plugin."""
    folder.mkdir()
    for home in site.getsitepackages():
        for entry in Path(home).glob("*"):
            if "ratecraft" not in entry.name and not (folder / entry.name).exists():
                (folder / entry.name).symlink_to(entry)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_wheels_fit_pinene(distribution, tmp_path):
    wheels = build(DISTRIBUTIONS[distribution], tmp_path / "wheels")
    borrow_libraries(tmp_path / "libraries")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "libraries")}
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    # With no index, pip also proves that every declared dependency is at hand.
    run(programs / "python", "-m", "pip", "install", "--no-index", *wheels, env=environment)

    study = shutil.copytree(ROOT / "examples" / "pinene", tmp_path / "study")
    options = {"cwd": study, "env": environment}
    summary = json.loads(run(programs / "ratecraft", "run", "run.yaml", "--json", **options))
    assert summary["fit"]["objective"] == pytest.approx(19.872, abs=1e-3)
    assert ("sbml" in run(programs / "ratecraft", "plugins", **options)) == (len(wheels) == 1)


def test_the_standard_wheel_holds_every_member_and_requires_none(tmp_path):
    (wheel,) = build([ROOT], tmp_path)
    with zipfile.ZipFile(wheel) as archive:
        files = archive.namelist()
        (metadata,) = (archive.read(file) for file in files if file.endswith("/METADATA"))
    assert b"Requires-Dist: ratecraft" not in metadata
    for plugin in ROOT.glob("plugins/*/pyproject.toml"):
        assert f"ratecraft_{plugin.parent.name}/__init__.py" in files
