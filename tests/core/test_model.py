import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from ratecraft.dataset import Dataset
from ratecraft.equations import rate_equations
from ratecraft.expression import TIME, amount, evaluate, parse, symbol
from ratecraft.inputs import Input
from ratecraft.model import Model
from ratecraft.record import first_cause

DIMERISE = {
    "name": "dimerise",
    "reactants": [{"species": "A", "stoichiometry": 2}],
    "products": [{"species": "B"}],
    "rate": "k*A^2",
}
MODEL = Model(
    compartments=[{"name": "cell", "size": 4}],
    species=[{"name": "A", "compartment": "cell", "initial": "2*k"}, {"name": "B"}],
    parameters=[{"name": "k", "value": 0.5}, {"name": "pi"}],
    reactions=[DIMERISE],
)
OBSERVED = [{"name": "A", "formula": "[A]"}]


def rule(kind, target, formula):
    return {"kind": kind, "target": target, "formula": formula}


def event(**assignments):
    return {"name": "dose", "trigger": "time > 1", "assignments": assignments}


def cause(build, *args, **fields):
    with pytest.raises(ValidationError) as caught:
        build(*args, **fields)
    return first_cause(caught.value)


def slopes(model):
    values = {symbol("A"): 3, symbol("k"): 0.5, symbol("cell"): 4}
    return {str(of): float(evaluate(f, values)) for of, f in rate_equations(model).items()}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"parameters": [{"name": "k"}, {"name": "A"}]}, "'A' is defined more than once"),
        (
            {"reactions": [DIMERISE | {"rate": "kk*A"}]},
            "'kk' in the rate of 'dimerise' is not defined. Did you mean 'k'?",
        ),
        (
            {"reactions": [DIMERISE | {"rate": "[k]"}]},
            "'k' in the rate of 'dimerise' is not a spec",
        ),
        ({"reactions": [DIMERISE | {"rate": "k*"}]}, "reactions.0.rate: column 3: expected a"),
        ({"species": [{"name": "A"}]}, "'B' in 'dimerise' is not a species"),
        ({"compartments": []}, "'cell' of 'A' is not a compartment"),
        ({"rules": [rule("rate", "k", 1), rule("assignment", "k", 1)]}, "more than one rule"),
        ({"rules": [rule("rate", "dimerise", 1)]}, "'dimerise' is set, but is no compartment"),
        ({"rules": [rule("rate", "A", 1)]}, "'A' is changed both by reaction 'dimerise' and"),
        ({"inputs": [Input.step("B", 1, 1)]}, "'B' is changed both by reaction"),
        ({"rules": [rule("assignment", "k", "dimerise")]}, "values are defined in a circle"),
        ({"parameters": [{"name": "k", "value": "A"}]}, "circle: A uses k uses A"),
        ({"events": [event(C=1)]}, "'C' is set, but"),
        ({"events": [event(k="z")]}, "'z' in event 'dose' is not defined"),
        ({"events": [event(k=1)], "rules": [rule("assignment", "k", 1)]}, "both by event 'dose'"),
        ({"reactons": []}, "reactons"),
    ],
)
def test_a_faulty_model_is_refused_with_its_cause(changes, expected):
    assert expected in cause(MODEL.replace, **changes)


def test_a_model_round_trips_through_json():
    model = MODEL.replace(
        rules=[rule("rate", "cell", "-inf*nan*`pi`")],
        events=[event(A="amount(A)/3") | {"delay": 0.1, "persistent": False}],
        inputs=[Input.pulse("pi", 1, 0.5, "2*k", every=2, count=3)],
    )
    back = Model.model_validate_json(model.model_dump_json())
    assert back == model != MODEL
    assert hash(back) == hash(model)


def test_with_values_sets_starts_and_adds_parameters():
    changed = MODEL.with_values({"cell": 1, "A": 5, "k": symbol("new"), "new": 2})
    expected = {"cell": "1", "A": "5", "B": "None", "k": "new", "pi": "None", "new": "2"}
    assert {name: str(start) for name, start in changed.starts.items()} == expected
    assert MODEL.starts["A"] is parse("2*k")


def test_rates_are_amounts_so_a_concentration_changes_by_rate_over_volume():
    assert slopes(MODEL) == {"A": -2 * 4.5 / 4, "B": 4.5}


def test_a_changing_compartment_makes_the_amount_the_tracked_quantity():
    growing = MODEL.replace(rules=[rule("rate", "cell", "k")])
    assert slopes(growing) == {"amount(A)": -9, "B": 4.5, "cell": 0.5}
    assert amount("A") in rate_equations(MODEL.replace(events=[event(cell=1)]))


def test_boundary_species_conversion_factors_and_catalysts():
    a, b = MODEL.species
    species = [a.replace(boundary=True), b.replace(conversion_factor=10)]
    assert slopes(MODEL.replace(species=species)) == {"B": 45}
    catalysed = DIMERISE | {"products": [{"species": "A"}, {"species": "A"}]}
    assert slopes(MODEL.replace(reactions=[catalysed])) == {"A": 0}


FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(FINITE | st.just(math.inf), FINITE, st.sampled_from([0.1, math.nan]))))
def test_a_dataset_round_trips_through_json(rows):
    time, value, sd = np.reshape(rows, (-1, 3)).T
    periods = [{"start": -math.inf}, {"start": 0, "changes": {"[A]": "2*k"}}]
    data = Dataset(
        observables=OBSERVED,
        experiments=[{"name": "NA", "initial": {"amount(A)": 1}, "periods": periods}],
        measurements={"observable": [0] * len(rows), "time": time, "value": value, "sd": sd},
        placeholders=[{"scale": "s1"}],
    )
    assert Dataset.model_validate_json(data.model_dump_json()) == data


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"time": [0, 1]}, "differ in length"),
        ({"value": [math.nan]}, "a finite value"),
        ({"time": [math.nan]}, "needs a time"),
        ({"observable": [1]}, "missing observable"),
        ({"experiment": [-1]}, "missing experiment"),
    ],
)
def test_faulty_measurements_are_refused(changes, expected):
    measurements = {"observable": [0], "time": [0], "value": [1]} | changes
    assert expected in cause(Dataset, observables=OBSERVED, measurements=measurements)


def signal(given, times):
    return evaluate(given.formula(), {TIME: times, symbol("dose"): 7}).tolist()


def test_steps_and_pulses_take_their_new_value_at_the_edge():
    assert signal(Input.step("u", 1, "dose", before=2), [0, 0.99, 1, 9]) == [2, 2, 7, 7]
    pulses = Input.pulse("u", 1, 0.5, "dose", every=2, count=2)
    assert signal(pulses, [0, 1, 1.4, 1.5, 3, 3.5, 5]) == [0, 7, 7, 0, 7, 0, 0]


@given(st.dictionaries(st.integers(-9, 9), st.floats(-5, 5), min_size=1))
def test_a_measured_input_is_interpolated_and_keeps_its_end_values(points):
    times, values = zip(*sorted(points.items()), strict=True)
    grid = np.linspace(-10, 10, 81)
    found = signal(Input(name="u", times=times, values=values), grid)
    assert found == pytest.approx(np.interp(grid, times, values).tolist(), abs=1e-12)


def test_faulty_inputs_are_refused():
    assert "one value for each" in cause(Input, name="u", times=[0, 1], values=[1])
    assert "not in order" in cause(Input, name="u", times=[1, 0], values=[1, 2])
    assert "not in order" in cause(Input.pulse, "u", 0, 2, 1, every=1, count=2)
    assert "finite" in cause(Input.step, "u", math.inf, 1)
