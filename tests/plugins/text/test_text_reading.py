"""What texts mean. Rates are compared with formulas worked out by hand."""

import math

import pytest

import ratecraft as rc
from ratecraft.equations import rate_equations
from ratecraft.expression import TIME, concentration, evaluate, parse, symbol
from ratecraft_text.components import ReactionSource

A, B, E, K1, K2, T = 2.0, 3.0, 5.0, 0.7, 1.1, 0.4


def read(text, **options):
    return ReactionSource(**options).parse(text)


def slopes(model, **values):
    values = {"A": A, "B": B, "E": E, "k1": K1, "k2": K2} | values
    known = {form(name): v for name, v in values.items() for form in (symbol, concentration)}
    known[TIME] = T
    for rule in model.rules:
        if rule.kind == "assignment":
            known[symbol(rule.target)] = evaluate(rule.formula, known)
    return {str(of): float(evaluate(f, known)) for of, f in rate_equations(model).items()}


@pytest.mark.parametrize(
    ("reaction", "rate"),
    [
        ("A -> P : k1", K1 * A),
        ("A -> P : 0.25", 0.25 * A),
        ("A -> P : 2*k1", 2 * K1 * A),
        ("A -> P : k1*E", K1 * E * A),  # E is a parameter here
        ("A -> P : k1*exp(-t)", K1 * math.exp(-T) * A),
        ("A -> P : k1*A", K1 * A),
        ("A -> P : k1*[A]", K1 * A),
        ("A -> P : k1*A/(k2 + A)", K1 * A / (K2 + A)),
        ("A -> P : k1/(1 + (k2/A)^E)", K1 / (1 + (K2 / A) ** E)),
        ("A -> P : piecewise(k1*A, t < 1, 0)", K1 * A),
        ("A -> P : k1*(A - 0.5)", K1 * (A - 0.5)),
        ("A + B -> P : k1*A/(k2 + A)", K1 * A / (K2 + A)),
        ("A + B -> P : k1*A*B/N; N := A + B", K1 * A * B / (A + B)),
        ("A -> P : v; v = k1*A^2", K1 * A**2),
        ("A -> P : law(k1)", K1),
        ("A -> P : law(k1*E); E -> : k2", K1 * E),
        ("A -> P : mass_action(k1*E); E -> : k2", K1 * E * A),
        ("-> P : k1/(1 + B^2); B -> : k2", K1 / (1 + B**2)),
        ("2 A + 3 B -> P : k1", K1 * A**2 * B**3),
        ("2 A + 3 B -> P : k1, 5, -0.5;", K1 * A**5 * B**-0.5),
        ("A + B -> P : k1, k2, 0", K1 * A**K2),
        ("A + A -> P : k1", K1 * A**2),
        ("A + A -> P : k1, 0.5", K1 * A**0.5),
        ("A + A -> P : k1, 0.5, 1", K1 * A**1.5),
        ("1/2 A -> P : k1", K1 * A**0.5),
        ("(k2) A -> P : k1", K1 * A**K2),
        ("2 A <-> P + B : k1, k2", K1 * A**2 - K2 * 7 * B),
        ("A <-> P : k1*A, k2", K1 * A - K2 * 7),
        ("A <-> P : (k1*A - k2*P)/(1 + A)", (K1 * A - K2 * 7) / (1 + A)),
        ("<-> P : k1, k2", K1 - K2 * 7),
        ("A -> P : hill(A, 2); hill(x, n) = x^n/(k1 + x^n)", A**2 / (K1 + A**2)),
    ],
)
def test_the_rate_is_what_was_meant(reaction, rate):
    assert slopes(read(reaction), P=7)["P"] == pytest.approx(rate)


@pytest.mark.parametrize(
    "text",
    [
        "A -> B : k1*E; E -> : k2",
        "A -> B : k1*B",
        "A -> B : k; k = k1*E; dE/dt = -E",
        "S + I -> 2 I : beta/N; N := S + I + R; I -> R : g",
        "S -> I : beta*I/(S + I)",
        "X -> 2 X : r*(1 - X/K)",
        "S -> P : Vmax/(Km + S)",
        "G -> G + M : alpha/(1 + M^n)",
        "A <-> B : k1*B",
        "A <-> B : kf, kr*A",
    ],
)
def test_what_could_be_a_constant_or_a_law_is_refused_with_both_fixes(text):
    with pytest.raises(rc.InputError, match=r"Write mass_action\(.+\) to multiply .+ or law\("):
        read(text)


@pytest.mark.parametrize(
    ("lines", "options"),
    [("", {"orders": "one"}), ("orders: one\n", {}), ("Default ONE;", {"orders": "one"})],
)
def test_orders_of_one_count_each_written_reactant_once(lines, options):
    model = read(lines + "2 A + 3 B -> P : k1; A + A -> Q : k2", **options)
    assert slopes(model) == pytest.approx(
        {"P": K1 * A * B, "Q": K2 * A**2, "A": -2 * (K1 * A * B + K2 * A**2), "B": -3 * K1 * A * B}
    )


@pytest.mark.parametrize(
    "text",
    [
        "2A+B->C:k1;C->:k2;",
        "2*A + B --> C : k1  # binding; fast -> yes\r\n\r\nC => 0 : k2 // decay",
        "2 [A] + [B] → C : k1\nC ⟶ ∅ : k2",
        "2\u00a0A +\n  B -> C :\n\tk1\nC -> Ø : k2",
        "A + A  # first\n  + B -> C : k1\nC -> : k2\ndefault STE",
    ],
)
def test_reactions_are_read_leniently(text):
    assert read(text) == read("2 A + B -> C : k1\nC -> : k2")


@pytest.mark.parametrize(
    "left", ["dA/dt", "d[A]/dt", "d(A) / dt", "d A/dt", "d/dt A", "d/dt(A)", "A'", "A′", "f_A"]
)
def test_equations_are_read_leniently(left):
    assert read(f"{left} = −k1·A\n   + k2 ;") == read("dA/dt = -k1*A + k2")


def test_the_manual_syntax():
    model = read("f_A = k1*(1)*[B]^(-0.8) + k2*(-1)*[A]^(0.5)\nf_B = 0")
    assert slopes(model) == pytest.approx({"A": K1 * B**-0.8 - K2 * A**0.5, "B": 0})
    assert model.starts == dict.fromkeys(["A", "B", "k1", "k2"])


def test_a_name_that_begins_like_a_rate_function_stays_a_name_where_it_is_used():
    model = read("dA/dt = -f_u*A; f_u = 0.3")
    assert model.starts == {"A": None, "f_u": parse("0.3")}


def test_values_and_starts():
    model = read("A -> B : k1 = 0.3; A = 10, B(0) = A/N; parameter c(0) = 2*A; [E] = 1e-3")
    starts = {"A": "10", "B": "A/N", "E": "0.001", "k1": "0.3", "c": "2*A", "N": "None"}
    assert {name: str(start) for name, start in model.starts.items()} == starts
    assert [species.name for species in model.species] == ["A", "B", "E"]
    assert not model.rules


@pytest.mark.parametrize("formula", ["k1*A", "sin(t)", "2*u", "w + 1"])
def test_a_formula_for_what_has_no_course_of_its_own_is_never_frozen(formula):
    model = read(f"A -> B : k1; v = {formula}; w = B")
    assert "v" in model.definitions


def test_constant_and_defined_species_are_not_changed_by_reactions():
    model = read("A + B + E -> P : k1; constant A = 2; B := 2*t; boundary E; E' = -k2")
    assert slopes(model) == pytest.approx({"P": K1 * A * 2 * T * E, "E": -K2})


@pytest.mark.parametrize(
    "name",
    [
        *("beta", "gamma", "lambda", "E", "I", "S", "N", "α₁"),
        *("pi", "inf", "nan", "time", "t", "true", "exp"),
        *("species", "at", "when", "law", "orders", "d"),
    ],
)
def test_the_models_names_win(name):
    as_species = read(f"{name} -> B : k1*{name}^2\n{name} = 3")
    assert slopes(as_species, **{name: 3})["B"] == pytest.approx(K1 * 9)
    as_parameter = read(f"dA/dt = -{name}*A\n{name} = 3")
    assert slopes(as_parameter, **{name: 3})["A"] == pytest.approx(-3 * A)


def test_a_bare_rate_constant_is_a_parameter_whatever_its_name():
    assert read("-> S : pi").starts == {"S": None, "pi": None}
    assert slopes(read("dS/dt = cos(pi)*t + π*time"))["S"] == pytest.approx((math.pi - 1) * T)


def test_a_functions_arguments_do_not_capture_the_names_in_another():
    model = read("f(x) = k1*x*t\ng(k1, t) = f(f(k1)) + t\ndA/dt = g(B, 100)")
    assert slopes(model)["A"] == pytest.approx(K1**2 * B * T**2 + 100)


def test_rates_in_a_compartment_are_per_volume_and_fluxes_are_amounts():
    model = read(
        "compartment cell = 4, out = 10; species A, B in cell; species C in out\n"
        "A -> B : k1; B -> C : flux(k2*B)"
    )
    expected = {"A": -K1 * A, "B": K1 * A - K2 * B / 4, "C": K2 * B / 10}
    assert slopes(model, cell=4, out=10) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("A -> B : k1\nB -> C", 2, 7, "expected ':'"),
        ("A -> B : k1\n  B -> C : k2 * (B +)", 2, 21, "expected a number"),
        ("dA/dt = -k*A +\n  2 B", 2, 5, "expected an operator"),
        ("A B -> C : k", 1, 1, "expected a species"),
        ("A + -> C : k", 1, 4, "found nothing"),
        ("A -> B -> C : k", 1, 8, "one arrow"),
        ("0 -> 0 : k", 1, 3, "needs a reactant or a product"),
        ("A + B -> C : k, 1", 1, 17, "expected 2 partial order"),
        ("A -> B : k*A, 2", 1, 10, "takes no partial orders"),
        ("A <-> B : k", 1, 11, "two rate constants"),
        ("A -> B : 0,5", 1, 10, "decimal point"),
        ("A -> B : k\nk = 0,5", 2, 7, "decimals with a point"),
        ("dA/dt = -k*A²", 1, 13, r"A\^2"),
        ("A -> B : k\nk = 1\nk = 2", 3, 1, "already given on line 2"),
        ("A -> B : k\ndA/dt = 1", 2, 2, "both by reactions and by this equation"),
        ("A -> B : k\nA = sin(t)", 2, 1, "changes in time"),
        ("constant A\ndA/dt = 1", 2, 2, "declared constant"),
        ("A -> B : k\nk = 2*j\nj = k", 2, 1, "circle: k uses j uses k"),
        ("r: A -> B : k\nr: B -> A : k", 2, 1, "taken"),
        ("parameter A\nA -> B : k", 2, 1, "both a parameter and a species"),
        ("dA/dt = -hil(A)", 1, 10, "no function 'hil'"),
        ("f(x) = x\ndA/dt = f(1, 2)", 2, 9, "takes 1 argument"),
        ("f(x) = f(x)\ndA/dt = f(1)", 1, 8, "no function 'f'"),
        ("A(1) = 3", 1, 3, "expected 0"),
        ("f_x1 = k*[x2]", 1, 11, "written as a species.*Did you mean 'x1'"),
        ("f_A = -k*A; f_B = -f_A", 1, 1, "rate function or a parameter"),
        ("A -> B : k; f_u = 0.3", 1, 13, "rate function or a parameter"),
        ("S -> P : V*s/(Km + s)", 1, 12, "Did you mean S"),
        ("dmRNA/dt = 1 - k*mrna", 1, 18, "Did you mean mRNA"),
        ("S -> P : V*S/(Km + S)\nKM = 2", 2, 1, "Did you mean Km"),
        ("A -> B : k\nA0 = 10", 2, 1, r"Did you mean A\(0\)"),
        ("A -> B : kf, kr", 1, 14, "Did you mean the arrow <->"),
        ("null -> A : k", 1, 1, "write 0"),
        ("dS/dt = pi - mu*S", 1, 9, "Did you mean the number π"),
        ("dA/dt = e^(-t)", 1, 9, "Did you mean exp"),
        ("u(t) = sin(t)\ndA/dt = u", 1, 1, "without arguments"),
        ("species A in cel; compartment cell", 1, 14, "Did you mean 'cell'"),
        ("compartment c; species A in c; A -> B : k", 1, 41, r"flux\(\.\.\.\)"),
        ("A -> B : k\nat 5: C = 1", 2, 7, "no value before"),
        ("A -> B : k\nat 5, dely = 1: A = 1", 2, 7, "Did you mean 'delay'"),
        ("orders: one\norders: ste", 2, 1, "already set to 'one'"),
        ("My model\nA -> B : k", 1, 1, "comment begins with #"),
    ],
)
def test_a_fault_is_named_with_its_place(text, line, column, cause):
    with pytest.raises(rc.InputError, match=cause) as caught:
        read(text)
    assert (caught.value.line, caught.value.column) == (line, column)


def test_names_that_only_look_like_slips_are_accepted():
    model = read("dR/dt = r*R - a*A*R; dA/dt = 0; parameter A0 = 1")
    assert [parameter.name for parameter in model.parameters] == ["A0", "r", "a"]


def test_functions_that_double_at_each_level_are_refused():
    lines = ["f0(x) = x*x", *(f"f{n + 1}(x) = f{n}(f{n}(x))" for n in range(60)), "A' = f60(A)"]
    with pytest.raises(rc.InputError, match="more than 20,000 terms"):
        read("\n".join(lines))


def test_long_chains_of_definitions_need_no_recursion():
    lines = ["A -> B : v2000", "v0 = k*A", *(f"v{n + 1} = 2*v{n}" for n in range(2000))]
    assert read("\n".join(lines)).reactions[0].rate is symbol("v2000")


@pytest.mark.parametrize("suffix", [".kin", ".ODE"])
def test_a_file_loads_by_its_suffix_and_its_faults_name_it(tmp_path, suffix):
    path = tmp_path / f"decay{suffix}"
    path.write_text("2 A -> : k1\r\n", "utf-8-sig")
    assert slopes(rc.load_model(path, orders="one")) == pytest.approx({"A": -2 * K1 * A})
    path.write_text("# nothing yet\n")
    with pytest.raises(rc.InputError, match=f"decay{suffix}: expected a reaction"):
        rc.load_model(path)


@pytest.mark.parametrize(
    "text", ["A -> B : k; A = 1", "x' = -k*x\nx = 1", "A + B -> C : k;  # D -> E; F"]
)
def test_a_text_is_adopted(text):
    assert rc.load_model(text) == rc.load_model(text, "kin")


@pytest.mark.parametrize(
    "text", ["J0: A -> B; k*A", "model m()\nx' = 1\nend", "\ufeff<?xml?>\n<a/>"]
)
def test_another_language_is_not_adopted(text):
    assert ReactionSource.adopt(text) is None


@pytest.mark.parametrize(
    ("unit", "message"),
    [("m", "expected one of"), ("0 s", "expected one of"), ("h; time unit: s", "already set")],
)
def test_a_bad_unit_of_time_is_refused(unit, message):
    with pytest.raises(rc.InputError, match=f"line 2.*{message}"):
        rc.load_model(f"A -> B : k\ntime_unit: {unit}", "kin")


@pytest.mark.parametrize(
    ("pasted", "typed"),
    [
        ("A ➔ B ： k÷2", "A -> B : k/2"),
        ("A\u200b ⇆ B : f, r", "A <-> B : f, r"),
        ("Ce\u0301 —> B : k", "C\u00e9 -> B : k"),
    ],
)
def test_pasted_text_reads_as_typed(pasted, typed):
    first, second = (rc.load_model(f"{text}\n", "kin") for text in (pasted, typed))
    assert first.reactions == second.reactions
