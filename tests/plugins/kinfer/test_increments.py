import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from scipy.stats import multivariate_normal

import ratecraft as rc
from case_studies import EXAMPLES, S_SYSTEM
from studies import at, table, write_study

PINENE = {"model": EXAMPLES / "pinene" / "pinene.kin", "data": EXAMPLES / "pinene" / "pinene.csv"}
CHAIN = "A -> B : k\nB -> : m"
FINE = np.linspace(0, 6, 61)


def chain(time, start=10.0):
    """With k = 0.5 and m = 0.2."""
    a = start * np.exp(-0.5 * time)
    return a, (start * np.exp(-0.2 * time) - a) / 0.6


def load(folder, settings="", model=CHAIN, data=None, objective="increments"):
    data = data or table("time,A,B", chain, FINE)
    return rc.load_problem(write_study(folder, f"objective: {objective}\n{settings}", model, data))


def solved(problem):
    reduced = problem.reduced()
    assert not reduced.parameters
    return dict(zip(problem.parameter_names, reduced.completed([]), strict=True))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("euler", [10.9922, 9.1521, 7.9000, 2.9635, 2.7910, 4.6633, 1.8349, 5.4997]),
        ("trapezoid", [12.0307, 10.0251, 8.0362, 3.0135, 3.0055, 5.0095, 1.9951, 5.9849]),
    ],
)
def test_check_values_of_the_s_system(run, rule, expected):
    result = run(S_SYSTEM.model, S_SYSTEM.data, objective={"increments": {"rule": rule}})
    fit = result.summary["fit"]
    estimates = S_SYSTEM.of(fit["parameters"])
    assert estimates == pytest.approx(expected, abs=6e-5)
    assert fit["stopped"] == "closed_form"
    # It is not given as if it were exact, and the bias that is told is the real one.
    assert "intervals" not in fit and any("approximate" in one for one in fit["findings"])
    error = 1 - np.divide(S_SYSTEM.true, estimates)
    assert S_SYSTEM.of(fit["quadrature_bias"]) == pytest.approx(error, abs=0.25 * abs(error).max())


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("euler", [4.974, 2.426, 1.440, 29.58, 5.987]),
        ("trapezoid", [5.822, 2.839, 1.415, 27.96, 4.387]),
    ],
)
def test_check_values_of_pinene(rule, expected):
    found = solved(rc.load_problem(PINENE | {"objective": {"increments": {"rule": rule}}}))
    assert list(found) == ["k1", "k2", "k3", "k4", "k5", "sigma"]
    assert np.array([*found.values()][:5]) * 1e5 == pytest.approx(expected, rel=4e-4)


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.booleans())
def test_the_likelihood_is_that_of_correlated_increments(tmp_path_factory, seed, has_sd):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.1, 1, rng.integers(2, 9)))
    (a, b), (k, m, sigma) = rng.uniform(1, 5, (2, len(times))), rng.uniform(0.1, 2, 3)
    sd = rng.uniform(0.1, 1, len(times)) if has_sd else np.full(len(times), sigma)
    rows = iter(np.transpose([a, b, sd] if has_sd else [a, b]))
    data = table("time,A,B" + ",B_sd" * has_sd, lambda _: next(rows), times)
    problem = load(tmp_path_factory.mktemp("study"), data=data)

    differences, expected = np.diff(np.eye(len(times)), axis=0), 0
    for values, rates, noise in ((a, -k * a, sigma + 0 * sd), (b, k * a - m * b, sd)):
        mean = np.diff(times) * (rates[1:] + rates[:-1]) / 2
        covariance = differences * noise**2 @ differences.T
        expected += multivariate_normal(mean, covariance).logpdf(np.diff(values))
    assert problem.log_likelihood(at(problem, k=k, m=m, sigma=sigma)) == pytest.approx(expected)


def test_bounded_rates_are_the_bounded_least_squares(tmp_path):
    a, b = chain(FINE)
    integrals = [np.r_[0, np.cumsum(0.05 * (one[1:] + one[:-1]))] for one in (a, b)]
    ia, ib, a, b = (one - one.mean() for one in (*integrals, a, b))
    design = np.block([[-ia, ia], [0 * ib, -ib]]).T
    best = lsq_linear(design, np.r_[a, b], ([0.01, 0.25], 1), tol=1e-13)
    found = solved(load(tmp_path, "parameters: {k: [0.01, 1], m: [0.25, 1]}"))
    assert [*found.values()] == pytest.approx([*best.x, np.sqrt(2 * best.cost / 120)])


@pytest.mark.parametrize("model", [CHAIN, "A -> B : k, n\nB -> : m"])
def test_derivatives_match_differences(tmp_path, model):
    whole = load(tmp_path, model=model, objective="{increments: {noise: per-species}}")
    for problem in (whole, whole.reduced(["k"])):
        x = np.linspace(0.4, 0.9, len(problem.parameters))
        steps = 1e-6 * np.eye(len(x))
        expected = (problem.objective(x + steps) - problem.objective(x - steps)) / 2e-6
        assert problem.gradient(x) == pytest.approx(expected, rel=1e-4)


def test_uneven_times_gaps_and_series_with_their_own_starts(tmp_path):
    rng, lines = np.random.default_rng(1), ["time,replicate,A,B"]
    for replicate, start in enumerate((10, 3)):
        for time in np.sort(rng.uniform(0, 9, 150)):
            a, b = chain(time, start)
            is_lost = rng.random(2) < 0.15
            a, b = "" if is_lost[0] or 3 < time < 6 else a, "" if is_lost[1] else b
            lines.append(f"{time},{replicate},{a},{b}")
    found = solved(load(tmp_path, data="\n".join(lines)))
    assert (found["k"], found["m"]) == pytest.approx((0.5, 0.2), rel=1e-3)


def test_species_that_are_never_measured_together(tmp_path):
    rows = iter([a, ""] if n % 2 else ["", b] for n, (a, b) in enumerate(map(chain, FINE)))
    found = solved(load(tmp_path, data=table("time,A,B", lambda _: next(rows), FINE)))
    assert (found["k"], found["m"]) == pytest.approx((0.5, 0.2), rel=3e-3)


def test_a_noise_level_for_each_species(tmp_path):
    rng, times = np.random.default_rng(2), np.linspace(0, 6, 2000)
    data = table("time,A,B", lambda t: rng.normal(chain(t), [0.01, 0.3]), times)
    found = solved(load(tmp_path, data=data, objective="{increments: {noise: per-species}}"))
    assert found == pytest.approx({"k": 0.5, "m": 0.2, "sigma_A": 0.01, "sigma_B": 0.3}, rel=0.05)


def test_conditions_compartments_and_a_short_pulse(tmp_path):
    def relaxed(time, rate):
        return (
            10 / rate * (np.exp(-rate * max(time - 1.05, 0)) - np.exp(-rate * max(time - 1.02, 0)))
        )

    rows = [
        f"{time},{name},{2 * (5 * np.exp(-rate * time) + relaxed(time, rate))}"
        for name, rate in (("wild", 0.3), ("mutant", 0.1))
        for time in FINE
    ]
    settings = """conditions: {mutant: {k: slow}}
inputs: {u: {pulse: {start: 1.02, duration: 0.03, value: dose}}}"""
    model = "compartment cell = 2\nspecies A in cell\n-> A : u\nA -> : k"
    found = solved(load(tmp_path, settings, model, "\n".join(["time,condition,amount(A)", *rows])))
    assert [found[name] for name in ("k", "slow", "dose")] == pytest.approx(
        [0.3, 0.1, 10], rel=5e-3
    )


def test_kinetic_orders_are_fitted_too(run):
    orders = EXAMPLES / "s-system" / "orders.ode"
    steps = [{"fit": {"optimizer": "multistart", "starts": 16}}]
    fit = run(orders, S_SYSTEM.data, objective="increments", steps=steps).summary["fit"]
    found = fit["parameters"]
    assert [found[name] for name in ("g13", "h11", "h44")] == pytest.approx(
        [-0.8, 0.5, 0.8], abs=0.1
    )


def test_a_named_optimizer_searches_and_ends_at_the_exact_solution(run):
    exact = solved(rc.load_problem(PINENE | {"objective": "increments"}))
    steps = [{"fit": {"optimizer": "multistart", "starts": 4}}]
    fit = run(**PINENE, objective="increments", steps=steps).summary["fit"]
    assert fit["evaluations"] > 50
    assert fit["parameters"] == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (CHAIN, table("time,B", lambda t: [t]), "'B' depends on A, of which there are no measure"),
        (CHAIN, table("time,A", lambda t: [t]), "no measured increment depends on m: fix"),
        ("A -> : k, 0.5", "time,A\n0,2\n1,1\n2,-0.1", "'A' is -0.1 at time 2.*Leave that cell"),
        ("A -> : k, n", "time,A\n0,2\n1,1\n2,0", "'A' is 0 at time 2.*fitted order"),
        ("A -> : k\nat 1: A = 3", "time,A\n0,2\n2,1", "cannot use event"),
        ("A' = k*(t > 1)", "time,A\n0,2\n2,1", "switch in time.*make it an input"),
        ("A -> : k\nS := 2*A", "time,A,S\n0,2,4\n2,1,2", "column 'S'.*`ignore`"),
        ("A -> : k", "time,A\n1,2", "no species is measured at two times"),
    ],
)
def test_what_increments_cannot_use_is_named_with_a_way_out(tmp_path, model, data, message):
    with pytest.raises(rc.InputError, match=f"{message}.*default objective"):
        load(tmp_path, model=model, data=data)


def test_an_unmeasured_product_or_constant_is_no_obstacle(tmp_path):
    data = table("time,A", lambda t: chain(t)[:1], FINE)
    found = solved(load(tmp_path, model="A + E -> P + E : k\nE = 4", data=data))
    assert found["k"] == pytest.approx(0.125, rel=1e-3)


def test_a_rate_that_is_not_finite_at_the_data_is_named(run):
    with pytest.raises(rc.RunError, match=r"rate of 'A' is not finite .* at time 1"):
        run("A' = k/(A - 1)", "time,A\n0,2\n1,1\n2,3", objective="increments")


def test_a_constant_species_counts_and_a_fixed_level_is_kept(tmp_path):
    data = table("time,A,S", lambda t: [2 + 3 * t, 6])
    model = "f_A = k*(1)*[S]^(1)\nf_S = 0"
    problem = load(tmp_path, "parameters: {sigma: 0.1}", model, data)
    assert solved(problem) == pytest.approx({"k": 0.5})
    assert problem.objective([0.5]) == pytest.approx(4 * np.log(2 * np.pi * 0.01) + np.log(5))
