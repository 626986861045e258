import importlib
import runpy
import sys
import tomllib

import pytest

import ratecraft as rc
from ratecraft import registry
from ratecraft_authoring.new_plugin import NewPlugin

KINDS = ["optimizer", "model-source", "data-source", "objective", "sampler", "step"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_the_package_passes_its_own_test(kind, tmp_path, monkeypatch):
    NewPlugin(component_kind=kind, component_name="my-own").run()
    folder = tmp_path / "ratecraft-my-own"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    [(name, module)] = project["entry-points"]["ratecraft"].items()
    monkeypatch.syspath_prepend(folder / "src")
    registry.plugin_manager().register(importlib.import_module(module), name)
    try:
        [component] = registry.supplied()["my-own"]
        assert (component.kind, component.name) == (kind, "my-own")
        runpy.run_path(str(folder / f"tests/test_{module}.py"))["test_contract"]()
    finally:
        registry.plugin_manager().unregister(name=name)
        del sys.modules[module], sys.modules[f"{module}.component"]
    lines = (folder / f"src/{module}/component.py").read_text().count("\n")
    assert lines <= {"optimizer": 30}.get(kind, 40)


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("optimiser", "a", "Did you mean 'optimizer'"),
        ("optimizer", "../a", "no name for a plugin"),
        ("optimizer", "pso", "taken by ratecraft-optimizers"),
        ("step", "engine", "taken by ratecraft-engine"),
        ("step", "mine", "not an empty folder"),
    ],
)
def test_bad_requests_write_nothing(kind, name, message, tmp_path):
    (tmp_path / "ratecraft-mine").touch()
    with pytest.raises(rc.InputError, match=message):
        NewPlugin(component_kind=kind, component_name=name).run()
    assert len(list(tmp_path.iterdir())) == 1
