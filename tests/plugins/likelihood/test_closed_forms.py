"""Derivatives, and the parameters that are solved in closed form."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from decay_study import MODEL, TIMES, decay, problem, slopes
from ratecraft.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

LOG, LAPLACE = {"transformation": "log10"}, {"distribution": "laplace"}
OUTPUT = MODEL.replace(
    parameters=[*MODEL.parameters, *({"name": name} for name in ("s", "b", "seen", "shown"))],
    rules=[
        *MODEL.rules,
        {"kind": "assignment", "target": "seen", "formula": "s*A"},
        {"kind": "assignment", "target": "shown", "formula": "seen + b"},
    ],
)


def y(formula, noise="n", **fields):
    return {"formula": formula, "noise": noise} | fields


# The observables, the estimated parameters other than k, those that are solved, and the rest.
CASES = {
    "scale": ([y("s*A")], "s n", "s n", {}),
    "offset": ([y("A - b")], "b n", "b n", {}),
    "scale and offset": ([y("b + A*s/A0")], "s b n", "s b n", {}),
    "two scales and a rest": ([y("s*A + t*time + k")], "s t n", "s t n", {}),
    "three terms": ([y("s*A + t*time + b")], "s t b n", "s t n", {}),
    "product": ([y("s*(A + b)")], "s b n", "s n", {}),
    "indistinguishable": ([y("s*k + b")], "s b n", "s b n", {}),
    "shared offset": ([y("s*A + b"), y("t*A + b")], "s t b n", "s t n", {}),
    "offset of some rows": ([y("s*A + b"), y("s*A"), y("t*A")], "s t b n", "s t b n", {}),
    "factor under a log": (
        [y("s*(A + b)", **LOG), y("s*A", transformation="log")],
        "s b n",
        "s n",
        {},
    ),
    "sum under a log": ([y("s*A + b", **LOG)], "s b n", "n", {}),
    "log and linear": ([y("s*A", **LOG), y("s*A")], "s n", "n", {}),
    "log beside a pair": ([y("t*A", **LOG), y("s*A + b")], "s t b n", "s t b n", {}),
    "scale over two levels": ([y("s*A"), y("s*A^2", "m")], "s n m", "n m", {}),
    "known noise": ([y("s*A", 0.2), y("s*A^2", 3)], "s", "s", {}),
    "known and estimated": ([y("s*A", 0.2), y("s*A^2")], "s n", "n", {}),
    "multiples of a level": ([y("s*A", "2*n"), y("s*A", "n*A")], "s n", "s n", {}),
    "level in a sum": ([y("s*A", "n + m*A")], "s n m", "s", {}),
    "sums and a level": (
        [y("A", "n*(1 + m*A)"), y("A", "a + m*y1"), y("A", 2)],
        "n m a",
        "n",
        {},
    ),
    "level used twice": ([y("s*A"), y("A", "n + 1")], "s n", "s", {}),
    "level in the model": ([y("s*A", "k")], "s", "s", {}),
    "level in a prediction": ([y("n*A")], "n", "", {}),
    "scale in the noise": ([y("s*A", "n*y0")], "s n", "n", {}),
    "laplace": ([y("s*A", **LAPLACE)], "s n", "n", {}),
    "laplace and normal": ([y("A", **LAPLACE), y("s*A")], "s n", "s n", {}),
    "not linear": ([y("s*s*A"), y("t*A + (t > 5)"), y("A/b")], "s t b n", "n", {}),
    "scale in the model": ([y("A0*A")], "A0 n", "n", {}),
    "scale in rules": ([y("shown")], "s b n", "s b n", {"model": OUTPUT}),
    "scale in an experiment": ([y("s*A")], "s n", "n", {"experiments": [{"initial": {"A0": "s"}}]}),
    "replicates": ([y("s*A + b")], "s b n", "s b n", {"columns": {"time": [1, 2, 3, 1] * 2}}),
    "least squares": ([y("s*A + b", None)], "s b", "s b", {"objective": "least-squares"}),
}
every_case = pytest.mark.parametrize("name", CASES)


@functools.cache
def case(name, lower=1e-3, upper=1e3):
    observables, others, _, rest = CASES[name]
    bounds = {"k": {}} | {one: {"lower": lower, "upper": upper} for one in others.split()}
    return problem(observables, bounds, **rest)


def points(fit, count, seed=0):
    return np.random.default_rng(seed).uniform(0.3, 2, (count, len(fit.parameters)))


@every_case
def test_what_is_solved(name):
    assert case(name).reduced().score.solved == tuple(CASES[name][2].split())


@every_case
@pytest.mark.parametrize("bounds", [(1e-3, 1e3), (0.9, 1.4)])
def test_the_closed_form_is_the_optimum_that_a_search_finds(name, bounds):
    full = case(name, *bounds)
    reduced = full.reduced()
    solved = [full.parameter_names.index(one) for one in reduced.score.solved]
    for x in points(reduced, 2 * bool(solved)):
        best = reduced.completed(x)
        assert list(np.delete(best, solved)) == list(x)
        assert ((bounds[0] <= best[solved]) & (best[solved] <= bounds[1])).all()
        assert full.objective(best) == pytest.approx(reduced.objective(x), rel=1e-12)

        def inner(values, point=best):
            point[solved] = values
            return full.objective(point)

        found = optimize.minimize(
            inner, np.ones(len(solved)), bounds=[bounds] * len(solved), tol=1e-13
        )
        assert found.fun - 1e-5 < reduced.objective(x) < found.fun + 1e-9


@given(st.lists(st.floats(-4, 4), min_size=2, max_size=2), st.floats(0.01, 4), st.floats(0.05, 3))
def test_a_pair_is_a_bounded_least_squares_solution(lower, width, k):
    lower = np.array(lower)
    bounds = {
        name: {"lower": at, "upper": at + width} for name, at in zip("sb", lower, strict=True)
    }
    full = problem([y("s*A + b", 1)], {"k": {}} | bounds)
    design = np.column_stack([decay(k), np.ones(8)])
    values = full.study.dataset.measurements.value
    expected = optimize.lsq_linear(design, values, (lower, lower + width), method="bvls").x
    assert full.reduced().completed([k])[1:] == pytest.approx(expected, abs=1e-9)


@every_case
@pytest.mark.parametrize("bounds", [(1e-3, 1e3), (0.9, 1.4)])
def test_gradients_agree_with_differences(name, bounds):
    for fit in (case(name, *bounds), case(name, *bounds).reduced()):
        for x in points(fit, 3):
            expected = pytest.approx(slopes(fit.objective, x), rel=1e-6, abs=1e-5)
            assert fit.gradient(x) == expected
            assert fit.expand(x).gradient == expected
            assert fit.expand(x).value == fit.value_and_gradient(x)[0] == fit.objective(x)


@every_case
def test_curvature_is_the_fisher_information(name):
    fit = case(name)
    (x,) = points(fit, 1)
    data = fit.study.dataset
    laplace = np.array([one.distribution == "laplace" for one in data.observables])
    noise = fit.noise(x)
    spread = slopes(fit.noise, x) / noise
    location = slopes(lambda sets: fit.residuals(sets) * fit.noise(sets), x) / noise
    weights = np.where(laplace[data.measurements.observable], 1, 2)
    expected = location @ location.T + (weights * spread) @ spread.T
    factor = 2 if name == "least squares" else 1
    rounding = 1e-8 * expected.max()  # of the differences
    assert fit.expand(x).curvature == pytest.approx(factor * expected, rel=1e-6, abs=rounding)


@every_case
@pytest.mark.parametrize("bounds", [(1e-3, 1e3), (0.9, 1.4)])
def test_reduced_curvature_lets_only_the_unbounded_parameters_follow(name, bounds):
    full = case(name, *bounds)
    reduced = full.reduced()
    outer = np.isin(full.parameter_names, reduced.parameter_names)
    for x in points(reduced, 3):
        best = reduced.completed(x)
        free = ~outer & (best > bounds[0]) & (best < bounds[1])
        whole = full.expand(best).curvature
        cross = whole[outer][:, free]
        expected = whole[outer][:, outer] - cross @ np.linalg.pinv(whole[free][:, free]) @ cross.T
        curvature = reduced.expand(x).curvature
        assert curvature == pytest.approx(expected, abs=1e-9 * whole.max())
        assert (np.diag(curvature) >= 0).all()


@every_case
def test_a_set_scores_the_same_in_any_batch(name):
    for fit in (case(name), case(name).reduced()):
        sets = points(fit, 19)
        sets[3, 0] = -1
        for method in (fit.objective, fit.gradient, fit.completed, lambda x, f=fit: f.expand(x)[2]):
            together = method(sets)
            np.testing.assert_array_equal(together[::6], [method(x) for x in sets[::6]])
            np.testing.assert_array_equal(together[::-1], method(np.asfortranarray(sets)[::-1]))
            assert method(sets[:0]).shape == (0, *together.shape[1:])


def test_large_experiments_with_their_own_parameters():
    count, rng = 30, np.random.default_rng(2)
    rates = [f"k{at}" for at in range(count)]
    experiment = np.append(np.arange(20_000) % 20, np.arange(20, count))
    time = rng.uniform(0, 4, len(experiment))
    fit = problem(
        [y("s*A")],
        ["A0", "s", *rates, "n"],
        {"observable": 0 * time, "time": time, "value": 4 - time, "experiment": experiment},
        experiments=[{"initial": {"k": rate}} for rate in rates],
    )
    sets = points(fit, 14)
    value, gradient, curvature = fit.expand(sets)
    x = sets[-1]
    jacobian = slopes(fit.predict, x) / x[-1]
    expected = jacobian @ jacobian.T
    expected[-1, -1] = 2 * len(time) / x[-1] ** 2
    assert curvature[-1] == pytest.approx(expected, rel=1e-6)
    assert gradient[-1] == pytest.approx(slopes(fit.objective, x), rel=1e-5, abs=1e-4)
    assert value[-1] == fit.objective(x)
    np.testing.assert_array_equal(curvature[-1], fit.expand(x).curvature)


def test_a_zero_placeholder_leaves_a_level_solvable():
    fit = problem([y("A", "a + b")], ["k", "n"], placeholders=[{"a": "n", "b": 0}])
    assert fit.reduced().parameter_names == ["k"]


def test_a_parameter_stays_if_it_has_a_prior_or_is_asked_to():
    prior = {"prior": {"normal": [1, 1]}}
    fit = problem([y("s*A + b")], {"k": {}, "s": {}, "b": {}, "n": prior})
    assert fit.reduced().parameter_names == ["k", "n"]
    held = fit.reduced(keep=["s"])
    assert held.parameter_names == ["k", "s", "n"]
    offset = np.mean(fit.study.dataset.measurements.value - 1.5 * decay(0.5))
    assert held.completed([0.5, 1.5, 2]) == pytest.approx([0.5, 1.5, offset, 2])
    assert held.objective([0.5, 1.5, 2]) == pytest.approx(fit.objective([0.5, 1.5, offset, 2]))
    assert fit.reduced(keep=["s", "b"]) is fit
    with pytest.raises(InputError, match=r"'ss' is not estimated\. Did you mean 's'"):
        fit.reduced(keep=["ss"])


def test_no_parameter_need_remain():
    free = {"lower": -np.inf, "upper": np.inf}
    full = problem([y("s*time + b")], {"s": free, "b": free, "n": {"lower": 0}})
    reduced = full.reduced()
    line, (squares,), *_ = np.polyfit(TIMES, full.study.dataset.measurements.value, 1, full=True)
    assert reduced.completed([]) == pytest.approx([*line, np.sqrt(squares / 8)])
    assert reduced.objective([]) == pytest.approx(4 * np.log(2 * np.pi * np.e * squares / 8))
    assert reduced.expand(np.empty((3, 0))).curvature.shape == (3, 0, 0)
    assert reduced.gradient([]).shape == (0,)


@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_a_small_signal_on_a_large_background_is_found_at_any_size(size):
    free = {"lower": -np.inf, "upper": np.inf}
    values = {"value": size * (2 * decay(0.5) + 1)}
    fit = problem([y(f"s*{size}*(A + 1e6) + b", size)], {"s": free, "b": free}, values)
    assert fit.reduced().completed([]) / [1, size] == pytest.approx([2, 1 - 2e6], rel=1e-8)


def test_the_scale_of_a_signal_that_is_zero_stays_in_its_bounds():
    reduced = problem([y("s*(k - 1)*A + b")], ["k", "s", "b", "n"]).reduced()
    values = reduced.study.dataset.measurements.value
    assert reduced.completed([1]) == pytest.approx([1, 1e-3, values.mean(), values.std()])
    assert np.isfinite(reduced.expand([1]).curvature).all()
