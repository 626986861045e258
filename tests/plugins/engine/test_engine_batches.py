"""A set's result depends on nothing but the set."""

import functools
import json
import math
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ratecraft as rc
from plans import kin, prepare
from ratecraft.simulator import SolveOptions

MODELS = {
    "smooth": ("x' = a/(1 + y^b) - x; y' = x - y; x = 1", [0.5, 3, 9]),
    "events": ("x' = a*(t < 5*b) - x; when x > 0.6, delay = b/9: x = x/2", [0.5, 3, 9]),
    "ties": ("x' = a; when x > b, priority = 1: x = 0; when x > b, priority = 1: x = -1", [9]),
    "delay": ("x' = -a*delay(x, b); x = 1", [0.5, 3]),
    "steady": ("x + y <-> z : a, b; x = 1; y = 2", [1, math.inf]),
}
SETS = np.vstack([np.random.default_rng(0).uniform(0.5, 3, (20, 2)), [math.nan, 1], [math.inf, 1]])


@functools.cache
def simulation(name):
    text, times = MODELS[name]
    return prepare(text, "ab", ["x"], times)


def solve(name, rows, workers=1):
    options = SolveOptions(workers=workers, max_steps=5000)
    solution, slopes = simulation(name).sensitivities(SETS[rows], options)
    values = simulation(name).run(SETS[rows], options).values
    return np.hstack([values, solution.values, slopes.reshape(len(rows), -1)])


@functools.cache
def alone(name):
    return np.vstack([solve(name, [row]) for row in range(len(SETS))])


@pytest.mark.parametrize("name", MODELS)
@given(st.lists(st.integers(0, len(SETS) - 1), min_size=1, max_size=40), st.integers(1, 4))
def test_lane_batch_and_workers_change_no_bit(name, rows, workers):
    assert np.isfinite(alone(name)[:-2]).all()
    assert_array_equal(solve(name, rows, workers), alone(name)[rows])


def test_threads_can_share_a_simulation():
    rows = np.random.default_rng(0).integers(0, len(SETS), (16, 100))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda some: solve("events", some, 2), rows))
    assert_array_equal(results, alone("events")[rows])


def test_sets_that_fail_say_why_and_harm_no_other():
    model = kin("x' = a*x^2 + b*cos(1e6*t); x = 1")
    out = rc.simulate(model, [0.1, 1], {"a": [-1, 2, 0, 0.5], "b": [0, 0, 1e6, 0]}, max_steps=5000)
    assert out.failed.tolist() == [False, True, True, False]
    assert_allclose(out["x"], [[1 / 1.1, 0.5], *[[math.nan] * 2] * 2, [1 / 0.95, 2]], rtol=1e-5)
    assert "time 0.5" in out.explain(1)
    assert "limit of 5000 steps" in out.explain(2)


def test_a_batch_that_takes_several_calls():
    rates = np.linspace(0, 2, 100_000)
    out = rc.simulate(kin("x' = -k*x; x = 1"), [1], {"k": rates})
    assert_allclose(out["x"][:, 0], np.exp(-rates), rtol=1e-5)


def test_sets_of_the_wrong_shape_are_refused():
    with pytest.raises(ValueError, match="sets, 2"):
        simulation("smooth").run(np.ones((4, 3)), SolveOptions())


def test_sets_may_have_any_layout_and_type():
    sets = np.arange(1, 13).reshape(2, 6).T[::2]
    run = functools.partial(simulation("smooth").run, options=SolveOptions())
    assert_array_equal(run(sets).values, run(np.array(sets.tolist(), dtype=float)).values)


SCRIPT = """
import sys, ratecraft as rc
print(rc.simulate(rc.load_model(sys.argv[1]), [2], {"k": range(11)})["x"][:, 0].tolist())
"""


def assert_solved_in_a_new_process(folder, dose, **environment):
    file = folder / "model.kin"
    file.write_text(f"x' = -k*x*exp(-t); at 1: x = {dose}")
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, file],
        env=os.environ | {"RATECRAFT_CACHE": str(folder / "cache")} | environment,
    )
    expected = dose * np.exp(np.arange(11) * (math.exp(-2) - math.exp(-1)))
    assert_allclose(json.loads(printed), expected, rtol=1e-5)


def test_neither_an_edited_model_nor_a_damaged_cache_gives_a_stale_result(tmp_path):
    assert_solved_in_a_new_process(tmp_path, 2)
    entries = list((tmp_path / "cache" / "engine").iterdir())
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-100])
    assert_solved_in_a_new_process(tmp_path, 3)


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3"])
def test_older_processors(cpu, tmp_path):
    info = Path("/proc/cpuinfo")
    if platform.machine() != "x86_64" or not (info.exists() and "avx2" in info.read_text()):
        pytest.skip("needs AVX2")
    assert_solved_in_a_new_process(tmp_path, 2, RATECRAFT_CPU=cpu)
