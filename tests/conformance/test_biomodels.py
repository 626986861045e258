"""Curated BioModels, against libRoadRunner reading the same files by itself."""

import numpy as np
import pytest
import roadrunner

import ratecraft as rc
from public_data import DATA, needs_data
from sbml_text import errors, read, write

pytestmark = [pytest.mark.conformance, needs_data]

FILES = sorted((DATA / "biomodels").glob("*.xml"))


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
