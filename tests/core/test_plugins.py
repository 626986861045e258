"""Discovery of plugins, and the contracts that ours keep like anyone's."""

import os
import subprocess
import sys
from typing import ClassVar

import numpy as np
import pytest

import ratecraft as rc
from ratecraft import catalogue, registry, testing
from ratecraft.formats import ModelSource, ModelWriter, Source
from studies import EXAMPLES, plugin

COMPONENTS = [(name, one) for name, classes in registry.supplied().items() for one in classes]


def every(interface, *but):
    return [one for name, one in registry.components(interface).items() if name not in but]


@pytest.mark.parametrize(("supplier", "component"), COMPONENTS)
def test_every_component_is_documented_and_catalogued(supplier, component):
    testing.check_component(component)
    assert component.name in catalogue.STANDARD[supplier].split()
    if issubclass(component, Source) and supplier != "petab":
        assert all(map(catalogue.owner, component.suffixes))


@pytest.mark.parametrize("optimizer", every(rc.Optimizer))
def test_optimizers(optimizer):
    testing.check_optimizer(optimizer())


@pytest.mark.parametrize("sampler", every(rc.Sampler))
def test_samplers(sampler):
    testing.check_sampler(sampler())


@pytest.mark.parametrize("simulator", every(rc.Simulator, "function"))
def test_simulators(simulator):
    testing.check_simulator(simulator())


@pytest.mark.parametrize("name", ["gaussian", "least-squares", "increments"])
def test_objectives(name):
    testing.check_objective(registry.create(rc.Objective, name))


@pytest.mark.parametrize("name", ["fit", "ranges", "profile", "sample"])
def test_steps(name):
    testing.check_step(registry.create(rc.Step, name))


@pytest.mark.parametrize("writer", [w for w in every(ModelWriter) if w.model_kind == "kinetic"])
def test_model_formats(writer, tmp_path):
    testing.check_model_writer(writer())
    (sample := tmp_path / f"decay{writer.suffixes[0]}").write_text(writer().write(testing.DECAY))
    testing.check_source(registry.create(ModelSource, writer.name), sample)


def test_data_formats():
    source = registry.create(rc.formats.DataSource, "csv")
    testing.check_source(source, EXAMPLES / "pinene/pinene.csv")


class Unseeded(rc.Optimizer):
    """Draws from a generator of its own."""

    name: ClassVar[str] = "unseeded"

    def minimize(self, search):
        search.evaluate(np.random.default_rng().random((4990, 2)) * 0.2 + [0.5, 0.2])


class Careless(ModelSource):
    """Lets Python's own errors out."""

    name: ClassVar[str] = "careless"
    suffixes: ClassVar = (".n",)

    def parse(self, text, path=None):
        return rc.Model(name=str(int(text)))


def test_broken_contracts_are_caught(tmp_path):
    (tmp_path / "a.n").write_text("12")
    with pytest.raises(AssertionError, match="no installed plugin"):
        testing.check_optimizer(Unseeded())
    with plugin(Unseeded, Careless):
        with pytest.raises(AssertionError, match=r"search\.rng"):
            testing.check_optimizer(Unseeded())
        with pytest.raises(AssertionError, match="must be an InputError"):
            testing.check_source(Careless(), tmp_path / "a.n")


CLAIM = """
import ratecraft as rc
from ratecraft.hooks import hookimpl
class Mine(rc.Optimizer):
    name = "{name}"
    def minimize(self, search): raise SystemExit("the wrong one ran")
@hookimpl
def ratecraft_components(): return [Mine]
"""
FAULTY = {
    "absent": "import a_library_that_is_missing",
    "future": "RATECRAFT_API = 2\n" + CLAIM.format(name="later"),
    "misspelt": CLAIM.format(name="typo").replace("_components", "_component"),
    "quitter": "raise SystemExit('no licence')",
    "instance": CLAIM.format(name="made").replace("[Mine]", "[Mine()]"),
    "abstract": CLAIM.format(name="half").replace("minimize", "minimise"),
    "optimizers": CLAIM.format(name="namesake"),
    "usurper": CLAIM.format(name="pso"),
    "twin_a": CLAIM.format(name="twin"),
    "twin_b": CLAIM.format(name="twin"),
}


def test_faulty_plugins_are_named_and_the_rest_work(tmp_path):
    info = tmp_path / "faulty-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    entries = "".join(f"{name} = {name}\n" for name in FAULTY)
    (info / "entry_points.txt").write_text(f"[ratecraft]\n{entries}")
    for name, source in FAULTY.items():
        (tmp_path / f"{name}.py").write_text(source)
    command = ["run", EXAMPLES / "pinene/run.yaml", "--set", "steps=[fit: {optimizer: pso}]"]
    done = subprocess.run(
        [sys.executable, "-m", "ratecraft", *command],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "fit.objective: 19.87" in done.stdout
    for warning in (
        "'absent' failed to load: ModuleNotFoundError",
        "'future' failed to load: ImportError: it targets API version 2",
        "'misspelt' failed to load",
        "'quitter' failed to load: SystemExit: no licence",
        "'instance' failed to load: TypeError: `ratecraft_components` must return classes",
        "'abstract' failed to load: TypeError: Mine lacks the method `minimize`",
        "'optimizers' failed to load: ValueError: Plugin name already registered",
        "'usurper' each claim the optimizer 'pso', which stays with 'optimizers'",
        "'twin_a' and 'twin_b' each claim the optimizer 'twin', so neither's is used",
    ):
        assert warning in done.stderr


@pytest.mark.parametrize(
    ("missing", "settings"),
    [
        ("samplers", {"steps": ["sample"]}),
        ("tellurium", {"model": "a.ant"}),
        ("dask", {"executor": "dask"}),
    ],
)
def test_a_missing_plugin_is_named_by_its_package(missing, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.ant").touch()
    module = registry.plugin_manager().unregister(name=missing)
    try:
        with pytest.raises(rc.InputError, match=f"The package ratecraft-{missing} supplies it"):
            rc.run({**testing.STUDY, **settings})
    finally:
        registry.plugin_manager().register(module, missing)
