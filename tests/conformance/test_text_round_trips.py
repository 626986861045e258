"""Public SBML models, written as text and read back."""

import numpy as np
import pytest

import ratecraft as rc
from conformance import sbml_suite
from public_data import DATA, needs_data
from ratecraft_text.components import OdeWriter, ReactionSource, ReactionWriter

pytestmark = [
    pytest.mark.conformance,
    needs_data,
    pytest.mark.parametrize("writer", [ReactionWriter(), OdeWriter()], ids=lambda one: one.name),
]

TAGS = sbml_suite.tags_by_case()
BEYOND_TEXT = {"AlgebraicRule", "FastReaction"}


def read_back(model, writer):
    return ReactionSource().parse(writer.write(model))


@pytest.mark.parametrize("case", [case for case in TAGS if not TAGS[case] & BEYOND_TEXT][::5])
def test_a_fifth_of_the_sbml_suite_still_gives_its_results(case, writer):
    file = sbml_suite.model_files(case)[-1]
    outcome = sbml_suite.check(file, transform=lambda model: read_back(model, writer))
    assert outcome.verdict == "passed", outcome.detail


@pytest.mark.parametrize("file", sorted(DATA.glob("biomodels/*.xml")), ids=lambda file: file.stem)
def test_a_curated_model_simulates_as_before(file, writer):
    model = rc.load_model(file)
    select = [form.format(one.name) for one in model.species for form in ("{}", "amount({})")]
    before, after = (
        np.asarray(rc.simulate(one, np.linspace(0, 10, 11), select=select, rtol=1e-9))
        for one in (model, read_back(model, writer))
    )
    scale = np.abs(before).max(axis=0) + 1e-9 * np.abs(before).max()
    np.testing.assert_allclose(after / scale, before / scale, atol=1e-5)
