import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratecraft as rc
from random_networks import random_truth, write_series
from ratecraft_finite_field.expression.courses import Courses
from ratecraft_finite_field.inference import interpolants, scans, wirings
from ratecraft_finite_field.inference.search import KEPT, Search, _shortlist
from ratecraft_finite_field.inference.transitions import Transitions
from ratecraft_finite_field.network import Network

seeds = st.integers(0, 2**32 - 1)
GENES = ("x1", "x2", "x3")
SERIES = [[(2, 2, 2), (1, 0, 2), (1, 0, 0), (0, 1, 1), (0, 1, 1)]]


@pytest.fixture
def infer(tmp_path):
    runs = itertools.count()

    def infer(genes, series, conditions=None, **options):
        path = write_series(tmp_path / "series.csv", genes, series, conditions)
        configuration = {"data": path, "steps": [{"infer-network": options}]}
        result = rc.run(configuration, tmp_path / f"run{next(runs)}")
        written = result.folder / "infer-network" / "network.gfn"
        network = rc.load_any_model(written) if written.exists() else None
        return result.summary["infer-network"], network

    return infer


def transitions(truth, series):
    return Transitions.of(Courses.of(truth.genes, series), truth.field)


def links(network):
    return {link[:2] for link in network.links}


def test_laubenbacher_stigler_on_the_worked_example(infer):
    _, network = infer(GENES, SERIES, field=3, method="laubenbacher-stigler")
    expected = {"x1": "x3 + 2*x3^2", "x2": "1 + 2*x3 + x3^2", "x3": "1 + x2 + 2*x3^2"}
    assert network.rules == Network(field=3, rules=expected).rules


@pytest.mark.parametrize("method", ["minimal-sets", "reveal", "best-fit", "sparsest"])
def test_minimal_sets_of_the_worked_example(infer, method):
    summary, network = infer(GENES, SERIES, field=3, method=method)
    assert summary["regulators"]["x1"] == summary["regulators"]["x2"] == ["x3"]
    assert {gene: sorted(sets) for gene, sets in summary["alternatives"].items()} == {
        "x3": [["x1", "x3"], ["x2", "x3"]]
    }
    assert (network.step(SERIES[0][:-1]) == SERIES[0][1:]).all()


def test_lagrange_on_the_worked_orbit(infer):
    orbit = [[(number >> bit) & 1 for bit in range(4)] for number in (0, 3, 15, 7, 7)]
    summary, network = infer(list("abcd"), [orbit], method="lagrange", modulus=[1, 1, 0, 0, 1])
    assert summary["polynomials"][0]["coefficients"] == [3, 13, 7]
    assert network.trajectory(orbit[0], 4).tolist() == orbit


@pytest.mark.parametrize("order", [2, 3])
def test_lagrange_for_1185_genes(order):
    series = np.random.default_rng(0).integers(order, size=(1, 26, 1185))
    data = Transitions.of(Courses.of(tuple(map(str, range(1185))), series), order)
    assert (interpolants.lagrange(data).step(series[0, :-1]) == series[0, 1:]).all()


def brute_errors(data, inputs, target):
    seen = Counter(
        (tuple(before[list(inputs)]), after[target])
        for before, after in zip(data.before, data.after, strict=True)
        if min([*before[list(inputs)], after[target]]) >= 0
    )
    patterns = {pattern for pattern, _ in seen}
    return seen.total() - sum(max(seen[one, v] for v in range(data.field)) for one in patterns)


@pytest.mark.parametrize("size", [1, 2, 3, 4])
@pytest.mark.parametrize(("order", "missing"), [(2, 0), (2, 0.1), (3, 0), (4, 0.1)])
@settings(max_examples=2)
@given(seed=seeds)
def test_the_scan_counts_every_set_as_a_loop_does(order, size, missing, seed):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng, order, 5)
    series = truth.series(rng, 30, noise=0.2)
    data = transitions(truth, np.where(rng.random(series.shape) < missing, np.nan, series))
    found = {
        (*prefix, last): row.tolist()
        for prefix, lasts, costs in scans.errors(data, size, np.arange(5))
        for last, row in zip(lasts.tolist(), costs, strict=True)
    }
    assert found == {
        inputs: [brute_errors(data, inputs, target) for target in range(5)]
        for inputs in itertools.combinations(range(5), size)
    }


@pytest.mark.parametrize("size", [1, 3])
def test_the_shortlist_is_the_head_of_a_stable_sort(size):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, 2, 30)
    scan = list(scans.errors(transitions(truth, truth.series(rng, 25)), size, np.arange(4)))
    sets = list(itertools.combinations(range(30), size))
    ranked = np.concatenate([one.costs for one in scan]).argsort(axis=0, kind="stable")
    assert _shortlist(scan, 4) == [[sets[at] for at in column] for column in ranked[:KEPT].T]


@settings(max_examples=20)
@given(st.sampled_from([2, 3]), seeds)
def test_minimal_sets_are_the_minimal_hitting_sets(order, seed):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng, order, 6)
    data = transitions(truth, truth.series(rng, 7))
    subsets = [set(one) for size in range(7) for one in itertools.combinations(range(6), size)]
    for target, found in enumerate(wirings.minimal_sets(Search(data)).wirings):
        differences = [
            set(np.flatnonzero(data.before[one] != data.before[other]))
            for one, other in itertools.combinations(range(7), 2)
            if data.after[one, target] != data.after[other, target]
        ]
        hitting = [one for one in subsets if all(one & other for other in differences)]
        minimal = [one for one in hitting if not any(other < one for other in hitting)]
        assert [set(one.inputs) for one in found] == minimal


@settings(max_examples=20)
@given(st.sampled_from([2, 3, 4]), seeds)
def test_each_exact_method_reproduces_its_data(order, seed):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng, order, 6)
    data = transitions(truth, truth.series(rng, 3, 5))
    found = [method(Search(data)).network for method in (wirings.reveal, wirings.sparsest)]
    for one in (*found, interpolants.laubenbacher_stigler(data), interpolants.lagrange(data)):
        assert (one.step(data.before) == data.after).all()


@pytest.mark.parametrize(
    ("order", "genes", "count"),
    [
        *[(2, 10, 100), (3, 10, 300), (4, 10, 900), (2, 60, 150), (3, 60, 300)],
        *(
            pytest.param(*size, marks=pytest.mark.conformance)
            for size in [(2, 200, 150), (3, 200, 400), (4, 200, 900)]
        ),
    ],
)
def test_random_networks_are_recovered_exactly(order, genes, count):
    rng = np.random.default_rng(genes + order)
    truth = random_truth(rng, order, genes)
    found = wirings.sparsest(Search(transitions(truth, truth.series(rng, count))))
    assert found.network == truth.network()
    assert all(len(one) == 1 for one in found.wirings)


@pytest.mark.parametrize(("order", "count"), [(2, 1500), (3, 300)])
def test_the_screen_finds_rules_of_which_no_part_shows(monkeypatch, order, count):
    """No one or two of the inputs of a sum say anything about it."""
    rng = np.random.default_rng(0)
    monkeypatch.setattr("ratecraft_finite_field.inference.search._QUICK", 0)
    truth = random_truth(rng, order, 40, (3,))
    truth = truth._replace(tables=[np.indices([order] * 3).sum(axis=0) % order] * 40)
    search = Search(transitions(truth, truth.series(rng, count, noise=0.05)))
    assert links(wirings.sparsest(search).network) == links(truth.network())
    assert search.complete < search.reached


@pytest.mark.parametrize(("count", "steps"), [(400, 1), (100, 10)])
def test_the_default_step_copes_with_noise(infer, count, steps):
    rng = np.random.default_rng(0)
    truth = random_truth(rng, 3, 10)
    summary, _ = infer(truth.genes, truth.series(rng, count, steps, 0.05), field=3)
    assert summary["regulators"] == truth.regulators


def test_clean_data_may_have_more_inputs_than_usual():
    rng = np.random.default_rng(2)
    truth = random_truth(rng, 2, 14, (1, 2, 3, 3, 4, 5))
    found = wirings.sparsest(Search(transitions(truth, truth.series(rng, 400))))
    assert max(map(len, truth.inputs)) == 5 and found.network == truth.network()


def test_pure_noise_gives_no_links():
    rng = np.random.default_rng(0)
    truth = random_truth(rng, 3, 30)
    data = transitions(truth, rng.integers(3, size=(20, 11, 30)))
    assert not wirings.sparsest(Search(data)).network.links


def test_best_fit_with_no_penalty_has_the_least_error():
    rng = np.random.default_rng(3)
    truth = random_truth(rng, 2, 7)
    data = transitions(truth, truth.series(rng, 40, noise=0.1))
    found = wirings.best_fit(Search(data, 3), penalty=0).network
    triples = list(itertools.combinations(range(7), 3))
    least = [min(brute_errors(data, one, target) for one in triples) for target in range(7)]
    assert (found.step(data.before) != data.after).sum(axis=0).tolist() == least


@pytest.mark.parametrize("order", [2, 3])
def test_a_contradiction_in_a_small_table_leaves_its_wiring(infer, order):
    truth = random_truth(np.random.default_rng(0), order, 3)
    states = np.array([*itertools.product(range(order), repeat=3), (0, 0, 0)])
    series = np.stack([states, truth.step(states)], axis=1)
    series[-1, 1, 0] = (series[-1, 1, 0] + 1) % order
    summary, _ = infer(truth.genes, series, field=order)
    assert summary["regulators"] == truth.regulators
    assert summary["errors"] == {"g1": 1, "g2": 0, "g3": 0}


@pytest.mark.parametrize("seed", range(8))
def test_one_misreading_adds_no_inputs(seed):
    rng = np.random.default_rng(seed)
    truth = random_truth(rng, 3, 10)
    series = truth.series(rng, 60)
    series[0, 1, 0] = (series[0, 1, 0] + 1) % 3
    found = wirings.sparsest(Search(transitions(truth, series)))
    assert links(found.network) == links(truth.network())


def test_inputs_that_are_often_missing_are_still_found():
    rng = np.random.default_rng(0)
    truth = random_truth(rng, 3, 20, (3,))
    series = truth.series(rng, 60, 4)
    data = transitions(truth, np.where(rng.random(series.shape) < 0.3, np.nan, series))
    assert links(wirings.sparsest(Search(data)).network) == links(truth.network())


def test_a_series_that_repeats_its_attractor_is_said_to(tmp_path):
    path = write_series(tmp_path / "series.csv", GENES, [[*SERIES[0], *[(0, 1, 1)] * 20]])
    result = rc.run({"data": path, "steps": ["infer-network"]}, tmp_path / "run")
    assert "24 transitions begin in only 4 different" in str(result.steps["infer-network"].findings)


def test_missing_values_and_rows_are_passed_over(tmp_path):
    rng = np.random.default_rng(1)
    truth = random_truth(rng, 3, 8)
    series = truth.series(rng, 80, 6)
    series = np.where(rng.random(series.shape) < 0.05, np.nan, series)
    series[::3, 2] = np.nan
    path = write_series(tmp_path / "series.csv", truth.genes, series)
    summary = rc.run({"data": path, "steps": ["infer-network"]}, tmp_path / "run").summary
    assert summary["infer-network"]["regulators"] == truth.regulators
    assert not any(summary["infer-network"]["errors"].values())


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["KO g1", "g2_OE"], {}),
        (["a", "b"], {"knockouts": {"a": "g1"}, "overexpressions": {"b": ["g2"]}}),
    ],
)
def test_a_held_gene_is_left_out_of_its_own_rule(infer, names, options):
    rng = np.random.default_rng(4)
    truth = random_truth(rng, 3, 5)
    series, network = list(truth.series(rng, 150)), truth.network()
    for held in ({"g1": 0}, {"g2": 2}):
        start = [held.get(gene, 1) for gene in truth.genes]
        series.append(network.clamped(held).trajectory(start, 6))
    conditions = [*map(str, range(150)), *names]
    summary, _ = infer(truth.genes, series, conditions, method="reveal", **options)
    assert summary["regulators"] == truth.regulators


@pytest.mark.parametrize("method", ["lagrange", "laubenbacher-stigler", "reveal", "minimal-sets"])
def test_a_contradiction_is_refused_by_the_exact_methods(infer, method):
    with pytest.raises(rc.InputError, match=r"series\.csv: one state has two successors.* in b"):
        infer("ab", [[(0, 0), (1, 0)], [(0, 0), (1, 1)]], method=method)


def test_the_proposed_experiment_settles_the_wiring(infer):
    network = Network(rules={"clock": "!clock", "a": "clock", "b": "clock", "c": "a", "d": "b"})
    network = network.clamped({"d": 0})
    series = [network.trajectory(start, 4) for start in ([0, 0, 0, 1, 0], [1, 1, 1, 1, 0])]
    summary, _ = infer(network.genes, series)
    assert summary["alternatives"] == {"c": [["a"], ["b"]]}
    experiment = summary["experiment"]
    assert experiment["gene"] in "ab" and experiment["bits"] == pytest.approx(1)
    held = {experiment["gene"]: experiment["level"]}
    series.append(network.clamped(held).trajectory(list((experiment["state"] | held).values()), 1))
    name = f"{'OE' if experiment['level'] else 'KO'} {experiment['gene']}"
    summary, _ = infer(network.genes, series, ["one", "two", name])
    assert summary["regulators"]["c"] == ["a"] and not summary["alternatives"]


def test_predictors_are_weighted_by_their_determination(infer):
    rng = np.random.default_rng(0)
    rules = {"a": "a", "b": "b", "c": {"a": 0.7, "b": 0.3}}
    series = Network(rules=rules).trajectory(rng.integers(2, size=(600, 3)), 1, rng).swapaxes(0, 1)
    _, network = infer("abc", series, method="probabilistic", max_inputs=1, predictors=2)
    after = series[:, 1, 2]
    constant = min(after.sum(), 600 - after.sum())
    shares = np.array([1 - (series[:, 0, gene] != after).sum() / constant for gene in (0, 1)])
    found = {str(one.formula): one.probability for one in network.rules["c"]}
    assert found == pytest.approx(dict(zip("ab", shares / shares.sum(), strict=True)))
    assert found["a"] == pytest.approx(0.7, abs=0.05)


def test_interpolants_are_weighted_by_their_correlation(infer):
    up, other = [[0], [1], [2], [0]], [[0], [1], [2], [1]]
    summary, network = infer("x", [up, up, other], method="probabilistic-lagrange")
    observed = [1, 2, 0, 1, 2, 0, 1, 2, 1]
    shares = [np.corrcoef(one * 3, observed)[0, 1] for one in ([1, 2, 0], [1, 2, 0], [1, 2, 1])]
    assert [one["correlation"] for one in summary["polynomials"]] == pytest.approx(shares)
    assert [one.probability for one in network.rules["x"]] == pytest.approx(shares / sum(shares))


def test_levels_are_shifted_cut_or_refused(infer):
    expected = infer(GENES, SERIES)[1].rules
    assert infer(GENES, np.array(SERIES) - 1)[1].rules == expected
    assert infer(GENES, np.array(SERIES) + 1, field=3)[1].rules == expected
    with pytest.raises(rc.InputError, match="'x1' is 2 at time 0, but the levels of `field: 2`"):
        infer(GENES, SERIES, field=2)
    rng = np.random.default_rng(0)
    truth = random_truth(rng, 3, 6)
    levels = truth.series(rng, 200)
    summary, _ = infer(truth.genes, 5 + 3 * levels + rng.normal(0, 0.3, levels.shape), field=3)
    assert summary["regulators"] == truth.regulators


def test_a_search_that_would_explode_is_refused_with_its_size():
    rng = np.random.default_rng(0)
    data = transitions(truth := random_truth(rng, 2, 1000), truth.series(rng, 50))
    with pytest.raises(rc.InputError, match="all 166,167,000 sets of 3 inputs"):
        Search(data).errors(3, np.arange(1000))


def test_a_simulated_repressilator_gives_its_ring(tmp_path):
    example = Path(__file__).parents[3] / "examples" / "repressilator" / "run.yaml"
    summary = rc.run(example, tmp_path / "run").summary
    assert summary["infer-network"]["regulators"] == {"A": ["C"], "B": ["A"], "C": ["B"]}
    assert sorted(len(one["states"]) for one in summary["dynamics"]["attractors"]) == [2, 6]


def test_a_rule_of_one_long_term_is_shown_from_its_beginning(tmp_path):
    genes = [f"ENSG0000014151{at}_transcript" for at in range(3)]
    series = [[state, [min(state)] * 3] for state in itertools.product((0, 1), repeat=3)]
    path = write_series(tmp_path / "series.csv", genes, series)
    result = rc.run({"data": path, "steps": ["infer-network"]}, tmp_path / "run")
    shown = result.steps["infer-network"].tables["rules"].rows[0][2]
    assert shown.startswith(f"{genes[0]}*{genes[1]}*") and shown.endswith("…")


@pytest.mark.parametrize(("more", "figures"), [("", []), ("z,0,1\nz,1,9\n", ["thresholds"])])
def test_steady_states_are_discretised(tmp_path, more, figures):
    path = tmp_path / "steady.csv"
    path.write_text("condition,time,A\na,inf,1\nb,inf,2\nc,inf,8\nd,inf,9\n" + more)
    result = rc.run({"data": path, "steps": ["discretise"]}, tmp_path / "run")
    assert result.summary["discretise"]["thresholds"] == {"A": [5]}
    assert list(result.steps["discretise"].figures) == figures


def discretise(tmp_path, start=0, **options):
    study = {"model": "A -> : k\nk = 1\nA(0) = 1", "start": start}
    return rc.run(study | {"steps": [{"discretise": options}]}, tmp_path / "run")


def test_a_gene_that_is_listed_twice_is_simulated_once(tmp_path):
    levels = discretise(tmp_path, end=2, genes=["A", "A"]).steps["discretise"].tables["levels"]
    assert levels.columns == ("time", "condition", "replicate", "A")


@pytest.mark.parametrize(("end", "cause"), [(5, "after the start at 5"), (np.inf, "finite")])
def test_simulations_need_a_span_of_time(tmp_path, end, cause):
    with pytest.raises(rc.InputError, match=cause):
        discretise(tmp_path, start=5, end=end)
