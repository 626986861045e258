import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from ratecraft.configuration import load_configuration
from ratecraft.runner import Run
from ratecraft.yaml_text import MAX_BYTES, parse_yaml, read_yaml
from studies import write_study


def test_names_stay_names_and_numbers_numbers():
    text = "NO: [ON, Y, NA, no, 1e-8, 1E3, 010, 2020-01-01]\n010: true\ntrue:"
    assert parse_yaml(text, "").data == {
        "NO": ["ON", "Y", "NA", "no", 1e-8, 1000.0, 10, "2020-01-01"],
        "010": True,
        "true": None,
    }


def test_aliases_and_merges():
    data = parse_yaml(
        "a: &wide {bounds: [1, 2], scale: log}\nb: {<<: *wide, scale: linear}", ""
    ).data
    assert data["b"] == {"bounds": [1, 2], "scale": "linear"}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' is given twice"),
        ("a: [1, 2\nb: 3", "line 2, column 2: this is not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "tag 'python/object/apply:os.getcwd'"),
        ("a: !!int x", "not valid YAML"),
        ("a: {[A]: 1}", "in quotes"),
        ("a: &a [*a]", "nested more than"),
        pytest.param("[" * 5000, "nested more than", id="deep"),
        pytest.param(LAUGHS, "aliases expand", id="aliases"),
        pytest.param("#" * (MAX_BYTES + 1), "limit of 2 MB", id="large"),
    ],
)
def test_bad_yaml(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(rc.InputError, match=rf"a\.yaml.*{message}"):
        read_yaml(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("paramters: {}", "line 3: paramters: unknown key. Did you mean 'parameters'"),
        ("parameters:\n  k:\n    scale: log\n    bonds: [1, 2]", "line 6: .*'bounds'"),
        ("parameters:\n  k: [2, 1]", "line 4: parameters.k: the lower bound is above"),
        ("parameters:\n  k: {bounds: [0, 1], scale: log}", "line 4: .*must be positive"),
        ("parameters:\n  k: {bounds: [1, 2], start: 3}", "line 4: .*outside"),
        ("parameters:\n  k: {bounds: [1, 2], value: 1}", "line 4: .*use `start`"),
        ("parameters:\n  k: [0, .nan]", "line 4: .*finite"),
        ("parameters:\n  kk: [1, 2]", "line 4: .*no 'kk'.*Did you mean 'k'"),
        ("parameters:\n  kk: 1", "line 4: .*no 'kk'.*Did you mean 'k'"),
        ("initial: {AA: 1}", "line 3: .*no 'AA'. Did you mean 'A'"),
        ("initial: {A: 1 +}", "line 3: initial.A: expected a number"),
        ("initial: {A: .nan}", "line 3: initial.A: .*finite"),
        ("initial: {A: true}", "line 3: initial.A: expected a number"),
        ("initial: {A: 1, '[A]': 2}", "given twice"),
        ("initial: {A: 1}\nparameters: {A: [1, 2]}", "line 3: .*also given"),
        ("initial: {A: B, B: A}", "circle"),
        ("observables: {AA: A}", "line 3: .*no column 'AA'. Did you mean 'A'"),
        ("observables: {A: 2*a}", "line 3: .*no 'a'. Did you mean 'A'"),
        ("observables: {A: '[k]'}", "line 3: .*not a species"),
        ("conditions: {high: {k: 1}}", "line 3: .*no condition 'high'"),
        ("inputs: {A: {step: {at: 1, value: 2}}}", "line 3: .*cannot be an input"),
        ("inputs: {k: {}}", "line 3: .*give one of"),
        ("inputs: {k: {pulse: {start: 1, duration: 1, value: 1, every: 5}}}", "`count`"),
        ("inputs: {k: {column: u}}", "line 3: .*no column 'u'"),
        ("preequilibration: {k: 1}", "value for the time after"),
        ("parameters: {k: [true, 2]}", "line 3: .*expected a number"),
        ("steps: fit", "line 3: steps: expected a list"),
        ("objective: gausian", "line 3: .*Did you mean 'gaussian'"),
        ("simulator: {a: {}, b: {}}", "line 3: .*expected a name"),
        ("tolerances: {rtol: 2}", "line 3: tolerances.rtol"),
        ("seed: -1", "line 3: seed"),
        ("steps: []", "empty"),
        ("steps:\n  - fit\n  - fitt", "line 5: .*Did you mean 'fit'"),
        ("steps:\n  - fit:\n      target: 1\n      time_limit: soon", "line 6: .*time_limit"),
        ("steps: [{fit: {optimizer: psoo}}]", "line 3: .*Did you mean 'pso'"),
        ("problem: petab.yaml", "`model` cannot stand beside `problem`"),
    ],
)
def test_a_fault_is_placed_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises(rc.InputError, match=rf"run\.yaml.*{message}"):
        rc.run(write_study(tmp_path, settings), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("text", ["", "- a", "just words"])
def test_a_file_that_is_no_configuration(tmp_path, text):
    (tmp_path / "run.yaml").write_text(text)
    with pytest.raises(rc.InputError, match="expected a configuration"):
        rc.load_problem(tmp_path / "run.yaml")


def test_a_file_as_windows_saves_it(tmp_path):
    path = write_study(tmp_path, "parameters:\n  k: [1e-3, 1]\ninitial:\nconditions:")
    clean = rc.load_problem(path).study
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert rc.load_problem(path).study == clean


def test_overrides_reach_steps_and_leave_the_source_alone():
    source = {"parameters": {"k": {"scale": "log"}}, "steps": ["fit", {"other": {"a": 1}}]}
    before = json.dumps(source)
    overrides = {"parameters.k.bounds": [1, 2], "steps.fit.target": 3, "steps.1.other.b": 2}
    loaded = load_configuration(source, overrides)
    assert (loaded.parameters["k"].scale, loaded.parameters["k"].bounds) == ("log", (1, 2))
    assert [step.options for step in loaded.steps] == [{"target": 3}, {"a": 1, "b": 2}]
    assert json.dumps(source) == before
    with pytest.raises(rc.InputError, match="Did you mean 'fit'"):
        load_configuration(source, {"steps.fitt.target": 3})


KEYS = "bounds value start scale formula noise step pulse at column path"
WORDS = st.sampled_from(f"A B k s [A] log fit {KEYS}".split())
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-2, 2) | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


@pytest.mark.parametrize(
    "key", ["model", "data", "initial", "parameters", "observables", "inputs", "steps"]
)
@given(value=VALUES)
def test_any_value_gives_a_run_or_a_message(study, key, value):
    try:
        assert Run(study, {key: value}).steps
    except rc.InputError as error:
        assert error.file
