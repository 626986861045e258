import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from ratecraft import registry
from ratecraft.cli import main
from ratecraft.hooks import hookimpl
from ratecraft.search import Optimizer
from ratecraft.yaml_text import parse_yaml, read_yaml
from ratecraft_authoring.schema import configuration_schema

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(scope="module")
def validator():
    return Draft202012Validator(configuration_schema())


def test_the_command_prints_a_valid_schema(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["schema"])
    Draft202012Validator.check_schema(json.loads(capsys.readouterr().out))


def test_every_example_is_valid(validator):
    # The example of a third party's plugin names components that are not installed here.
    files = [one for one in EXAMPLES.glob("*/*.yaml") if one.parent.name != "plugin"]
    assert files
    assert [file for file in files if not validator.is_valid(read_yaml(file).data)] == []


@pytest.mark.parametrize(
    "text",
    [
        "parameters: {a: 1, b: [1, 2], c: , d: {bounds: ['1e-8', 1], prior: {normal: [0, 1]}}}",
        "observables: {y: s*A, z: {formula: A, noise: 0.1}}",
        "conditions: {low: {dose: 1, inputs: {u: {step: {at: 1, value: 2}}}}, none: }",
        "initial:",
        "data: {path: a.xlsx, sheet: plate, decimal: ','}",
        "objective: least-squares",
        "steps: [fit, {fit: }, {fit: {optimizer: multistart, starts: 5, time_limit: 3}}]",
        "steps: [{fit: {optimizer: {multistart: {starts: 5}}}}]",
    ],
)
def test_shorthands_are_valid(validator, text):
    validator.validate(parse_yaml(text, "test").data)


@pytest.mark.parametrize(
    "text",
    [
        "modle: a.kin",
        "parameters: {a: {bonds: [1, 2]}}",
        "parameters: {a: [1, 2, 3]}",
        "parameters: {a: many}",
        "data: {path: a.csv, decimal: ';'}",
        "data: {path: a.csv, format: word}",
        "simulator: magic",
        "steps: [fti]",
        "steps: [{fit: pso}]",
        "steps: [{fit: {optimizer: psoo}}]",
        "steps: [{fit: {optimizer: pso, starts: 5}}]",
        "steps: [{fit: {optimizer: multistart, starts: many}}]",
        "steps: [{fit: {time_limt: 5}}]",
    ],
)
def test_slips_are_invalid(validator, text):
    assert not validator.is_valid(parse_yaml(text, "test").data)


def test_a_new_plugin_appears_with_its_help():
    class Guessing(Optimizer):
        name = "guessing"
        guesses: int = 3
        """How many guesses to make."""

    class Plugin:
        @hookimpl
        def ratecraft_components(self):
            return [Guessing]

    registry.plugin_manager().register(plugin := Plugin())
    try:
        schema = configuration_schema()
    finally:
        registry.plugin_manager().unregister(plugin)
    Draft202012Validator(schema).validate(
        {"steps": [{"fit": {"optimizer": "guessing", "guesses": 9}}]}
    )
    assert "How many guesses to make." in json.dumps(schema)
