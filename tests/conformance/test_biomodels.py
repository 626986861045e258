"""Curated BioModels, against libRoadRunner reading the same files by itself."""

import numpy as np
import pytest
import roadrunner
from scipy.integrate import solve_ivp

import ratecraft as rc
from public_data import DATA, needs_data
from sbml_text import errors, read, write

pytestmark = [pytest.mark.conformance, needs_data]

DELAYED = DATA / "biomodels" / "BIOMD0000000024.xml"  # libRoadRunner has no delay function
FILES = sorted(set((DATA / "biomodels").glob("*.xml")) - {DELAYED})


@pytest.mark.parametrize("end", [1, 100])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_agrees_with_roadrunner(file, end):
    model = rc.load_model(file)
    select = [f"[{species.name}]" for species in model.species]
    peer = roadrunner.RoadRunner(str(file))
    peer.integrator.relative_tolerance = 1e-11
    peer.integrator.absolute_tolerance = 1e-16
    peer.integrator.maximum_num_steps = 1_000_000
    expected = np.array(peer.simulate(0, end, 101, select))
    # Errors count against each species' own peak, unless that is next to nothing.
    peaks = np.abs(expected).max(axis=0)
    scales = np.maximum(peaks, 1e-9 * peaks.max())

    text = write(model.replace(source=None))
    assert errors(text) == []
    for one in (model, read(text)):
        found = rc.simulate(one, np.linspace(0, end, 101), select=select, rtol=1e-9)
        assert (np.abs(found.values - expected) / scales).max() < 1e-4


def test_the_delayed_model_agrees_with_the_method_of_steps():
    """The circadian oscillator of Scheper et al. 1999, whose delay is 4."""

    def slope(time, state, past):
        mrna, protein = state
        return [1 / (1 + protein**2) - 0.21 * mrna, past(time - 4)[0] ** 3 - 0.21 * protein]

    times, expected, past = np.arange(0, 100, 4), [], lambda _: [1, 1]
    for time in times:
        expected.append(past(time))
        span = (time, time + 4)
        past = solve_ivp(
            slope, span, past(time), args=[past], dense_output=True, rtol=1e-11, atol=1e-13
        ).sol
    found = rc.simulate(rc.load_model(DELAYED), times, select=["[M]", "[P]"], rtol=1e-9)
    np.testing.assert_allclose(found, expected, rtol=1e-4)
