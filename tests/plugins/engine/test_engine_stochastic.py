"""Stochastic runs against distributions that are known in closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln

import ratecraft as rc
from ratecraft.cli import main

BIRTH_DEATH = "-> X : b\nX -> : d\nb = 10, d = 0.5"


def runs(text, times, count=20_000, **options):
    model = rc.load_model(text, "kin")
    return rc.simulate(model, times, stochastic=True, runs=count, **{"seed": 1} | options)


def assert_follows(counts, chances):
    """Pearson's test, with the rare counts pooled."""
    assert (counts == np.rint(counts)).all()
    seen, expected = np.bincount(counts.astype(int), minlength=len(chances)), chances * len(counts)
    assert len(seen) == len(chances) and not seen[chances == 0].any()
    common = expected > 10
    parts = [np.append(one[common], one[~common].sum() + 1) for one in (seen, expected)]
    assert stats.chisquare(*parts, sum_check=False).pvalue > 1e-3


def test_immigration_and_death_is_poisson_plus_binomial_at_every_time():
    times, counts = [3, 0.2, 30], np.arange(80)
    found = runs(BIRTH_DEATH + "\nX = 5", times)["X"]
    for column, kept in zip(found.T, np.exp(-0.5 * np.array(times)), strict=True):
        arrived, survived = stats.poisson(20 * (1 - kept)), stats.binom(5, kept)
        assert_follows(column, np.convolve(arrived.pmf(counts), survived.pmf(counts))[:80])


def test_linear_birth_and_death_dies_out_as_kendall_says():
    growth = np.exp(0.4 * 2)
    lost, spread = np.array([0.6, 1]) * (growth - 1) / (growth - 0.6)
    chances = np.r_[lost, (1 - lost) * (1 - spread) * spread ** np.arange(200)]
    assert_follows(runs("X -> 2 X : 1\nX -> : 0.6\nX = 1", [2])["X"][:, 0], chances)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("2 A <-> D : 0.1, 1\nA = 21", {}),
        ("A + A -> D : 0.1\nD -> 2 A : 1\nA = 21", {}),
        ("2 A -> D : law(0.2*A*(A - 1)/2)\nD -> 2 A : 1\nA = 21", {}),
        ("compartment c = 4\nspecies A = 5.25, D in c\n2 A <-> D : 0.4, 1", {}),
        ("2 A <-> D : 10, 1\nA = 0.21", {"molecules": 100}),
    ],
)
def test_dimerisation_reaches_its_detailed_balance(text, options):
    dimers = np.arange(11)
    weights = np.exp(dimers * np.log(0.1) - gammaln(dimers + 1) - gammaln(22 - 2 * dimers))
    found = runs(text, [12], 10_000, select=["amount(D)", "amount(A)"], **options).values[:, 0]
    found = np.round(found * options.get("molecules", 1), 9)
    assert (found @ [2, 1] == 21).all()
    assert_follows(found[:, 0], weights / weights.sum())


def test_a_rate_of_one_a_constant_species_and_a_law_that_runs_out():
    found = runs("-> X : 1\nS -> Y : 0.5\nconstant S = 3\nZ -> : law(9)\nZ = 2", [4])
    assert_follows(found["X"][:, 0], stats.poisson(4).pmf(np.arange(40)))
    assert_follows(found["Y"][:, 0], stats.poisson(6).pmf(np.arange(40)))
    assert (found["Z"] == 0).all() and (found["S"] == 3).all()


def test_each_set_has_its_own_values_and_formulas_are_outputs():
    select = ["X", "b*X + time"]
    found = runs(
        BIRTH_DEATH,
        [7, 40],
        3000,
        parameters={"b": [1, 30]},
        initial={"X": [4, 9]},
        start=7,
        select=select,
    )
    values = found.values.reshape(2, 3000, 2, 2)
    assert (values[:, :, 0] == [[[4, 11]], [[9, 277]]]).all()
    assert values[:, :, 1, 0].mean(axis=1) == pytest.approx([2, 60], rel=0.04)


def test_a_large_network_keeps_its_molecules():
    ring = "\n".join(f"X{at} -> X{(at + 1) % 200} : 1" for at in range(200))
    found = runs(ring + "\nX0 = 30", [5], 200).values[:, 0]
    assert (found.sum(axis=1) == 30).all()
    assert found.mean(axis=0) / 30 == pytest.approx(stats.poisson(5).pmf(np.arange(200)), abs=0.02)


@settings(max_examples=10)
@given(st.integers(0, 2**64), st.integers(1, 40), st.integers(1, 5))
def test_a_run_depends_only_on_the_seed_and_its_index(seed, count, workers):
    many = runs(BIRTH_DEATH, [1, 9], 41, seed=seed, workers=1).values
    assert (
        runs(BIRTH_DEATH, [1, 9], count, seed=seed, workers=workers).values == many[:count]
    ).all()
    assert (runs(BIRTH_DEATH, [1, 9], 41, seed=seed + 1).values != many).any()


def test_a_run_goes_on_where_a_call_ended(monkeypatch):
    whole = runs(BIRTH_DEATH, [1, 9], 20).values
    monkeypatch.setattr("ratecraft_engine.stochastic.runs._WORK_PER_CALL", 100)
    assert (runs(BIRTH_DEATH, [1, 9], 20).values == whole).all()


def test_a_failed_run_harms_no_other_and_says_why():
    found = runs(BIRTH_DEATH, [9], None, parameters={"b": [1, 1e6, -2]}, max_steps=1000)
    assert found.failed.tolist() == [False, True, True] and np.isnan(found.values[1:]).all()
    assert "limit of 1,000 reaction events" in found.explain(1)
    assert "'reaction_1' is -2 at time 0" in found.explain(2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A -> : 1\nat 1: A = 3", "event 'event_1'"),
        ("A' = -A", "rate equation of 'A'"),
        ("inflow: -> A : exp(-t)", "'inflow', whose rate depends on time"),
        ("split: A -> 0.5 B : 1", "stoichiometry of 'B'"),
        ("-> A : delay(A, 1)", "delay"),
        ("A -> : 1\nA = 0.3", "'A' starts at 0.3 molecules.*`molecules`"),
        ("A -> : k", "'k' has no value"),
    ],
)
def test_what_an_exact_run_cannot_do_is_refused_by_name(text, message):
    with pytest.raises(rc.InputError, match=message):
        runs(text, [2], 1)


def test_noise_is_normal_and_by_output():
    model = rc.load_model("A -> B : 0\nA = 40, B = 7", "kin")
    options = {"noise": {"A": 3}, "relative_noise": 0.1, "runs": 5000, "seed": 4}
    found = rc.simulate(model, [1], **options).values[:, 0]
    assert stats.kstest(((found - [40, 7]) / [5, 0.7]).ravel(), "norm").pvalue > 1e-3
    for options in ({"noise": -1}, {"noise": {"C": 1}}, {"runs": 0}, {"noise": 1, "seed": -1}):
        with pytest.raises(rc.InputError):
            rc.simulate(model, [1], **options)


def test_the_command_writes_replicates_that_fit_reads(tmp_path):
    (model := tmp_path / "model.kin").write_text("X -> : d\nd = 0.5, X = 2000")
    flags = ["--end", "4", "--points", "9", "--stochastic", "--noise", "X=2", "--runs", "5"]
    for name in ("data.csv", "again.csv"):
        with pytest.raises(SystemExit, match="0"):
            main(["simulate", str(model), *flags, "--seed", "1", "-o", str(tmp_path / name)])
    assert (tmp_path / "data.csv").read_text() == (tmp_path / "again.csv").read_text()
    study = {"model": model, "data": tmp_path / "data.csv", "objective": "increments"}
    problem = rc.load_problem(study)
    assert len(problem.study.dataset.replicates) == 5
    assert problem.reduced().completed([])[0] == pytest.approx(0.5, rel=0.05)
