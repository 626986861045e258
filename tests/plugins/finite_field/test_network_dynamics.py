import itertools

import biodivine_aeon as aeon
import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratecraft as rc
from random_networks import random_truth
from ratecraft_finite_field.conversions import split_nodes
from ratecraft_finite_field.dynamics import markov
from ratecraft_finite_field.dynamics.attractors import attractors, solved
from ratecraft_finite_field.dynamics.sat import fixed_points
from ratecraft_finite_field.formats import bnet
from ratecraft_finite_field.network import Network

seeds = st.integers(0, 2**32 - 1)
HALVES = Network(
    field=4,
    rules={
        "X0": {"0": 0.5, "1": 0.5},
        "X1": {"0": 0.5, "1": 0.5},
        "X2": {"X0*X1": 0.5, "X0 + X1": 0.5},
        "X3": {"X1*(X2 + 1)": 0.5, "X0 + X1": 0.5},
    },
)


def as_set(states):
    return frozenset(map(tuple, np.asarray(states).tolist()))


def aeon_fixed_points(rules, genes):
    model = aeon.BooleanNetwork.from_bnet(rules).infer_valid_graph()
    found = aeon.FixedPoints.symbolic(aeon.AsynchronousGraph(model)).vertices()
    return {tuple(int(vertex[gene]) for gene in genes) for vertex in found}


@pytest.mark.parametrize("seed", range(8))
def test_fixed_points_of_100_genes_agree_with_aeon(seed):
    network = random_truth(np.random.default_rng(seed), 2, 100, (1, 2, 2, 3)).network()
    assert as_set(fixed_points(network)) == aeon_fixed_points(bnet.write(network), network.genes)


@pytest.mark.parametrize("seed", [2, 3])
def test_cycles_agree_with_aeon(seed):
    """The states on cycles are the limit of the images of all states, here as AEON's BDDs."""
    network = random_truth(np.random.default_rng(seed), 2, 22, (1, 2, 2, 3)).network()
    genes = network.genes
    space = aeon.BddVariableSet([name for gene in genes for name in (gene, f"{gene}_next")])
    rules = [line.split(", ") for line in bnet.write(network).splitlines()[1:]]
    relation = space.mk_true()
    for gene, formula in rules:
        relation = relation.l_and(space.eval_expression(f"{gene}_next <=> ({formula})"))
    states, earlier = space.mk_true(), None
    while states != earlier:
        image = states.l_and(relation).r_exists(list(genes))
        for gene in genes:
            image = image.l_and(space.eval_expression(f"{gene} <=> {gene}_next"))
            image = image.r_exists([f"{gene}_next"])
        states, earlier = image, states
    found = attractors(network)
    assert found.is_complete and found.samples
    ours = np.concatenate([one.states for one in found.attractors]).tolist()
    assert states.cardinality() == len(as_set(ours)) * 2 ** len(genes)
    for state in ours:
        assert not states.r_restrict(dict(zip(genes, map(bool, state), strict=True))).is_false()


@settings(max_examples=25)
@given(st.sampled_from([(2, 8), (3, 5), (4, 4)]), st.booleans(), seeds)
def test_attractors_and_basins_agree_with_networkx(size, is_sequential, seed):
    rng = np.random.default_rng(seed)
    network = random_truth(rng, *size).network()
    network = network.in_order(["g3", "g2"]) if is_sequential else network
    states = list(itertools.product(range(size[0]), repeat=size[1]))
    graph = networkx.DiGraph(zip(states, map(tuple, network.step(states).tolist()), strict=True))
    expected = {
        frozenset(cycle): (1 + len(networkx.ancestors(graph, min(cycle)))) / len(states)
        for cycle in networkx.attracting_components(graph)
    }
    assert {as_set(one.states): one.basin for one in attractors(network).attractors} == expected
    assert as_set(fixed_points(network)) == {min(one) for one in expected if len(one) == 1}
    by_solver = solved(network, rng, 1000, 1000, lambda *_: None)
    assert by_solver.is_complete
    found = {as_set(one.states): one.basin for one in by_solver.attractors}
    assert found == pytest.approx(expected, abs=0.07)


def test_the_solver_finds_a_cycle_that_no_random_start_reaches():
    every = " && ".join(f"x{at}" for at in range(40))
    rules = {f"x{at}": every for at in range(40)} | {"clock": f"!clock && {every}"}
    found = attractors(Network(rules=rules))
    assert found.is_complete
    assert [(len(one.states), one.basin) for one in found.attractors] == [(1, 1), (2, 0)]


def test_a_cycle_too_long_to_find_is_owned_up_to():
    rules = {f"x{at}": "*".join([f"x{low}" for low in range(at)] or "1") for at in range(24)}
    counter = Network(rules={gene: f"{gene} + {carry}" for gene, carry in rules.items()})
    assert not attractors(counter, max_steps=10).is_complete


def test_a_two_state_chain():
    network = Network(rules={"a": {"0": 0.1, "1": 0.3, "a": 0.6}})
    assert markov.stationary(network).probabilities == pytest.approx([0.25, 0.75])


@settings(max_examples=25)
@given(st.sampled_from([(2, 4), (3, 3)]), st.booleans(), seeds)
def test_the_stationary_distribution_is_the_limit_of_the_mean(size, is_sequential, seed):
    rng = np.random.default_rng(seed)
    versions = [random_truth(rng, *size).network() for _ in range(2)]
    genes = versions[0].genes
    states = np.array(list(itertools.product(range(size[0]), repeat=size[1])))[:, ::-1]
    matrix = np.zeros((len(states), len(states)))
    for choice in itertools.product((0, 1), repeat=len(genes)):
        rules = {gene: versions[one].rules[gene] for gene, one in zip(genes, choice, strict=True)}
        drawn = Network(field=size[0], rules=rules, sequential=is_sequential)
        reached = drawn.step(states) @ size[0] ** np.arange(size[1])
        matrix[np.arange(len(states)), reached] += np.prod(np.where(choice, 0.75, 0.25))
    limit = np.linalg.matrix_power((matrix + np.eye(len(states))) / 2, 2**20)
    rules = {
        gene: [
            one.rules[gene][0].replace(probability=chance)
            for one, chance in zip(versions, (0.25, 0.75), strict=True)
        ]
        for gene in genes
    }
    found = markov.stationary(Network(field=size[0], rules=rules, sequential=is_sequential))
    assert found.probabilities == pytest.approx(limit.mean(axis=0), abs=1e-8)


def test_a_large_chain_of_independent_genes():
    rules = {f"x{at}": {"0": 0.1, "1": 0.3, f"x{at}": 0.6} for at in range(4)}
    rules |= {f"x{at}": f"x{at - 4}" for at in range(4, 13)}
    states, chances, _ = markov.stationary(Network(rules=rules))
    assert chances @ states == pytest.approx([0.75] * 13)


def test_splitting_keeps_the_chain_of_a_probabilistic_network():
    whole, split = (markov.transition_matrix(one)[1] for one in (HALVES, split_nodes(HALVES)))
    assert abs(whole - split).max() < 1e-15


def test_drawn_trajectories_follow_the_stationary_distribution():
    states, chances, _ = markov.stationary(HALVES)
    ends = HALVES.trajectory(np.zeros((20_000, 4)), 4, np.random.default_rng(0))[-1]
    assert ends.mean(axis=0) == pytest.approx(chances @ states, abs=0.02)


def dynamics(tmp_path, model, **options):
    return rc.run({"model": model, "steps": [{"dynamics": options}]}, tmp_path / "run")


def test_the_step(tmp_path):
    (path := tmp_path / "toggle.bnet").write_text("A, !B\nB, !A\n")
    result = dynamics(tmp_path, path, start={"A": 1, "B": 1}, steps=2, state={"A": 1})
    summary = result.summary["dynamics"]
    assert summary["fixed_points"] == [[1, 0], [0, 1]]
    assert summary["attractors"][0] == {"states": [[0, 0], [1, 1]], "basin": 0.5}
    assert summary["trajectory"] == [[1, 1], [0, 0], [1, 1]]
    assert summary["state"] == {"consistent": True, "violated": [], "completion": [1, 0]}
    assert {"wiring", "states"} <= result.steps["dynamics"].figures.keys()


def test_the_step_with_a_knockout_and_an_inconsistent_state(tmp_path):
    network = Network(rules={"A": "!B", "B": "!A", "C": "C && !A"})
    state = {"A": 0, "B": 0, "C": 0}
    summary = dynamics(tmp_path, network, hold={"A": 0}, state=state).summary["dynamics"]
    assert summary["attractors"] == [{"states": [[0, 1, c]], "basin": 0.5} for c in (0, 1)]
    assert summary["state"] == {"consistent": False, "violated": ["B"], "completion": None}


def test_a_chain_that_would_explode_is_refused_with_its_size(tmp_path):
    network = Network(rules={f"x{at}": {"0": 0.5, "1": 0.5} for at in range(30)})
    with pytest.raises(rc.InputError, match="1,073,741,824 states"):
        dynamics(tmp_path, network)
