"""Every sampler against posteriors that are known in closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ratecraft.errors import RunError
from ratecraft.parameters import EstimatedParameter
from ratecraft.sampling import Sampler
from ratecraft.search import BatchFunction
from ratecraft.step import Context
from ratecraft_samplers import guided
from ratecraft_samplers.posterior import BoxPosterior
from ratecraft_samplers.trace import Trace

SAMPLERS = ["mixture", "metropolis", "adaptive-metropolis", "tempering", "hmc", "emcee"]
SHARES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])


def sample(surprise, bounds, start, seed=0, r_hat=1.05, **options):
    """The loose R-hat saves time: the least ESS still holds, and tolerances go by the ESS."""
    context = Context(None, "test", {})
    context.rng = np.random.default_rng(seed)
    return context.sample(BatchFunction(surprise, bounds), start, r_hat=r_hat, **options)


def parameter(name, lower, upper, scale="linear", **prior):
    return EstimatedParameter(name=name, lower=lower, upper=upper, scale=scale, prior=prior or None)


def assert_follows(draws, column, cdf):
    """Within four standard errors at each of some quantiles."""
    found = cdf(np.quantile(draws.pooled[:, column], SHARES))
    ess = min(draws.ess_bulk[column], draws.ess_tail[column])
    np.testing.assert_array_less(abs(found - SHARES), 4 * np.sqrt(SHARES * (1 - SHARES) / ess))


def within(law, lower, upper):
    return lambda x: (law.cdf(x) - law.cdf(lower)) / (law.cdf(upper) - law.cdf(lower))


def normal(sets):
    return sets[:, 0] ** 2 / 2


def two_modes(sets):
    def part(weight, mean, sd):
        return np.log(weight / sd**3) - (((sets - mean) / sd) ** 2).sum(axis=1) / 2

    return -np.logaddexp(part(0.25, [-5, -5, 0], 0.1), part(0.75, [5, 4, 1], 0.3))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_conjugate_posteriors_and_one_on_a_bound(sampler):
    """A normal mean under a normal prior, a Poisson rate that is uniform in its logarithm."""

    def surprise(sets):
        mean, rate, edge = sets.T
        return (mean - 3) ** 2 / 2 + 2 * rate - 7 * np.log(rate) + edge**2 / 2

    bounds = [
        parameter("mean", -10, 10, normal=[1, 1]),
        parameter("rate", 1e-2, 1e2, "log"),
        parameter("edge", 0, 8),
    ]
    draws = sample(surprise, bounds, [2, 3.5, 0], sampler=sampler)
    assert draws.converged
    assert_follows(draws, 0, stats.norm(2, 0.5**0.5).cdf)
    assert_follows(draws, 1, stats.gamma(7, scale=0.5).cdf)
    assert_follows(draws, 2, stats.halfnorm.cdf)


@pytest.mark.parametrize("sampler", ["mixture", "hmc"])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_with_no_data_the_draws_follow_each_prior_within_its_bounds(sampler, scale):
    cases = [
        ({}, stats.uniform(0, 9) if scale == "linear" else stats.loguniform(0.01, 9)),
        ({"uniform": [1, 20]}, stats.uniform(1, 19)),
        ({"log-uniform": [0.01, 5]}, stats.loguniform(0.01, 5)),
        ({"normal": [1, 2]}, stats.norm(1, 2)),
        ({"log-normal": [0, 1]}, stats.lognorm(1)),
        ({"laplace": [2, 1]}, stats.laplace(2, 1)),
        ({"normal": [0, 0.5], "of": "log10"}, stats.lognorm(0.5 * np.log(10))),
    ]
    bounds = [parameter(f"p{at}", 0.2, 8, scale, **prior) for at, (prior, _) in enumerate(cases)]
    draws = sample(lambda sets: np.zeros(len(sets)), bounds, [2] * len(cases), sampler=sampler)
    for column, (_, law) in enumerate(cases):
        assert_follows(draws, column, within(law, 0.2, 8))


@pytest.mark.parametrize(
    "sampler", ["mixture", pytest.param("tempering", marks=pytest.mark.conformance)]
)
def test_two_separated_modes_get_their_weights_from_a_start_in_the_lighter(sampler):
    draws = sample(two_modes, [(-10, 10)] * 3, [-5, -5, 0], sampler=sampler)
    assert draws.converged
    error = np.sqrt(0.25 * 0.75 / draws.ess_bulk[0])
    assert (draws.pooled[:, 0] < 0).mean() == pytest.approx(0.25, abs=4 * error)
    # Hotter chains would fill the gap between the modes.
    assert abs(draws.pooled[:, 0]).min() > 3


@pytest.mark.parametrize("explore", [True, False])
def test_the_far_ends_of_a_thin_curved_ridge_get_their_share(explore):
    def surprise(sets):
        x, y = sets.T
        return (x**2 + ((y - x**2) / 0.05) ** 2) / 2

    x = sample(surprise, [(-6, 6), (-1, 37)], [0, 0], r_hat=1.01, explore=explore).pooled[:, 0]
    assert (abs(x) > stats.norm.isf(0.005)).mean() == pytest.approx(0.01, abs=0.005)
    assert min(-x.min(), x.max()) > 2.9


@pytest.mark.conformance
def test_a_thin_curved_ridge_and_a_straight_one_that_runs_from_bound_to_bound():
    def surprise(sets):
        x, y, a, b = sets.T
        return (x**2 + ((y - x**2) / 0.05) ** 2 + (np.log(a * b) / 1e-3) ** 2) / 2

    rates = [parameter(name, 1e-4, 1e4, "log") for name in "ab"]
    draws = sample(surprise, [(-6, 6), (-1, 37), *rates], [0, 0, 1, 1], r_hat=1.01)
    assert draws.converged
    assert_follows(draws, 0, stats.norm.cdf)
    assert_follows(draws, 2, stats.loguniform(1e-4, 1e4).cdf)


def test_each_kind_of_guided_move_keeps_the_posterior_under_a_guide_that_is_wrong():
    rng, law = np.random.default_rng(0), stats.beta(3, 6)
    problem = BatchFunction(lambda sets: -np.log(sets**2 * (1 - sets) ** 5).sum(1), [(0, 1)] * 2)
    posterior = BoxPosterior(problem, None, rng)
    state = {}
    guided.learn(state, np.vstack([rng.normal(0.2, 0.03, (99, 2)), rng.beta(9, 9, (99, 2))]))
    assert len(state["shares"]) > 1
    for odds in np.eye(len(state["odds"])):
        points = law.rvs((2000, 2), random_state=rng)
        state |= {"odds": odds, "points": points, "log_density": posterior.log_density(points)}
        for _ in range(6):
            guided.move(posterior, state)
        assert stats.kstest(state["points"].ravel(), law.cdf).pvalue > 1e-3


def test_sets_that_fail_have_no_probability_and_are_reported():
    draws = sample(lambda x: np.where(x[:, 0] < 0, np.nan, x[:, 0] ** 2 / 2), [(-9, 9)], None)
    assert_follows(draws, 0, stats.halfnorm.cdf)
    assert any("could not be solved" in finding for finding in draws.findings)


def test_when_every_set_fails_the_error_gives_the_cause():
    with pytest.raises(RunError, match="not finite"):
        sample(lambda sets: np.full(len(sets), np.inf), [(0, 1)], None)


def test_a_third_party_writes_only_a_step():
    class RandomWalk(Sampler):
        name = "walk"

        def step(self, posterior, state):
            proposed = posterior.rng.normal(state["points"], 0.1)
            density = posterior.log_density(proposed)
            taken = density - state["log_density"] > -posterior.rng.exponential(size=self.chains)
            state["points"][taken], state["log_density"][taken] = proposed[taken], density[taken]

    draws = sample(normal, [(-9, 9)], [0], sampler=RandomWalk())
    assert draws.converged
    assert_follows(draws, 0, stats.norm.cdf)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"draws": 10, "explore": False}, "too short to judge"),
        ({"max_evaluations": 1}, "too short to judge"),
        ({"time_limit": 1e-6}, "The time limit ended the sampling"),
        ({"max_evaluations": 9000, "ess": 1e6}, "before the chains had converged"),
    ],
)
def test_a_run_that_ends_early_says_so(options, words):
    result = sample(normal, [(-9, 9)], [0], **options).result()
    assert not result.summary["converged"]
    assert words in result.findings[0]


def test_burn_in_and_thinning_choose_steps_of_one_chain():
    whole = sample(normal, [(-9, 9)], [0], sampler="metropolis", burn_in=0, draws=50)
    part = sample(normal, [(-9, 9)], [0], sampler="metropolis", burn_in=20, draws=10, thin=3)
    np.testing.assert_array_equal(part.values, whole.values[:, 22::3])


def test_a_long_run_keeps_a_bounded_number_of_draws():
    options = {"sampler": "metropolis", "chains": 2, "max_evaluations": 5000}
    draws = sample(normal, [(-9, 9)], [0], step_size=0.01, **options)
    assert draws.evaluations > 4500
    assert 500 <= draws.values.shape[1] <= 1000


@given(st.integers(1, 5), st.integers(4, 20), st.integers(1, 400), st.booleans())
def test_a_trace_keeps_evenly_spaced_steps_from_the_burn_in_on(thin, most, steps, forgets):
    trace = Trace(thin, most, forgets)
    for step in range(1, steps + 1):
        trace.add({"points": np.array([[step]]), "log_density": np.zeros(1)})
    kept = [int(row[0, 0]) for row in trace.rows]
    first = steps // trace.thin // 2 * trace.thin if forgets else 0
    expected = list(range(first + trace.thin, steps + 1, trace.thin))
    assert len(kept) <= most
    assert kept == expected[len(expected) - len(kept) :]
    assert len(kept) >= len(expected) - 1


@given(st.sampled_from(["linear", "log"]), st.sampled_from(["value", "log"]), st.floats(0.05, 0.95))
def test_the_gradient_is_that_of_the_density(scale, of, place):
    bounds = [parameter("k", 0.1, 10, scale, normal=[1, 2], of=of)]
    problem = BatchFunction(lambda sets: np.sin(sets[:, 0]), bounds)
    posterior = BoxPosterior(problem, None, np.random.default_rng(0))
    below, here, above = posterior.log_density(place + np.array([[-1e-6], [0], [1e-6]]))
    density, gradient = posterior.with_gradient(np.array([[place]]))
    assert density[0] == pytest.approx(here)
    assert gradient[0, 0] == pytest.approx((above - below) / 2e-6, rel=1e-4, abs=1e-4)
