import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from ratecraft.equations import rate_equations
from ratecraft.expression import TIME, amount, concentration, evaluate, substitute, symbol
from ratecraft.record import Document
from ratecraft_text.components import OdeWriter, ReactionSource, ReactionWriter

WRITERS = [ReactionWriter(), OdeWriter()]
NAMES = ["A", "a", "t", "time", "pi", "inf", "f_A", "in", "at", "law", "amount", "d", "J.k", "β"]


def read_back(model, writer):
    return ReactionSource().parse(writer.write(model))


def numbers(equations, model):
    """The equations at one arbitrary state."""
    state = [form(name) for name in model.starts for form in (symbol, amount, concentration)]
    values = {node: 0.3 + 0.07 * at for at, node in enumerate([TIME, *state])}
    return {of: float(evaluate(change, values)) for of, change in equations.items()}


@st.composite
def models(draw):
    cell, x, y, k, v, *reactions = draw(st.permutations(NAMES))[:7]
    leaves = [*map(symbol, (cell, x, y, k)), TIME, amount(x), concentration(y), symbol(k) * -1e-7]
    formulas = st.recursive(
        st.sampled_from(leaves),
        lambda inner: st.builds(
            lambda a, b, at: (a + b, a - b, a * b, a / b, a**b)[at], inner, inner, st.integers(0, 4)
        ),
        max_leaves=4,
    )
    counts = st.sampled_from([1, 2, 0.5, 1e-9, -1, symbol(k)])
    sides = st.dictionaries(st.sampled_from([x, y]), counts).map(
        lambda side: [{"species": name, "stoichiometry": n} for name, n in side.items()]
    )
    return rc.Model(
        compartments=[{"name": cell, "size": 2}],
        species=[
            {
                "name": name,
                "compartment": draw(st.sampled_from([cell, None])),
                "initial": draw(st.sampled_from([None, 1.5, 2 * symbol(k)])),
                "as_amount": draw(st.booleans()),
                "boundary": draw(st.booleans()),
            }
            for name in (x, y)
        ],
        parameters=[{"name": k, "value": draw(st.sampled_from([None, 0.1]))}, {"name": v}],
        reactions=[
            {
                "name": name,
                "reactants": draw(sides),
                "products": [{"species": y}],
                "rate": draw(formulas | st.just(symbol(v))),
                "reversible": draw(st.booleans()),
            }
            for name in reactions
        ],
        rules=[{"kind": "assignment", "target": v, "formula": draw(formulas)}],
        events=[
            {
                "name": "e",
                "trigger": draw(formulas) > 1,
                "assignments": {k: draw(formulas)},
                "delay": draw(st.none() | formulas),
                "initial_value": draw(st.booleans()),
            }
        ],
    )


@given(models())
def test_reaction_text_reads_back_as_the_same_model(model):
    # As JSON, since `(a + b) + c` is printed, and so read back, as one sum.
    assert read_back(model, ReactionWriter()).model_dump_json() == model.model_dump_json()


@given(models())
def test_ode_text_reads_back_with_the_same_equations(model):
    back = read_back(model, OdeWriter())
    rates = {symbol(one.name): back.definitions[one.name] for one in model.reactions}
    equations = {of: substitute(change, rates) for of, change in rate_equations(back).items()}
    assert numbers(equations, model) == pytest.approx(
        numbers(rate_equations(model), model), nan_ok=True
    )
    assert back.starts.items() >= model.starts.items()
    assert str(back.events) == str(model.events)


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.name)
def test_a_growing_cell_with_an_input_and_a_conversion_factor(writer):
    model = rc.Model(
        compartments=[{"name": "cell", "size": 2}],
        species=[
            {
                "name": "A",
                "compartment": "cell",
                "initial": 4,
                "initial_as": "amount",
                "conversion_factor": 3,
            }
        ],
        parameters=[{"name": "u"}],
        reactions=[{"name": "uptake", "products": [{"species": "A"}], "rate": "u"}],
        rules=[{"kind": "rate", "target": "cell", "formula": 1}],
        inputs=[rc.Input.pulse("u", 1, 0.5, 10)],
    )
    found = rc.simulate(read_back(model, writer), [0, 1, 3], select=["A", "amount(A)"], rtol=1e-9)
    np.testing.assert_allclose(found, [[2, 4], [4 / 3, 4], [19 / 5, 19]], rtol=1e-6)


def test_ode_text_keeps_the_names_that_reactions_were_given():
    text = OdeWriter().write(ReactionSource().parse("make: -> A : j; A -> : k"))
    assert text.endswith("make := j\ndA/dt = make - k*A\n")


def test_a_law_is_marked_only_where_it_could_be_taken_for_a_constant():
    text = ReactionWriter().write(ReactionSource().parse("a: A -> B : k; b: B -> : law(k)"))
    assert text.endswith("a: A -> B : k*A\nb: B -> 0 : law(k)\n")


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.name)
def test_what_text_cannot_hold_is_refused_by_name(writer):
    deep = symbol("x")
    for _ in range(200):
        deep = 1 / (1 + deep)
    x = [{"name": "x", "value": 1}]
    refused = {
        "algebraic rule for 'x'": rc.Model(
            parameters=x, rules=[{"kind": "algebraic", "target": "x", "formula": "x - 1"}]
        ),
        "the name 'a;b'": rc.Model(parameters=[{"name": "a;b"}]),
        "dx/dt.*nested": rc.Model(
            parameters=x, rules=[{"kind": "rate", "target": "x", "formula": deep}]
        ),
        "this is a logical one": Document(kind="logical"),
    }
    for cause, model in refused.items():
        with pytest.raises(rc.UnsupportedError, match=cause):
            writer.write(model)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("unit", "seconds"), [("min", 60), ("Hours", 3600), ("µs", 1e-6), ("2.5 d", 216_000)]
)
def test_the_unit_of_time_is_read_and_written(writer, unit, seconds):
    model = ReactionSource().parse(f"time_unit: {unit}\nA -> B : k")
    assert model.time_unit == read_back(model, writer).time_unit == seconds
