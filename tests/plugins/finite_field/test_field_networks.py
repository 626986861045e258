"""Fields, networks and their conversions."""

import itertools
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from random_networks import random_truth
from ratecraft.errors import InputError
from ratecraft.expression import parse
from ratecraft_finite_field.conversions import as_polynomials, split_nodes
from ratecraft_finite_field.field import all_states, gf
from ratecraft_finite_field.network import Network
from ratecraft_finite_field.polynomials import through
from ratecraft_finite_field.univariate import StateField, Univariate

seeds = st.integers(0, 2**32 - 1)
EXAMPLE = Network(rules={"x1": "1", "x2": "1", "x3": "x1 && x2", "x4": "x2 && !x3"})
MODULUS = (1, 1, 0, 0, 1)


def states_of(network):
    return all_states(network.radices, 10**4, "a test")


@pytest.mark.conformance
@pytest.mark.parametrize("order", [2, 3, 4, 5, 8, 9, 16, 25, 27])
def test_arithmetic_agrees_with_galois(order):
    os.environ.setdefault("NUMBA_NUM_THREADS", "1")
    import galois

    elements = galois.GF(order, compile="python-calculate").elements
    assert (gf(order).add == np.asarray(elements[:, None] + elements)).all()
    assert (gf(order).mul == np.asarray(elements[:, None] * elements)).all()


@given(st.sampled_from([2, 3, 4, 7, 8, 9, 27, 251, 256]), seeds)
def test_the_tables_are_a_field(order, seed):
    field = gf(order)
    a, b, c = np.random.default_rng(seed).integers(1, order, (3, 50))
    assert (field.mul[a, field.add[b, c]] == field.add[field.mul[a, b], field.mul[a, c]]).all()
    assert (field.mul[a, field.inverse[a]] == 1).all()
    assert (field.add[a, field.neg[a]] == 0).all()
    assert (field.power[a, order - 1] == 1).all()


def test_logic_becomes_polynomials():
    network = as_polynomials(Network(rules={"x": "x && y", "y": "x || y", "z": "!x"}))
    assert str(network) == "field: 2\nx = x*y\ny = y + x + x*y\nz = 1 + x\n"


def test_the_univariate_form_of_the_worked_example():
    whole = Univariate.of(EXAMPLE, MODULUS)
    assert whole.coefficients == [3, 14, 15, 12, 7, 14, 2, 0, 14, 1, 2, 0, 11]
    assert whole.multivariate() == as_polynomials(EXAMPLE)
    assert Univariate.of(EXAMPLE).space.modulus == list(MODULUS)


def test_the_orbit_of_the_worked_example():
    orbit = EXAMPLE.trajectory([0, 0, 0, 0], 4)
    assert (orbit @ [1, 2, 4, 8]).tolist() == [0, 3, 15, 7, 7]
    space = StateField(2, EXAMPLE.genes, MODULUS)
    assert Univariate.through(space, orbit[:-1], orbit[1:]).coefficients == [3, 13, 7]


def test_splitting_a_product_in_gf4():
    split = split_nodes(Network(field=4, rules={"a": "a", "b": "b", "c": "a*b"}))
    rules = {gene: set(rule[0].formula.args) for gene, rule in split.rules.items()}
    assert rules["c_1"] == set(parse("a_1*b_1 + a_1*b_0 + a_0*b_1").args)
    assert rules["c_0"] == set(parse("a_1*b_1 + a_0*b_0").args)


@given(st.sampled_from([(2, 5), (3, 3), (4, 3), (5, 2), (8, 2), (9, 2)]), seeds)
def test_every_conversion_keeps_the_dynamics(size, seed):
    truth = random_truth(np.random.default_rng(seed), *size)
    network = truth.network()
    states = states_of(network)
    expected = truth.step(states)
    assert (network.step(states) == expected).all()
    univariate = Univariate.of(network)
    assert (univariate.step(states) == expected).all()
    assert univariate.multivariate() == network
    digits = gf(truth.field).digits
    split = split_nodes(network).step(digits[states].reshape(len(states), -1))
    assert (split == digits[expected].reshape(len(states), -1)).all()
    assert Network.model_validate_json(network.model_dump_json()) == network


@given(seeds)
def test_split_nodes_update_together_in_a_sequence(seed):
    network = random_truth(np.random.default_rng(seed), 4, 3).network().in_order(["g3", "g1"])
    states, digits = states_of(network), gf(4).digits
    split = split_nodes(network).step(digits[states].reshape(64, 6))
    assert (split == digits[network.step(states)].reshape(64, 6)).all()


@given(st.sampled_from([2, 3, 4, 9]), st.sampled_from(["grevlex", "grlex", "lex"]), seeds)
def test_each_interpolant_reproduces_its_data(order, term_order, seed):
    rng, genes = np.random.default_rng(seed), list("abcde")
    points = np.unique(rng.integers(order, size=(rng.integers(1, 25), 5)), axis=0)
    values = rng.integers(order, size=points.shape)
    rules = dict(zip(genes, through(gf(order), genes, points, values, term_order), strict=True))
    assert (Network(field=order, rules=rules).step(points) == values).all()
    assert (
        Univariate.through(StateField(order, genes), points, values).step(points) == values
    ).all()


def test_term_orders_differ_as_defined():
    points, values = np.array([[0, 0], [1, 2], [2, 1], [1, 1]]), np.array([[0], [1], [2], [1]])
    assert str(through(gf(5), ["x", "y"], points, values, "grevlex")[0]) == "x"
    points, values = np.array([[0, 0], [1, 1], [4, 2]]), np.array([[0], [1], [4]])
    assert str(through(gf(5), ["x", "y"], points, values, "grevlex")[0]) == "x"
    assert str(through(gf(5), ["x", "y"], points, values, "lex")[0]) == "y^2"


def test_sequential_updates_see_new_levels():
    network = Network(field=3, rules={"a": "b + 1", "b": "a", "c": "b"})
    assert network.step([0, 1, 2]).tolist() == [2, 0, 1]
    assert network.in_order().step([0, 1, 2]).tolist() == [2, 2, 2]
    assert network.in_order(["b", "c"]).step([0, 1, 2]).tolist() == [1, 0, 0]


def test_formulas_have_their_meaning_in_the_field():
    rules = {"a": "a - 2*b^7", "b": "piecewise(2, a >= 1 && !b, max(a, b))", "time": "-time"}
    for a, b, c in itertools.product(range(3), repeat=3):
        expected = [(a - 2 * b**7) % 3, 2 if a >= 1 and not b else max(a, b), -c % 3]
        assert Network(field=3, rules=rules).step([a, b, c]).tolist() == expected


def test_links_have_effects_and_no_idle_inputs():
    network = Network(rules={"a": "b && !c", "b": "a + c", "c": "a || (a && b)"})
    assert [tuple(link) for link in network.links] == [
        ("b", "a", "activates"),
        ("c", "a", "inhibits"),
        ("a", "b", "mixed"),
        ("c", "b", "mixed"),
        ("a", "c", "activates"),
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"field": 6, "rules": {"a": "a"}}, "no field has 6"),
        ({"rules": {"gene": "gen"}}, "no gene 'gen'. Did you mean 'gene'"),
        ({"rules": {"a": "2*a"}}, "2 is no level"),
        ({"rules": {"a": "exp(a)"}}, "'exp' has no meaning"),
        ({"rules": {"a": "a^a"}}, "exponent"),
        ({"rules": {"a": {"0": 0.5, "1": 0.4}}}, "add up to 0.9"),
        ({"field": 3, "rules": {"a": "a + 1"}, "levels": {"a": 2}}, "exceeds its top level"),
    ],
)
def test_faulty_networks_are_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        Network(**fields)


def test_work_that_would_explode_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"about 10\^30 states"):
        Univariate.of(random_truth(np.random.default_rng(0), 2, 100).network())
    with pytest.raises(InputError, match="irreducible"):
        StateField(2, list("abcd"), (1, 0, 0, 0, 1))
