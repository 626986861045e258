"""Contract tests for components. Each raises `AssertionError` where its contract is broken."""

import inspect
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ratecraft import registry
from ratecraft.arrays import Floats
from ratecraft.component import Component
from ratecraft.errors import InputError
from ratecraft.formats import DataSource, ModelSource, ModelWriter
from ratecraft.loading import load_any_data, load_any_model
from ratecraft.model import Model
from ratecraft.objective import Objective
from ratecraft.run_result import load_result
from ratecraft.runner import load_problem, run
from ratecraft.sampling import Sampler
from ratecraft.search import BatchFunction, Budget, Optimizer, Search
from ratecraft.simulating import simulate
from ratecraft.simulator import Simulator
from ratecraft.step import Step

_TIMES = np.linspace(0, 4, 21)
_NOISE = 0.05 * np.random.default_rng(0).standard_normal(len(_TIMES))
DECAY = Model.model_validate(
    {
        "species": [{"name": "A", "initial": 10}],
        "parameters": [{"name": "k", "value": 0.5}],
        "reactions": [{"name": "decay", "reactants": [{"species": "A"}], "rate": "k*A"}],
    }
)
STUDY: Mapping[str, Any] = {
    "model": DECAY,
    "data": {
        "kind": "time-course",
        "observables": [{"name": "A", "formula": "A"}],
        "measurements": {
            "observable": [0] * len(_TIMES),
            "time": _TIMES,
            "value": 10 * np.exp(-0.5 * _TIMES) + _NOISE,
        },
    },
    "parameters": {"k": [0.01, 10]},
}
"""A configuration with noisy measurements of `DECAY`."""


def check_component(component: type[Component]) -> None:
    """It is installed under its name, and its help and schema can be made."""
    installed = [one for classes in registry.supplied().values() for one in classes]
    assert component in installed, "no installed plugin's `ratecraft_components` returns it"
    rivals = [one for one in installed if (one.kind, one.name) == (component.kind, component.name)]
    assert rivals == [component], f"the name '{component.name}' is taken"
    assert not inspect.isabstract(component), "a method is missing"
    assert component.__doc__, "its docstring is its help"
    for name, option in component.model_json_schema().get("properties", {}).items():
        assert option.get("description"), f"the option '{name}' needs a docstring"


def check_optimizer(optimizer: Optimizer) -> None:
    """It nears a bowl's bottom beside failing points, whatever the sign, and follows its seed."""
    _check_options(optimizer)

    def best(offset: float) -> Floats:
        def bowl(sets: Floats) -> Floats:
            depth = np.square(sets - [1, -2]).sum(axis=1) + offset
            return np.where(sets[:, 0] < -4, np.inf, depth)

        search = Search(BatchFunction(bowl, [(-5, 5)] * 2), Budget(max_evaluations=5000), seed=1)
        search.run(optimizer.minimize)
        assert search.evaluations <= 5000, "it goes on after the budget is spent"
        return search.box.natural(search.conclude().point)

    for offset in (0, -1000):
        assert np.allclose(best(offset), [1, -2], atol=0.3), "it misses the minimum of a bowl"
    assert np.array_equal(best(0), best(0)), "it must draw from `search.rng` alone"


def check_source(source: ModelSource | DataSource, sample: Path) -> None:
    """It claims and reads the sample, and answers any part of it with a result or a message."""
    _check_options(source)
    load: Callable[..., Any] = load_any_model if isinstance(source, ModelSource) else load_any_data
    document = load(sample, source.name, **dict(source))
    assert source.recognises(sample), "it does not recognise the sample"
    assert type(document).model_validate_json(document.model_dump_json()) == document
    content = sample.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        for end in np.unique(np.linspace(0, len(content), 25, dtype=int)):
            for tail in (b"", b"?\x00,("):
                (damaged := Path(folder, sample.name)).write_bytes(content[:end] + tail)
                try:
                    load(damaged, source.name, **dict(source))
                except InputError as error:
                    assert error.file, "a fault must name its file"
                except Exception as error:
                    cause = f"bad input must be an InputError, not {error!r}"
                    raise AssertionError(cause) from error


def check_model_writer(writer: ModelWriter) -> None:
    """What it writes of a kinetic model is read back with the same solution."""
    _check_options(writer)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"decay{writer.suffixes[0]}")).write_text(
            writer.write(DECAY), "utf-8"
        )
        model = load_any_model(path)
    assert isinstance(model, Model)
    assert np.allclose(simulate(model, _TIMES)["A"], 10 * np.exp(-0.5 * _TIMES), rtol=1e-4)


def check_simulator(simulator: Simulator) -> None:
    """It solves a decay, and a set that fails harms no other."""
    _check_options(simulator)
    problem = load_problem(
        {**STUDY, "objective": "least-squares", "simulator": simulator.as_choice()}
    )
    found = problem.predict([[0.5], [np.nan], [2.0]])
    assert np.allclose(found[[0, 2]], 10 * np.exp(-np.outer([0.5, 2], _TIMES)), rtol=1e-4)
    assert np.isnan(found[1]).all(), "a set that fails must be NaN"
    assert np.array_equal(found[2], problem.predict([2])), "a result must not depend on its batch"


def check_objective(objective: Objective, study: Mapping[str, Any] = STUDY) -> None:
    """Its values ignore their batch, a failure is `inf`, and its gradient is its values' slope."""
    _check_options(objective)
    problem = load_problem({**study, "objective": objective.as_choice()})
    middle = np.array([one.middle for one in problem.parameters])
    shifts = 1e-4 * middle * np.eye(len(middle))
    values = problem.objective([middle, middle * np.nan, *(middle + shifts), *(middle - shifts)])
    assert np.isfinite(values[0]) and values[1] == np.inf, "only a set that fails is `inf`"
    assert values[0] == problem.objective(middle), "a value must not depend on its batch"
    rises = np.subtract(*values[2:].reshape(2, -1))
    promised = 2 * shifts @ problem.gradient(middle)
    assert np.allclose(promised, rises, 0.01, 1e-7 * abs(values[0])), "its gradient is wrong"
    fit = {"objective": objective.as_choice(), "steps": [{"fit": {"repeats": 1}}]}
    with tempfile.TemporaryDirectory() as folder:
        found = run({**study, **fit}, folder).summary["fit"]["objective"]
    assert found <= values[0], "a fit must do no worse than the middle of the bounds"


def check_sampler(sampler: Sampler) -> None:
    """Its interval for the decay's rate is that of least squares."""
    _check_options(sampler)
    step = {"sample": {"sampler": sampler.as_choice(), "r_hat": 1.05}}
    with tempfile.TemporaryDirectory() as folder:
        found = run({**STUDY, "steps": [step]}, folder).summary["sample"]["parameters"]["k"]
    slopes = -10 * _TIMES * np.exp(-0.5 * _TIMES)
    error = _NOISE.std() / np.linalg.norm(slopes)
    assert abs(found["median"] - 0.5 - slopes @ _NOISE / (slopes @ slopes)) < error / 2
    assert 0.8 < (found["upper"] - found["lower"]) / (4.2 * error) < 1.25


def check_step(step: Step, study: Mapping[str, Any] = STUDY) -> None:
    """Its result follows the seed whatever the workers, and is stored whole."""
    _check_options(step)
    with tempfile.TemporaryDirectory() as folder:
        first, second = (
            run({**study, "steps": [step.as_choice()]}, Path(folder, str(count)), workers=count)
            for count in (1, 2)
        )
        assert first.summary == second.summary, "it must draw from `context.rng` alone"
        stored, fresh = (one.steps[step.name] for one in (load_result(first.folder), first))
    assert stored.model_dump_json() == fresh.model_dump_json()
    assert stored.arrays.keys() == fresh.arrays.keys()


def _check_options(component: Component) -> None:
    check_component(type(component))
    [options] = component.as_choice().values()
    assert type(component).model_validate(options) == component, "its options must survive JSON"
