import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from ratecraft.expression import evaluate, parse, symbol
from sbml_text import CELL, decay, document, parameters, read, species

MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML">{}</math>'
A = species("A", 'initialAmount="6"')
COMP = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'
DECAY = document(compartments=CELL, species=A, reactions=decay("J", "$k * A * cell$", k=0.5))


def formula_document(formula, **lists):
    math = MATH.format(formula) if formula.startswith("<") else f"${formula}$"
    return document(
        parameters=parameters(x=0.5, y=None),
        starts=f'<initialAssignment symbol="y">{math}</initialAssignment>',
        **lists,
    )


def value_of(formula, **lists):
    return evaluate(read(formula_document(formula, **lists)).starts["y"], {symbol("x"): 0.5})


def functions(**bodies):
    return "".join(
        f'<functionDefinition id="{name}">$lambda({body})$</functionDefinition>'
        for name, body in bodies.items()
    )


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("log(2, 8)", 3),
        ("log10(1000) + ln(exponentiale)", 4),
        ("root(3, 27) + sqrt(16)", 7),
        ("1 - 2 - 3", -4),
        ("rem(-7, 2) + 10 * quotient(-7, 2)", -31),
        ("arcsec(2)", math.pi / 3),
        ("arccoth(3)", math.log(2) / 2),
        ("sech(x)", 1 / math.cosh(0.5)),
        ("factorial(4) + ceil(x) + floor(-x)", 24),
        ("lt(1, 2, 3) + 2 * lt(1, 3, 2) + 4 * eq(2, 2, 2)", 5),
        ("xor(true, true, true) + 2 * implies(false, false)", 3),
        ("plus() + 2 * times() + 4 * and() + 8 * or()", 6),
        ("max(1, 5, 2) + min(3, x)", 5.5),
        ("piecewise(1, x > 1, 2, x > 0, 3)", 2),
        ("piecewise(1, x > 1)", math.nan),
        ("avogadro", 6.02214179e23),
        ('<cn type="rational">1<sep/>4</cn>', 0.25),
    ],
)
def test_mathml(formula, expected):
    assert value_of(formula) == pytest.approx(expected, rel=1e-14, nan_ok=True)


@given(st.integers(1, 10**9), st.integers(-250, 250))
def test_e_notation_is_exact(digits, exponent):
    number = f'<cn type="e-notation">{digits / 1000}<sep/>{exponent}</cn>'
    assert value_of(number) == float(f"{digits / 1000}e{exponent}")


def test_arguments_hide_names_and_are_not_captured():
    defined = functions(f="x, y, g(y, x) + x", g="x, y, x / y")
    assert value_of("f(4, x)", functions=defined) == 0.5 / 4 + 4


def test_long_and_deep_formulas_load():
    assert value_of(f"<apply><plus/>{'<ci>x</ci>' * 10_000}</apply>") == 5000
    assert value_of("<apply><abs/>" * 2000 + "<ci>x</ci>" + "</apply>" * 2000) == 0.5
    doubling = {f"f{n}": f"a, f{n - 1}(a) + f{n - 1}(a)" for n in range(1, 51)}
    assert value_of("f50(x)", functions=functions(f0="a, a", **doubling)) == 2**49


def test_amounts_concentrations_and_conversion_factors():
    text = document(
        model='conversionFactor="f"',
        compartments=CELL,
        species=A + species("B", 'initialConcentration="5"', amount="true"),
        parameters=parameters(f=3),
        reactions=decay("J", "$0.5 * A$"),
    )
    out = rc.simulate(read(text), [0, 1], select=["A", "amount(A)", "B", "[B]"], rtol=1e-9)
    left = math.exp(-3 * 0.5 / 2)
    np.testing.assert_allclose(out, [[3, 6, 10, 5], [3 * left, 6 * left, 10, 5]], rtol=1e-6)


def test_local_parameters_hide_globals_and_get_free_names():
    model = read(
        document(
            compartments=CELL,
            species=A,
            parameters=parameters(k=100, J_k=200),
            reactions=decay("J", "$k * A$", k=1) + decay("K", "$k * A$", A=2),
        )
    )
    assert [one.rate for one in model.reactions] == [parse("J_k_2*A"), parse("k*K_A")]
    values = {one.name: one.value.value for one in model.parameters}
    assert values == {"k": 100, "J_k": 200, "J_k_2": 1, "K_A": 2}


def test_a_local_parameter_can_be_set():
    out = rc.simulate(read(DECAY), [1], parameters={"J_k": 2}, rtol=1e-9)
    assert out["A"] == pytest.approx(3 * math.exp(-2))


@pytest.mark.parametrize(("level", "version", "expected"), [(2, 4, 0), (3, 2, 1)])
def test_a_trigger_that_is_true_at_the_start(level, version, expected):
    trigger = 'initialValue="false" persistent="true"' * (level == 3)
    event = (
        f'<event useValuesFromTriggerTime="true"><trigger {trigger}>$true$</trigger>'
        '<listOfEventAssignments><eventAssignment variable="n">$1$</eventAssignment>'
        "</listOfEventAssignments></event>"
    )
    model = read(document(level, version, parameters=parameters(False, n=0), events=event))
    assert rc.simulate(model, [1], select=["n"])["n"] == expected


def algebraic(*equations, **variables):
    rules = "".join(f"<algebraicRule>${equation}$</algebraicRule>" for equation in equations)
    return document(parameters=parameters(False, **variables), rules=rules)


@given(st.permutations(range(6)))
def test_algebraic_rules_are_matched_in_any_order(order):
    chain = ["x0 - 1", *(f"x{n - 1} + x{n}" for n in range(1, 6))]
    model = read(algebraic(*(chain[n] for n in order), **{f"x{n}": 1 for n in range(6)}))
    assert [rule.target for rule in model.rules] == [f"x{n}" for n in order]


def test_an_algebraic_rule_prefers_the_variable_with_no_value():
    assert read(algebraic("a - b", a=1, b=None)).rules[0].target == "b"


def submodel_of(source):
    definition = f'<comp:externalModelDefinition comp:id="part" comp:source="{source}"/>'
    uses = '<comp:listOfSubmodels><comp:submodel comp:id="sub" comp:modelRef="part"/>'
    tag = "comp:listOfExternalModelDefinitions"
    ending = f"{uses}</comp:listOfSubmodels></model><{tag}>{definition}</{tag}>"
    return document(root=COMP).replace("</model>", ending)


def test_external_models_are_found_beside_the_file(tmp_path):
    folder = tmp_path / "my módels"
    folder.mkdir()
    (folder / "part.xml").write_text(DECAY)
    (folder / "whole.xml").write_text(submodel_of("part.xml"))
    model = rc.load_model(folder / "whole.xml")
    assert model.reactions[0].rate == parse("sub__J_k*sub__A*sub__cell")
    assert read(model.source.text) == model


def package(name, required):
    uri = f"http://www.sbml.org/sbml/level3/version1/{name}/version1"
    return document(3, 1, root=f'xmlns:{name}="{uri}" {name}:required="{required}"')


CONSTRAINED = document(parameters=parameters(x=1), constraints="<constraint>$x > 0$</constraint>")
FLUX_BOUND = '<fbc:listOfFluxBounds><fbc:fluxBound fbc:value="1"/></fbc:listOfFluxBounds>'
DRAW = (
    '<math xmlns="http://www.w3.org/1998/Math/MathML"><apply><csymbol definitionURL='
    '"http://www.sbml.org/sbml/symbols/distrib/exponential">exp</csymbol><cn>1</cn></apply></math>'
)
FAST = document(3, 1, compartments=CELL, species=A, reactions=decay("J", "$A$", 'fast="true"'))
REFUSED = {
    "'J' is a fast reaction": FAST,
    "'J' has no rate law": document(compartments=CELL, species=A, reactions=decay("J", "")),
    "not a local file": submodel_of("urn:miriam:part"),
    "package 'fbc'": package("fbc", "false").replace("</model>", FLUX_BOUND + "</model>"),
    "package 'distrib'": formula_document(DRAW),
    **{
        f"package '{name}'": package(name, "true")
        for name in ("qual", "multi", "arrays", "spatial", "unheard")
    },
}


@pytest.mark.parametrize("named", REFUSED)
def test_refusals_name_the_construct(named, tmp_path):
    (tmp_path / "m.xml").write_text(REFUSED[named])
    with pytest.raises(rc.UnsupportedError, match=rf"m\.xml, line \d+: .*{named}"):
        rc.load_model(tmp_path / "m.xml")


def test_what_leaves_the_mathematics_alone_loads():
    assert read(CONSTRAINED).notes == ("The model's constraints are not checked: x > 0.",)
    for name, required in (("layout", "false"), ("fbc", "false"), ("distrib", "true")):
        assert read(package(name, required)).name == "test"
    misplaced = 'xmlns:layout="http://www.sbml.org/sbml/level3/version1/layout/version1"'
    assert read(document(2, 4, root=misplaced, parameters=parameters(x=1))).names == ["x"]


def test_a_reaction_that_changes_nothing_needs_no_rate_law():
    text = document(
        compartments=CELL,
        species=species("A", 'initialConcentration="1"', boundary="true"),
        rules='<rateRule variable="A">$3$</rateRule>',
        reactions=decay("J", ""),
    )
    assert rc.simulate(read(text), [2])["A"] == pytest.approx(7)


def test_a_compartment_with_no_size_has_size_one_and_says_so():
    model = read(
        document(
            compartments='<compartment id="cell" spatialDimensions="3" constant="true"/>',
            species=species("A", 'initialConcentration="5"'),
            reactions=decay("J", "$2$"),
        )
    )
    assert rc.simulate(model, [1])["A"] == pytest.approx(3)
    assert model.notes == ("No size is given for cell: 1 is used.",)


def test_a_function_annotated_as_random_is_named():
    function = (
        '<functionDefinition id="draw"><annotation><distribution xmlns="http://sbml.org/'
        'annotations/distribution"/></annotation>$lambda(a, a)$</functionDefinition>'
    )
    assert "formula of draw" in read(formula_document("draw(1)", functions=function)).notes[0]


def test_a_function_annotated_as_the_derivative_is_rate_of():
    function = (
        '<functionDefinition id="slope"><annotation><symbols xmlns="http://sbml.org/annotations/'
        'symbols" definition="http://en.wikipedia.org/wiki/Derivative"/></annotation>'
        "$lambda(a, NaN)$</functionDefinition>"
    )
    text = document(
        functions=function,
        parameters=parameters(constant=False, x=0, y=None),
        rules='<rateRule variable="x">$3$</rateRule>'
        '<assignmentRule variable="y">$slope(x)$</assignmentRule>',
    )
    assert rc.simulate(read(text), [1], select=["y"])["y"] == 3


def with_stoichiometry(formula):
    """In Level 2, where libSBML turns a rational one into a number and a denominator."""
    reaction = (
        '<reaction id="J"><listOfReactants><speciesReference species="A">'
        f"<stoichiometryMath>{MATH.format(formula)}</stoichiometryMath></speciesReference>"
        "</listOfReactants><kineticLaw>$1$</kineticLaw></reaction>"
    )
    return document(2, 4, compartments=CELL, species=A, reactions=reaction)


def test_a_rational_stoichiometry():
    model = read(with_stoichiometry('<cn type="rational">3<sep/>4</cn>'))
    assert rc.simulate(model, [2], select=["amount(A)"])["amount(A)"] == pytest.approx(4.5)


INVALID = {
    "line 6: .*denominator of 0": with_stoichiometry('<cn type="rational">1<sep/>0</cn>'),
    "line 1: the XML is malformed": "",
    "line 7: the XML is malformed": DECAY.replace("</listOfSpecies>", ""),
    "line 1: this is not SBML": "<html/>",
    "line 1: SBML declares no XML entities": '<!DOCTYPE sbml [<!ENTITY a "b">]><sbml/>',
    "line 4: invalid SBML.*'sise'": DECAY.replace("size", "sise"),
    "line 5: there is no compartment 'x'": DECAY.replace('compartment="cell"', 'compartment="x"'),
    "line 5: 'A' is defined more than once": DECAY.replace(A, A + A),
    "line 6: 'A' is constant": DECAY.replace('constant="false"', 'constant="true"'),
    "line 5: 'xx' is not defined. Did you mean 'x'": formula_document("xx"),
    "line 5: there is no function 'f'": formula_document("f(1)"),
    "line 6: function 'f' takes 1": formula_document("f(1, 2)", functions=functions(f="a, a")),
    "line 4: function 'f' calls itself": formula_document("f(1)", functions=functions(f="a, f(a)")),
    "line 4: values are defined in a circle": formula_document("y + 1"),
    "line 5: '1,5' is not a decimal number": formula_document("<cn>1,5</cn>"),
    "line 5: '1.5' is not .* integer": formula_document('<cn type="integer">1.5</cn>'),
    "line 5: .*nested more than": formula_document("<apply><abs/>" * 10**5),
    "line 5: .*over-determined": algebraic("a - 1", "a - 2", a=1),
    "line 5: .*either 'a' or 'b'": algebraic("a - b", a=1, b=2),
    "line 4: .*missing.xml": submodel_of("missing.xml"),
}


@pytest.mark.parametrize("message", INVALID)
def test_faults_give_file_line_and_cause(message, tmp_path):
    (tmp_path / "m.xml").write_text(INVALID[message])
    with pytest.raises(rc.InputError, match=rf"m\.xml, {message}"):
        rc.load_model(tmp_path / "m.xml")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("M.SBML", "\ufeff" + DECAY.replace("\n", "\r\n")),
        ("download", "\n\n" + DECAY.replace("UTF-8", "ISO-8859-1")),
        ("m.xml", DECAY.partition("\n")[2]),
    ],
    ids=["windows", "no suffix", "no declaration"],
)
def test_files_as_people_save_them(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert rc.load_model(tmp_path / name).replace(source=None) == read(DECAY).replace(source=None)
