import copy
import math
import pickle
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ratecraft.errors import InputError, UnsupportedError
from ratecraft.expression import (
    ONE,
    TIME,
    ZERO,
    amount,
    call,
    concentration,
    evaluate,
    gradients,
    number,
    parse,
    postorder,
    rewrite,
    substitute,
    symbol,
    symbols,
)
from ratecraft.expression.operations import ELEMENTARY, OPERATIONS
from ratecraft.expression.parser import MAX_NESTING

X, Y = symbol("x"), symbol("y")


def value(formula, x=2.0, y=3.0):
    return float(evaluate(parse(formula) if isinstance(formula, str) else formula, {X: x, Y: y}))


def slope(text, x):
    return value(gradients([parse(text)], [X])[0].get(X, ZERO), x)


def flattened(formula):
    """With `(a + b) + c` as `a + b + c`, and so for products. Both compute alike."""

    def rule(node, args):
        if (
            node.op in ("add", "mul")
            and args[0].op == node.op
            and min(len(args), len(args[0].args)) > 1
        ):
            args[:1] = args[0].args
        return call(node.op, *args) if args else node

    return rewrite(formula, rule)


def formulas(leaves, operations):
    def extend(inner):
        return st.one_of(
            st.lists(inner, min_size=least, max_size=min(most, 4)).map(
                lambda args, op=op: call(op, *args)
            )
            for op in operations
            for least, most, _ in [OPERATIONS[op]]
        )

    return st.recursive(leaves, extend, max_leaves=8)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + x*y", 7),
        ("x - y - 1", -2),
        ("12/x/y", 2),
        ("12/x*y", 18),
        ("x^y^2", 512),
        ("-x^2", -4),
        ("-2^2", -4),
        ("x**-1*y", 1.5),
        ("x - -y", 5),
        ("1.e1 + .5 + 2E-1", 10.7),
        ("1 < x < y", 1),
        ("y > x > 1", 1),
        ("x + 1 == y", 1),
        ("true || x > y && false", 1),
        ("!(x > y) + (x != y)", 2),
        ("piecewise(1, x > y, 2, x > 0, 3)", 2),
        ("piecewise(1, x > y)", math.nan),
        ("log(exp(x)) + ln(1)", 2),
        ("log(8, x) + log2(4) + log10(10)", 6),
        ("root(y, 8)", 2),
        ("rem(-7, y)", -1),
        ("mod(-7, y)", 2),
        ("quotient(-7, x)", -3),
        ("sign(-x) + sign(0)", -1),
        ("factorial(y)", 6),
        ("arcsec(x)", math.pi / 3),
        ("coth(x)", 1 / math.tanh(2)),
        ("xor(x, y, 1)", 1),
        ("max(x, y, 1) - min(x, y)", 1),
        ("x/0", math.inf),
        ("(-x)^0.5", math.nan),
    ],
)
def test_a_formula_has_its_usual_value(text, expected):
    assert value(text) == pytest.approx(expected, nan_ok=True)


def test_flat_logic_goes_from_left_to_right():
    assert value(parse("true || true && false", flat_logic=True)) == 0


def test_a_models_names_and_functions_win():
    assert parse("time*pi") is call("mul", TIME, math.pi)
    assert symbols(parse("time*pi*`inf`", names={"time", "pi"})) == ["time", "pi", "inf"]
    assert symbols(parse("beta*gamma*lambda*E*I*exp")) == ["beta", "gamma", "lambda", *"EI", "exp"]
    assert parse("exp(x)", functions={"exp": lambda arg: arg + 1}) is X + 1


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("", 1, "found the end of the formula"),
        ("x +  ", 4, "expected a number, a name or"),
        ("2 x", 3, "expected an operator, but found 'x'"),
        ("(x + y", 7, r"expected '\)'"),
        ("x + y)", 6, r"found '\)'"),
        ("x = 1", 3, "found '='"),
        ("x.real", 2, "found '.'"),
        ("k*A²", 4, "found '²'"),
        ("[2]", 2, "expected a name"),
        ("1 + expp(x)", 5, "no function 'expp'. Did you mean 'exp'"),
        ("1 + sin(x, y)", 5, "takes 1 argument"),
        ("mod(x)", 1, "takes 2 argument"),
        ("min()", 1, "at least 1"),
        ("amount(x + y)", 1, "the name of a species"),
        ("__import__('os')", 12, "expected a number"),
    ],
)
def test_a_fault_is_named_with_its_column(text, column, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parse(text)
    assert caught.value.column == column


@pytest.mark.parametrize(("before", "after"), [("(", ")"), ("abs(", ")"), ("+", ""), ("1^", "")])
def test_nesting_works_up_to_the_limit_and_is_refused_past_it(before, after):
    assert value(before * (MAX_NESTING - 1) + "1" + after * (MAX_NESTING - 1)) == 1
    for depth in (MAX_NESTING, 10_000):
        with pytest.raises(InputError, match="nested more than"):
            parse(before * depth + "1" + after * depth)


@settings(max_examples=200)
@given(st.text() | st.lists(st.sampled_from([*"x1.e()[],+-*/^<=!` ", "min", "&&"])).map("".join))
def test_any_text_ends_in_a_formula_or_an_input_error(text):
    with suppress(InputError):
        formula = parse(text)
        assert parse(str(formula)) is flattened(formula)


ANY_LEAF = st.floats().map(number) | st.sampled_from(
    [X, TIME, amount("A"), concentration("pi"), *map(symbol, ("time", "inf", "a.b", "2x", "é"))]
)


@settings(max_examples=200)
@given(formulas(ANY_LEAF, sorted(OPERATIONS.keys() - {"amount", "concentration", *ELEMENTARY[1:]})))
def test_printed_formulas_parse_to_the_same_formula(formula):
    # The parser reads `-2` as one number.
    assume(not any(n.op == "neg" and n.args[0].value is not None for n in postorder([formula])))
    assert parse(str(formula)) is flattened(formula)


@pytest.mark.parametrize("mark", ["+", "-", "*", "/", "&&", "||"])
def test_a_long_chain_can_be_read_back(mark):
    chain = parse(mark.join("x" * 500))
    assert parse(str(chain)) is copy.deepcopy(chain) is chain


def test_a_sum_built_term_by_term_can_be_read_back():
    assert parse(str(sum([X] * 500, Y))) is call("add", Y, *[X] * 500)


@settings(max_examples=200)
@given(
    formulas(
        st.sampled_from([X, Y, X, Y, number(2), number(-0.5)]),
        ["add", "mul", "neg", "div", "pow", "min", "max", "piecewise", "exp", "log", "sin", "abs"],
    )
)
def test_derivatives_agree_with_finite_differences(formula):
    point, step = np.array([0.7310, 1.3719]), 1e-6
    assume(all(abs(value(node, *point)) < 100 for node in postorder([formula])))
    (partials,) = gradients([formula], [X, Y])
    for variable, shift in zip((X, Y), step * np.eye(2), strict=True):
        below, here, above = (value(formula, *(point + n * shift)) for n in (-1, 0, 1))
        assume(math.isclose(above - here, here - below, abs_tol=1e-9))  # smooth here
        found = value(partials.get(variable, ZERO), *point)
        assert found == pytest.approx((above - below) / (2 * step), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", ELEMENTARY)
def test_the_slope_of_each_function(name):
    x, text = 1.4 if name == "acosh" else 0.4, f"{name}(x)"
    difference = (value(text, x + 1e-6) - value(text, x - 1e-6)) / 2e-6
    assert slope(text, x) == pytest.approx(difference, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("x^0.5", 0), ("sqrt(x)", 0), ("x^y", 0), ("x^(y - 2)", 1), ("0^(x+1)", 0)],
)
def test_the_slope_of_a_power_is_finite_at_zero(text, expected):
    assert slope(text, 0) == expected


def test_what_has_no_value_or_derivative_is_refused():
    with pytest.raises(InputError, match="'z' has no value"):
        value("x + z")
    with pytest.raises(UnsupportedError, match="delay"):
        slope("delay(x, 1)", 0)


def test_equal_formulas_are_one_object_also_between_processes():
    formula = parse("x*y + 1")
    assert formula is X * Y + 1 is pickle.loads(pickle.dumps(formula))
    assert (X * 1, X + 0, X / 1, X * 0, X**0, number(-0.0)) == (X, X, X, ZERO, ONE, ZERO)


def test_substitution_is_simultaneous():
    assert substitute(parse("x - y^x"), {X: Y, Y: X}) is parse("y - x^y")


def test_values_broadcast():
    assert evaluate(X * Y, {X: [[1], [2]], Y: [3, 4]}).tolist() == [[3, 4], [6, 8]]


def test_a_wide_sum():
    formula = parse(" + ".join(f"{n}*x" for n in range(1, 5001)))
    assert parse(str(formula)) is formula
    assert value(gradients([formula], [X])[0][X]) == 5000 * 5001 / 2


def test_a_deep_formula_that_shares_its_parts_stays_small():
    formula = X
    for _ in range(3000):  # written out, it has 2^3000 terms
        formula = (formula + formula) / 2
    assert len(postorder([formula])) == 6002
    assert value(substitute(formula, {X: Y})) == 3
    assert value(gradients([formula], [X])[0][X]) == 1
