import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import roadrunner

import ratecraft as rc
from ratecraft.expression import parse
from ratecraft_tellurium import to_tellurium
from sbml_text import read, write

DECAY = """
compartment cell = 2
species A in cell = 3, $B in cell = 1
J: A -> B; cell*k*A
k = 0.5; twice = 2*k; thrice = 3*k; n = 0
at time > 1: n = n + 1
"""


def live(text=DECAY):
    return roadrunner.RoadRunner(write(read(text, "antimony")))


def test_a_file_and_what_it_imports(tmp_path):
    (tmp_path / "part.ant").write_text(f"model part(){DECAY}end")
    (tmp_path / "whole.ant").write_text('import "part.ant"\nmodel whole()\n  p: part()\nend')
    out = rc.simulate(rc.load_model(tmp_path / "whole.ant"), [2], select=["p_A", "p_n"])
    assert out[0] == pytest.approx([3 / math.e, 1], rel=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A -> B; k*A\nk = = 3", ", line 2: syntax error"),
        ("k = 1\nα -> B; k", ", line 2: .*unknown character"),
        ("A -> B;", ": reaction '_J0' has no rate law"),
        ("x = normal(0, 1)", ": random draws"),
        ("# nothing", ": .*holds no model"),
    ],
)
def test_faults(text, message, tmp_path):
    (tmp_path / "m.ant").write_text(text, "utf-8")
    with pytest.raises(rc.InputError, match=rf"m\.ant{message}"):
        rc.load_model(tmp_path / "m.ant")


def test_threads_get_their_own_models():
    def round_trip(n):
        return read(write(read(f"k = {n}", "antimony"), "antimony"), "antimony").starts["k"].value

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(round_trip, range(40))) == list(range(40))


def test_written_text_has_the_current_values():
    text = write(read(DECAY, "antimony").with_values({"k": 4}), "antimony")
    out = rc.simulate(read(text, "antimony"), [0.5], select=["A", "twice"])
    assert out[0] == pytest.approx([3 * math.exp(-2), 8], rel=1e-4)


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_live_model_brings_its_parameters_but_not_its_simulated_state(is_reset):
    runner = live()
    runner.k, runner["[B]"] = 0.25, 7
    runner.simulate(0, 5, 3)
    if is_reset:
        runner.reset()
    starts = rc.load_model(runner).starts
    expected = {"k": "0.25", "A": "3", "n": "0", "twice": "2*k", "B": str(runner["[B]"])}
    assert {name: starts[name] for name in expected} == {k: parse(v) for k, v in expected.items()}


def test_a_live_model_brings_starts_that_were_set():
    runner = live()
    runner["[A]"], runner.thrice = 9, 100
    out = rc.simulate(rc.load_model(runner), [0], select=["[A]", "thrice"])
    assert out[0].tolist() == [9, 100]


def test_a_live_model_with_conservation_analysis():
    runner = live("A -> B; k*A; A = 3; B = 1; k = 1")
    runner.conservedMoietyAnalysis = True
    out = rc.simulate(rc.load_model(runner), [1], initial={"A": 5}, select=["A", "B"], rtol=1e-9)
    assert out[0] == pytest.approx([5 / math.e, 6 - 5 / math.e])


def test_a_model_goes_to_tellurium_and_back():
    runner = to_tellurium(read(DECAY, "antimony").with_values({"k": 1}))
    assert runner.simulate(0, 1, 2)["[A]"][-1] == pytest.approx(3 / math.e, rel=1e-4)
    assert "J: A -> $B" in runner.getAntimony()
    assert rc.load_model(runner).starts["k"].value == 1


def test_text_that_antimony_could_not_read_is_never_written():
    with pytest.raises(rc.UnsupportedError, match="cannot hold this model in 'unit = 1;'"):
        write(rc.Model(parameters=[{"name": "unit", "value": 1}]), "antimony")


@pytest.mark.parametrize("text", [DECAY, f"// decay\nmodel m(){DECAY}end"])
def test_a_string_needs_no_format(text):
    assert rc.load_model(text) == rc.load_model(text, "antimony")


@pytest.mark.parametrize(("unit", "seconds"), [("minute", 60), ("2 hours", 7200), ("6 second", 6)])
def test_the_unit_of_time(unit, seconds):
    assert rc.load_model(f"{DECAY}unit time_unit = {unit}").time_unit == seconds


def test_the_limits_hold_across_imports(tmp_path):
    (tmp_path / "m0.ant").write_text("model m0()\nx = 1\nend")
    for n in range(13):
        text = f'import "m{n}.ant"\nmodel m{n + 1}()\na: m{n}(); b: m{n}()\nend'
        (tmp_path / f"m{n + 1}.ant").write_text(text)
    with pytest.raises(rc.InputError, match=r"m12.ant, line 3: .* 5,000 calls"):
        rc.load_model(tmp_path / "m13.ant")
