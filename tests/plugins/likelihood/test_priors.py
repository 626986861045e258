import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from decay_study import problem, slopes
from ratecraft.parameters import EstimatedParameter
from ratecraft.priors import Prior
from ratecraft_likelihood.joint_prior import IndependentPriors

pytestmark = pytest.mark.filterwarnings("error")

LAWS = [
    ({"uniform": [0.2, 8]}, stats.uniform(0.2, 7.8)),
    ({"normal": [4, 2]}, stats.norm(4, 2)),
    ({"laplace": [-3, 5]}, stats.laplace(-3, 5)),
    ({"cauchy": [3, 5]}, stats.cauchy(3, 5)),
    ({"chisquare": 3}, stats.chi2(3)),
    ({"exponential": [3]}, stats.expon(scale=3)),
    ({"gamma": [0.5, 5]}, stats.gamma(0.5, scale=5)),
    ({"gamma": [3, 5]}, stats.gamma(3, scale=5)),
    ({"rayleigh": 3}, stats.rayleigh(scale=3)),
    ({"log-normal": [1, 2]}, stats.lognorm(2, scale=np.e)),
    ({"log-laplace": [3, 5]}, stats.loglaplace(1 / 5, scale=np.exp(3))),
    ({"log-uniform": [0.3, 7]}, stats.loguniform(0.3, 7)),
    ({"normal": [0.5, 2], "of": "log10"}, stats.norm(0.5, 2)),
    ({"laplace": [-2, 2], "of": "log"}, stats.laplace(-2, 2)),
    ({"uniform": [-1, 1], "of": "log10"}, stats.uniform(-1, 2)),
]
LINKS = {"value": np.asarray, "log": np.log, "log10": np.log10}


def parameter(prior=None, lower=0.5, upper=6, scale="linear", **fields):
    return EstimatedParameter(
        name="p", lower=lower, upper=upper, scale=scale, prior=prior, **fields
    )


ALL = IndependentPriors([parameter(prior) for prior, _ in LAWS])


@given(st.floats(0.01, 20))
def test_penalties_are_minus_the_log_density(x):
    expected = [-law.logpdf(LINKS[prior.get("of", "value")](x)) for prior, law in LAWS]
    assert ALL.penalties(np.full((1, len(LAWS)), x))[0] == pytest.approx(expected, rel=1e-12)


@given(st.floats(0.5, 6))
def test_slopes_agree_with_differences(x):
    point = np.full(len(LAWS), x)
    expected = np.diag(slopes(ALL.penalties, point))
    assert ALL.penalties(point[None], 1)[0] == pytest.approx(expected, abs=1e-7)
    assert (ALL.penalties(point[None], 2) >= 0).all()


def test_curvature_is_taken_on_the_priors_own_scale():
    priors = [{"normal": [1, 2]}, {"log-normal": [1, 2]}, {"gamma": [3, 5]}, {"cauchy": [0, 1]}]
    curvature = IndependentPriors(list(map(parameter, priors))).penalties(np.full((1, 4), 3.0), 2)
    assert curvature[0] == pytest.approx([1 / 4, 1 / 36, 2 / 9, 0])


@pytest.mark.parametrize(
    "one",
    [
        *(parameter(prior) for prior, _ in LAWS),
        parameter(),
        parameter(scale="log"),
        parameter({"normal": [-60, 1]}),
        parameter({"normal": [60, 1]}),
        parameter({"log-normal": [0, 1]}, lower=-1),
        parameter({"uniform": [1, 2]}),
    ],
)
def test_log_densities_integrate_to_one_within_the_bounds(one):
    joint = IndependentPriors([one])
    mass, _ = integrate.quad(
        lambda x: np.exp(joint.log_densities(np.array([[x]]))[0, 0]), *one.range
    )
    assert mass == pytest.approx(1, rel=1e-7)
    assert (joint.log_densities(np.array([[-2.0], [6.1]])) == -np.inf).all()


def test_the_edges_of_a_support_count_as_inside():
    priors = [{"exponential": 2}, {"log-uniform": [3, 5]}, {"uniform": [-3, 0.3], "of": "log10"}]
    edges = np.array([[0, np.exp(np.log(5)), np.nextafter(10**0.3, 9)]])
    assert np.isfinite(IndependentPriors(list(map(parameter, priors))).penalties(edges)).all()


def test_a_problem_adds_the_given_priors_as_they_are():
    observables = [{"formula": "s*A", "noise": 1}]
    plain = problem(observables, ["k", "s"])
    fit = problem(observables, {"k": {}, "s": {"prior": {"normal": [1, 2]}}})
    x = np.array([0.5, 4])
    assert fit.log_likelihood(x) == plain.log_likelihood(x)
    assert fit.objective(x) == pytest.approx(plain.objective(x) - stats.norm.logpdf(4, 1, 2))
    assert fit.gradient(x) == pytest.approx(plain.gradient(x) + np.array([0, 3 / 4]))
    assert fit.expand(x).gradient == pytest.approx(fit.gradient(x))
    assert fit.expand(x).curvature == pytest.approx(plain.expand(x).curvature + np.diag([0, 1 / 4]))
    truncated = stats.truncnorm.logpdf(4, (1e-3 - 1) / 2, 999 / 2, 1, 2)
    assert fit.log_prior(x) == pytest.approx([-np.log(1e3 - 1e-3), truncated])


def test_a_search_is_kept_to_what_the_prior_allows():
    narrow = {"prior": {"uniform": [-1, 2]}, "start": 5}
    fit = problem([{"formula": "A", "noise": 1}], {"k": narrow})
    (k,) = fit.parameters
    assert (k.lower, k.upper, k.start) == (1e-3, 2, 2)
    assert fit.objective([3]) == np.inf
    assert np.isnan(fit.gradient([3])).all()
    assert fit.explain_failure([3]) == "the prior of 'k' rules out 3"


@pytest.mark.parametrize("prior", [prior for prior, _ in LAWS])
def test_a_prior_round_trips(prior):
    read = Prior.model_validate(prior)
    assert Prior.model_validate_json(read.model_dump_json()) == read


def test_the_schema_has_the_short_form():
    assert "log-normal" in Prior.model_json_schema()["properties"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"prior": {"lognormal": [0, 1]}}, "no prior 'lognormal'. Did you mean 'log-normal'"),
        ({"prior": "normal"}, "expected one distribution with its numbers"),
        ({"prior": {"normal": [0, 1], "gamma": [1, 1]}}, "expected one distribution"),
        ({"prior": {"normal": 1}}, r"a normal prior takes \[mean, sd\]"),
        ({"prior": {"normal": [1, 0]}}, "needs a positive sd, not 0"),
        ({"prior": {"log-uniform": [0, 1]}}, "needs a positive lower"),
        ({"prior": {"uniform": [2, 1]}}, "must be below the upper"),
        ({"prior": {"log-normal": [0, 1], "of": "log"}}, "is of the value itself"),
        ({"prior": {"uniform": [7, 8]}}, r"zero all over its bounds, \[0.5, 6\]"),
        ({"start": 7}, r"7, is outside \[0.5, 6\]"),
        ({"lower": 7}, "must be below the upper"),
        ({"lower": 0, "scale": "log"}, "its bounds must be positive"),
    ],
)
def test_faults_are_named(fields, message):
    with pytest.raises(ValueError, match=message):
        parameter(**fields)


def test_an_objective_with_priors_needs_no_scipy():
    script = (
        "import sys, numpy; from ratecraft_likelihood.joint_prior import *;"
        "p = EstimatedParameter(name='p', lower=0, upper=1, scale='linear',"
        " prior={'gamma': [2, 3]});"
        "IndependentPriors([p]).penalties(numpy.ones((1, 1))); sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
