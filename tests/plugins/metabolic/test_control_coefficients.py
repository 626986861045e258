import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratecraft as rc
from pathways import EXAMPLE, LACTIS, TEUSINK, YEAST, peer, text_model
from public_data import needs_data
from ratecraft.model import Event
from ratecraft_metabolic import control_coefficients

CHAIN = "inflow: <-> S : k1*(X - S/q)\noutflow: S -> 0 : k2*S\nX = 3; q = 2; k1 = 1; k2 = 4; S = 0"
PATHWAY = rc.load_model(EXAMPLE / "pathway.kin")


def test_two_steps_share_control_as_in_the_closed_form():
    k2 = np.array([0.1, 4, 50])
    found = control_coefficients(text_model(CHAIN), {"k2": k2})
    share = k2 / (0.5 + k2)
    assert np.allclose(found.states[:, 0], 3 / (0.5 + k2), rtol=1e-12)
    assert np.allclose(found.flux_control[:, 1], np.column_stack([share, 1 - share]), rtol=1e-9)
    assert np.allclose(found.concentration_control[:, 0], share[:, None] * [1, -1], rtol=1e-9)
    assert np.allclose(found.elasticities[:, :, 0].T, [-0.5 / k2, [1, 1, 1]], rtol=1e-9)


def test_an_event_that_changes_a_constant_counts():
    event = Event(name="switch", trigger="time > 1", assignments={"k2": "0.5"})
    found = control_coefficients(text_model(CHAIN).replace(events=[event]))
    assert np.allclose(found.flux_control, 0.5, rtol=1e-6)
    assert np.allclose(found.elasticities[:, 0], [-1, 1], rtol=1e-6)


def test_a_state_that_depends_on_the_path_is_differentiated_along_it():
    model = text_model("left: A -> B : 1\nright: A -> C : 3\nA = 1; B = 0; C = 0")
    found = control_coefficients(model)
    by_species = dict(zip(found.species, found.concentration_control, strict=True))
    assert np.allclose([by_species["B"], by_species["C"]], [[0.75, -0.75], [-0.25, 0.25]])
    assert np.isnan(by_species["A"]).all() and np.isnan(found.flux_control).all()


def test_amounts_are_conserved_between_compartments():
    model = rc.Model(
        compartments=[{"name": "small", "size": 1}, {"name": "large", "size": 4}],
        species=[
            {"name": "A", "compartment": "small", "initial": 10},
            {"name": "B", "compartment": "large", "initial": 0},
        ],
        reactions=[
            {
                "name": "out",
                "reactants": [{"species": "A"}],
                "products": [{"species": "B"}],
                "rate": "A",
            },
            {
                "name": "back",
                "reactants": [{"species": "B"}],
                "products": [{"species": "A"}],
                "rate": "B",
            },
        ],
    )
    found = control_coefficients(model)
    assert np.allclose(found.states, [2, 2], rtol=1e-12)
    assert np.allclose(found.flux_control, [0.2, 0.8], rtol=1e-9)


@settings(max_examples=20)
@given(st.lists(st.floats(0.8, 1.5), min_size=3, max_size=3), st.floats(0.5, 5))
def test_summation_and_connectivity(folds, pool):
    values = np.multiply(folds, [12, 15, 14])
    names = ("V_uptake", "V_oxidase", "V_reductase", "NAD")
    found = control_coefficients(PATHWAY, dict(zip(names, [*values, pool], strict=True)))
    assert np.allclose(found.flux_control.sum(axis=1), 1, atol=1e-9)
    assert np.allclose(found.concentration_control.sum(axis=1), 0, atol=1e-9)
    # The relative changes of the states that keep the total of NAD and NADH.
    oxidised, reduced = map(found.species.index, ("NAD", "NADH"))
    link = np.eye(len(found.species))
    link[reduced, oxidised] = -found.states[oxidised] / found.states[reduced]
    link = np.delete(link, reduced, axis=1)
    assert np.allclose(found.flux_control @ found.elasticities @ link, 0, atol=1e-8)
    assert np.allclose(found.concentration_control @ found.elasticities @ link, -link, atol=1e-8)


def test_a_tolerance_out_of_range_is_refused():
    with pytest.raises(rc.InputError, match="rtol must lie"):
        control_coefficients(text_model("-> S : 1\nS -> 0 : S\nS = 1"), rtol=-1)


def test_a_set_without_a_steady_state_fails_alone():
    found = control_coefficients(PATHWAY, {"V_export": [12, 0.1]})
    assert found.failed.tolist() == [False, True] and "no steady state" in found.explain(1)
    assert np.isfinite(found.flux_control[0]).all() and np.isnan(found.elasticities[1]).all()
    with pytest.raises(rc.SimulationError, match="no steady state"):
        control_coefficients(PATHWAY, {"V_export": 0.1})


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        (PATHWAY, {"V_exprot": 1}, "Did you mean 'V_export'"),
        (PATHWAY, {"V_export": [1, 2], "NAD": [1, 2, 3]}, "as long as the others"),
        (text_model("A' = 1 - A"), {}, "needs reactions"),
    ],
)
def test_refusals(model, values, message):
    with pytest.raises(rc.InputError, match=message):
        control_coefficients(model, values)


@needs_data
@pytest.mark.parametrize(
    ("path", "published", "control"),
    [
        (
            YEAST,
            {"HXT": 54.8197, "PYK": 75.1883, "ATP": 1.09208, "G6P": 0.24059},
            {"HXT": 1.014, "HK": 0.214},
        ),
        (
            TEUSINK,
            {"vGLT": 88.1495, "G6P": 1.03325},
            {"vGLT": 0.985, "vGLK": 0.156},
        ),
        (LACTIS, {"R1": 329.730, "R2": 320.729, "R13": 16.161, "pyruvate": 0.41202}, {}),
    ],
    ids=["yeast", "teusink", "lactis"],
)
def test_check_values_of_published_models(path, published, control):
    found = control_coefficients(rc.load_model(path))
    values = dict(zip(found.reactions + found.species, [*found.fluxes, *found.states], strict=True))
    assert {name: values[name] for name in published} == pytest.approx(published, rel=3e-5)
    uptake = found.flux_control[found.reactions.index(next(iter(published)))]
    for name, value in control.items():
        assert uptake[found.reactions.index(name)] == pytest.approx(value, abs=6e-4)
    assert np.nanmax(np.abs(found.flux_control.sum(axis=1) - 1)) < 1e-7


@needs_data
@pytest.mark.parametrize("path", [YEAST, LACTIS], ids=["yeast", "lactis"])
def test_control_matrices_agree_with_libroadrunner(path):
    found, runner = control_coefficients(rc.load_model(path)), peer(path)
    runner.conservedMoietyAnalysis = True
    runner.oneStep(0, 1000)
    runner.steadyState()
    for own, rows, columns, theirs in (
        (
            found.flux_control,
            found.reactions,
            found.reactions,
            runner.getScaledFluxControlCoefficientMatrix(),
        ),
        (found.elasticities, found.reactions, found.species, runner.getScaledElasticityMatrix()),
        (
            found.concentration_control,
            found.species,
            found.reactions,
            runner.getScaledConcentrationControlCoefficientMatrix(),
        ),
    ):
        order = np.ix_([*map(theirs.rownames.index, rows)], [*map(theirs.colnames.index, columns)])
        defined = np.isfinite(own)
        assert np.allclose(own[defined], np.array(theirs)[order][defined], atol=1e-4, rtol=1e-4)
        assert {rows[at] for at in np.flatnonzero(~defined.all(axis=1))} <= {"AK"}


@needs_data
def test_a_knockout_and_an_overexpression():
    values = {"R2_V_2": [0, 5118], "R13_V_13": [118, 118 * 40]}
    found = control_coefficients(rc.load_model(LACTIS), values)
    assert [found.fluxes[0, 0], found.fluxes[1, 1]] == pytest.approx([120.84, 231.0], rel=3e-4)
    assert np.isnan(found.flux_control[0, 1]).all()


@needs_data
def test_what_is_left_of_a_signal_that_has_died_out_has_no_coefficients():
    found = control_coefficients(rc.load_model(YEAST.with_name("BIOMD0000000591.xml")))
    assert np.isnan(found.flux_control).all() and np.isnan(found.concentration_control[2:]).all()
    assert np.allclose(found.concentration_control[:2], 0, atol=1e-9)


def test_the_step_needs_no_data(tmp_path):
    result = rc.run({"model": text_model(CHAIN), "steps": ["control"]}, tmp_path / "run")
    summary = result.summary["control"]
    assert summary["flux_control"]["outflow"] == pytest.approx({"inflow": 8 / 9, "outflow": 1 / 9})
    assert summary["most_controlling"]["outflow"] == {"inflow": 1} and summary["basis"] == "model"


def test_a_posterior_that_only_knows_the_flux_disagrees_about_control(tmp_path):
    """With q = 1 the flux is symmetric in k1 and k2, so each leads in half of the draws."""
    (tmp_path / "flux.csv").write_text("outflow,outflow_sd\n3.1,0.3\n2.9,0.3\n")
    configuration = {
        "model": text_model(CHAIN),
        "data": tmp_path / "flux.csv",
        "objective": "steady-state",
        "parameters": {"k1": [0.1, 20], "k2": [0.1, 20], "q": 1},
        "steps": ["sample", "control"],
    }
    summary = rc.run(configuration, tmp_path / "run").summary["control"]
    assert summary["most_controlling"]["outflow"]["inflow"] == pytest.approx(0.5, abs=0.08)
    assert summary["lower"]["flux_control"]["outflow"]["inflow"] < 0.1
    assert summary["upper"]["flux_control"]["outflow"]["inflow"] > 0.9
    assert any("disagree" in finding for finding in summary["findings"])
