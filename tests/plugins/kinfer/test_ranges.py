import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from case_studies import CASES, EXAMPLES, GENE, GOUTSIAS, S_SYSTEM
from ratecraft_kinfer.curves import roughness, stineman_slopes
from ratecraft_kinfer.ranges_file import ranges_text, read_ranges
from studies import decay, plugin, table

DECAY = "A -> : k\nA = 10"
DECAY_DATA = table("time,A", lambda t: [decay(t)], np.linspace(0, 8, 17))
SHORT = {"fit": {"repeats": 1, "stall": 8}}


def test_check_values_of_the_slopes():
    slopes = stineman_slopes(np.array([0.0, 1, 2, 4]), np.array([0.0, 1, 4, 5]))
    assert slopes == pytest.approx([0.719178, 1.390476, 1.138767, 0.219536], abs=1e-6)


@given(st.lists(st.floats(0.01, 10), min_size=2, max_size=9), st.integers(-5, 5))
def test_a_line_has_its_own_slope_and_no_roughness(steps, slope):
    times = np.cumsum(steps)
    assert stineman_slopes(times, 3 + slope * times) == pytest.approx(slope, abs=1e-9)
    assert len(times) == 2 or roughness(times, 3 + slope * times) < 1e-9


def test_roughness_is_the_noise_on_a_smooth_curve():
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(0, 20, 3000))
    assert roughness(times, rng.normal(50 * np.sin(times), 0.2)) == pytest.approx(0.2, rel=0.1)


def test_check_values_of_the_centre_and_a_file_that_reads_back(run):
    result = run(S_SYSTEM.model, S_SYSTEM.data, steps=["ranges"])
    found = result.summary["ranges"]["parameters"]
    centre = [11.8274, 9.8584, 7.8447, 2.9435, 2.9768, 4.9625, 1.9704, 5.9115]
    assert [one["centre"] for one in S_SYSTEM.of(found)] == pytest.approx(centre, abs=6e-5)
    file = result.folder / "ranges" / "ranges.txt"
    again = run(S_SYSTEM.model, S_SYSTEM.data, steps=[{"ranges": {"file": file}}])
    for one in again.problem.parameters[:8]:
        assert (one.lower, one.upper) == (found[one.name]["lower"], found[one.name]["upper"])


def test_the_error_is_propagated(run):
    """For two points, both slopes are the secant, whose deviation is √2 times the error."""
    steps = [{"ranges": {"error": 0.1, "draws": 500}}]
    found = run("-> A : k", "time,A\n0,1\n1,6", steps=steps).summary["ranges"]["parameters"]["k"]
    assert found["centre"] == pytest.approx(5)
    assert (found["upper"] - found["lower"]) / 2 == pytest.approx(1.96 * 0.1 * 2**0.5, rel=0.1)


def test_a_lack_of_rank_is_reported(run):
    ranges = run("A -> : k\nA -> : j\nB -> : m", DECAY_DATA, steps=["ranges"]).summary["ranges"]
    assert (ranges["parameters"], ranges["undetermined"]) == ({}, ["k", "j"])
    assert "do not determine k, j" in ranges["findings"][1]
    assert "depends on m" in ranges["findings"][2]


def test_an_order_gets_a_range_too(run):
    data = table("time,A", lambda t: [1 / (0.5 + 0.3 * t)], np.linspace(0, 8, 200))
    found = run("A -> : k, n", data, steps=["ranges"]).summary["ranges"]["parameters"]
    assert (found["k"]["centre"], found["n"]["centre"]) == pytest.approx((0.3, 2), rel=0.01)


def test_narrow_biased_ranges_do_not_confine_the_fit(run):
    result = run(
        DECAY, table("time,A", lambda t: [decay(t)]), steps=[{"ranges": {"error": 1e-6}}, SHORT]
    )
    found = result.summary["ranges"]["parameters"]["k"]
    assert not found["lower"] < 0.3 < found["upper"]
    assert result.summary["fit"]["parameters"]["k"] == pytest.approx(0.3, rel=1e-5)


def test_a_file_beside_the_configuration_bounds_the_fit_for_good(tmp_path):
    (tmp_path / "ranges.txt").write_text(
        "k -> lower: 1.0E-8, upper: 0.2\nsigma -> lower: 3, upper: 4"
    )
    (tmp_path / "model.kin").write_text(DECAY)
    (tmp_path / "data.csv").write_text(DECAY_DATA)
    (tmp_path / "run.yaml").write_text(
        "model: model.kin\ndata: data.csv\nsteps: [{ranges: {file: ranges.txt}}, fit]"
    )
    fit = rc.run(tmp_path / "run.yaml", tmp_path / "run").summary["fit"]
    assert fit["parameters"] == pytest.approx({"k": 0.2, "sigma_A": 3})


@pytest.mark.parametrize(
    "text",
    [
        "k -> lower: 1.0E-8, upper: 1.0\n",
        "\ufeff# from the bench\r\n\r\nk->Lower:1e-8 Upper:1;\r\n",
        "  k → lower = 0.00000001;\tupper = 1.  // wide",
    ],
)
def test_the_file_is_read_leniently(tmp_path, text):
    (file := tmp_path / "ranges.txt").write_bytes(text.encode())
    assert read_ranges(file)["k"][:2] == (1e-8, 1)


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True).map(sorted))
def test_any_range_survives_the_file(tmp_path_factory, ends):
    (file := tmp_path_factory.mktemp("ranges") / "r").write_text(ranges_text({"k 1": ends}))
    assert list(read_ranges(file)["k 1"][:2]) == ends


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nk -> lower: 0,1, upper: 1,5", "line 2: expected .* decimal points"),
        ("k -> lower: 2, upper: 1", "line 1: 'k' needs finite bounds"),
        ("k -> lower: 1, upper: 2\nk -> lower: 1, upper: 3", "line 2: .* on line 1"),
        ("K -> lower: 1, upper: 2", "line 1: 'K' is not estimated. Did you mean 'k'"),
        ("# nothing", "no ranges"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(run, tmp_path, text, message):
    (file := tmp_path / "ranges.txt").write_text(text)
    with pytest.raises(rc.InputError, match=f"ranges.txt.*{message}"):
        run(DECAY, DECAY_DATA, steps=[{"ranges": {"file": file}}])


def test_bounds_come_from_the_slopes():
    problem = rc.load_problem({"model": GENE.model, "data": GENE.data})
    assert [(one.lower, one.upper) for one in problem.parameters[:2]] == [(1e-5, 100), (1e-4, 1000)]


@pytest.mark.parametrize("objective", ["gaussian", "increments"])
@pytest.mark.parametrize("chosen", [(1e-8, 1e-6), (50, 100)])
def test_chosen_bounds_are_widened_for_the_rest_of_the_run(run, objective, chosen):
    with plugin(ratecraft_propose_bounds=lambda study, names: {"k": chosen}):
        result = run(DECAY, DECAY_DATA, objective=objective, steps=[SHORT])
        fit, later = result.summary["fit"], rc.load_result(result.folder).problem
    assert fit["parameters"]["k"] == pytest.approx(0.3, rel=3e-3)
    assert "k" not in fit["on_bound"] and any("were widened" in one for one in fit["findings"])
    for problem in (result.problem, later):
        assert problem.parameters[0].lower < 0.3 < problem.parameters[0].upper


@pytest.mark.parametrize("fit", [{"max_evaluations": 3000}, {"refine": False, "generations": 60}])
def test_bounds_are_widened_after_a_limit_and_without_refinement(run, fit):
    with plugin(ratecraft_propose_bounds=lambda study, names: {"k": (1e-3, 0.1)}):
        found = run(DECAY, DECAY_DATA, steps=[{"fit": {"optimizer": "ga"} | fit}]).summary["fit"]
    assert found["parameters"]["k"] == pytest.approx(0.3, rel=1e-3)
    assert found["evaluations"] <= fit.get("max_evaluations", np.inf)


@pytest.mark.parametrize("given", [[0.01, 0.2], {"prior": {"uniform": [0.01, 0.2]}}])
def test_the_users_own_bounds_are_never_widened(run, given):
    fit = run(DECAY, DECAY_DATA, parameters={"k": given}, steps=[SHORT]).summary["fit"]
    assert (fit["parameters"]["k"], fit["on_bound"]) == (0.2, {"k": "upper"})
    assert "revised" not in fit


def test_the_examples_hold_the_check_values():
    s_system, goutsias = (
        np.genfromtxt(c.data, delimiter=",", names=True) for c in (S_SYSTEM, GOUTSIAS)
    )
    assert list(s_system[10]) == pytest.approx(
        [1, 0.321731, 2.430862, 2.642858, 0.135365], abs=1e-6
    )
    assert goutsias["D"][:4] == pytest.approx([4, 3.676696, 3.430506, 3.247826], rel=1e-6)


@pytest.mark.parametrize(
    "case",
    [pytest.param(one, marks=[pytest.mark.conformance] * (one is not GENE)) for one in CASES],
    ids=lambda case: case.name,
)
def test_the_default_finds_every_rate_of_a_case_study(run, case):
    fit = run(case.model, case.data).summary["fit"]
    assert case.of(fit["parameters"]) == pytest.approx(case.true, rel=0.01)


@pytest.mark.conformance
def test_the_default_finds_the_orders_of_an_s_system(run):
    found = run(EXAMPLES / "s-system" / "orders.ode", S_SYSTEM.data).summary["fit"]["parameters"]
    orders = [
        found[name] for name in ("g13", "h11", "g21", "h22", "g32", "h33", "h34", "g41", "h44")
    ]
    assert orders == pytest.approx([-0.8, 0.5, 0.5, 0.75, 0.75, 0.5, 0.2, 0.5, 0.8], rel=0.01)
    assert S_SYSTEM.of(found) == pytest.approx(S_SYSTEM.true, rel=0.01)


def test_an_infinite_error_is_refused(run):
    with pytest.raises(rc.InputError, match=r"error: .*finite"):
        run(DECAY, DECAY_DATA, steps=[{"ranges": {"error": np.inf}}])
