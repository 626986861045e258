import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from ratecraft.expression import call, evaluate, number, parse, symbol
from ratecraft.expression.operations import OPERATIONS
from sbml_text import CELL, decay, document, errors, parameters, read, species, write

NOTE = '<notes><p xmlns="http://www.w3.org/1999/xhtml">From a paper</p></notes>'
ANNOTATED = document(
    compartments=CELL,
    species=species("A", 'name="Substrate" initialAmount="6"'),
    parameters=parameters(k=7, half=None),
    starts='<initialAssignment symbol="half">$k / 2$</initialAssignment>',
    reactions=decay("J", "$k * A * cell$", k=0.5),
).replace("<listOfCompartments>", NOTE + "<listOfCompartments>")
LEVEL_1 = """<sbml xmlns="http://www.sbml.org/sbml/level1" level="1" version="2"><model name="old">
<listOfCompartments><compartment name="cell" volume="2"/></listOfCompartments>
<listOfSpecies><species name="A" compartment="cell" initialAmount="6" units="mole"/></listOfSpecies>
<listOfReactions><reaction name="J"><listOfReactants><speciesReference species="A"/>
</listOfReactants><kineticLaw formula="A * cell"/></reaction></listOfReactions></model></sbml>"""


def written_and_read(model):
    text = write(model)
    assert errors(text) == []
    return read(text)


def operations(operands):
    return st.one_of(
        st.lists(operands, min_size=least, max_size=min(most, 4)).map(
            lambda args, op=op: call(op, *args)
        )
        for op, (least, most, compute) in OPERATIONS.items()
        if compute
    )


@given(st.recursive(st.just(symbol("x")) | st.floats().map(number), operations, max_leaves=8))
def test_formulas_keep_their_values(formula):
    model = rc.Model(parameters=[{"name": "x", "value": 1}, {"name": "y", "value": formula}])
    points = {symbol("x"): [-2, 0, 0.3, 1]}
    found = evaluate(written_and_read(model).starts["y"], points)
    np.testing.assert_array_equal(found, evaluate(formula, points))


def test_names_that_are_not_identifiers():
    names = ["α-pinène", "2 x", "a.b", "a_b", "a b", "time", "model", "<&>"]
    model = rc.Model(parameters=[{"name": name, "value": at} for at, name in enumerate(names)])
    back = written_and_read(model)
    assert back.names == ["alpha_pinene", "_2_x", "a_b_2", "a_b", "a_b_3", "time", "model", "_"]
    assert [one.value.value for one in back.parameters] == list(range(len(names)))
    assert 'name="α-pinène"' in write(model)


def test_what_sbml_has_no_word_for():
    """No compartment, `amount()`, an input, a changing conversion factor and a rule's rate."""
    model = rc.Model(
        compartments=[{"name": "cell", "size": 4}],
        species=[
            {"name": "A", "compartment": "cell", "initial": "2*k", "initial_as": "amount"},
            {"name": "B", "initial": 0, "conversion_factor": "time"},
            {"name": "C", "initial": 0},
        ],
        parameters=[{"name": "k", "value": 3}, {"name": "u"}, {"name": "y"}, {"name": "z"}],
        reactions=[
            {"name": "out", "reactants": [{"species": "A"}], "rate": "amount(A)"},
            {"name": "b", "products": [{"species": "B", "stoichiometry": "k"}], "rate": 2},
            {"name": "c", "products": [{"species": "C", "stoichiometry": "k"}], "rate": "u"},
        ],
        rules=[
            {"kind": "assignment", "target": "y", "formula": "[A]^2 + time"},
            {"kind": "assignment", "target": "z", "formula": "rateOf(y)"},
        ],
        inputs=[rc.Input.pulse("u", 0.5, 0.25, 8)],
    )
    out = rc.simulate(written_and_read(model), [2], select=["A", "B", "C", "z"], rtol=1e-9)
    a = 1.5 * math.exp(-2)
    np.testing.assert_allclose(out[0], [a, 12, 6, 1 - 2 * a * a], rtol=1e-6)


def test_missing_values_stay_missing():
    model = rc.Model(species=[{"name": "A"}], parameters=[{"name": "k"}])
    assert written_and_read(model).starts == model.starts | {"default_compartment": number(1)}


def test_an_algebraic_rule_keeps_its_target():
    model = rc.Model(
        species=[{"name": "A"}, {"name": "B", "initial": 1}],
        rules=[{"kind": "algebraic", "target": "B", "formula": "A + B - 3"}],
    )
    assert written_and_read(model).rules == model.rules


def test_a_formula_too_large_to_spell_out_is_refused():
    formula = symbol("x")
    for _ in range(60):
        formula = call("mul", formula, formula)
    with pytest.raises(rc.UnsupportedError, match="too large"):
        write(rc.Model(parameters=[{"name": "x"}, {"name": "y", "value": formula}]))


def test_an_unchanged_model_is_its_source():
    assert write(read(ANNOTATED)) == ANNOTATED


def test_changed_values_go_into_the_source():
    values = {"J_k": 0.25, "half": 9, "A": 4, "cell": 3, "scale": 2, "k": parse("scale*amount(A)")}
    back = written_and_read(read(ANNOTATED).with_values(values))
    for kept in ("From a paper", 'name="Substrate"', '<localParameter id="k" value="0.25"'):
        assert kept in back.source.text
    out = rc.simulate(back, [0], select=["J_k", "half", "[A]", "cell", "k"])
    assert out[0].tolist() == [0.25, 9, 4, 3, 24]


@given(st.lists(st.floats(1e-300, 1e300), min_size=4, max_size=4))
def test_changed_values_keep_every_digit(numbers):
    model = read(ANNOTATED).with_values(dict(zip(["J_k", "k", "A", "cell"], numbers, strict=True)))
    assert read(write(model)).starts == model.starts


def test_inputs_go_into_the_source():
    pulse = rc.Input.pulse("k", 1, 2, 8)
    back = written_and_read(read(ANNOTATED).replace(inputs=[pulse]))
    assert "From a paper" in back.source.text
    assert rc.simulate(back, [0, 2, 4], select=["k"])["k"].tolist() == [0, 8, 0]


def test_a_level_that_cannot_hold_the_values_is_raised():
    back = written_and_read(read(LEVEL_1).with_values({"A": parse("5*cell")}))
    assert 'substanceUnits="mole"' in back.source.text
    assert rc.simulate(back, [0], select=["amount(A)"])[0] == 20


def test_other_changes_are_never_lost_to_the_source():
    model = read(ANNOTATED)
    faster = model.replace(reactions=[model.reactions[0].replace(rate="2*J_k*A")])
    assert written_and_read(faster).reactions == faster.reactions
    linked = model.with_values({"J_k": parse("2*k")})
    assert written_and_read(linked).starts == linked.starts


def test_a_fit_writes_the_fitted_source(tmp_path):
    (tmp_path / "m.xml").write_text(ANNOTATED)
    rows = "".join(f"{time},{3 * math.exp(-1.25 * time)}\n" for time in range(1, 5))
    (tmp_path / "d.csv").write_text("time,A\n" + rows)
    configuration = {
        "model": str(tmp_path / "m.xml"),
        "data": str(tmp_path / "d.csv"),
        "parameters": {"J_k": {"bounds": [0.1, 10]}},
        "objective": "least-squares",
    }
    rc.run(configuration, output=tmp_path / "run")
    fitted = rc.load_model(tmp_path / "run" / "fit" / "fitted.xml")
    assert fitted.starts["J_k"].value == pytest.approx(1.25, rel=1e-4)
    assert "From a paper" in fitted.source.text
