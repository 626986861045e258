"""The SBML Test Suite: each case passes or is refused by name, and none is wrong."""

import pytest

from conformance.sbml_suite import check, model_files, tags_by_case
from public_data import needs_data
from sbml_text import errors, read, write

pytestmark = [pytest.mark.conformance, needs_data]

TAGS = tags_by_case()
# The tags of the cases that may be refused, with the words that a refusal must hold.
REFUSALS = {"engine": {"FastReaction": "fast reaction"}}
REFUSALS["roadrunner"] = REFUSALS["engine"] | {"CSymbolDelay": "delay function"}
SAMPLE = [case for case in TAGS if int(case) % 5 == 0]


def assert_right(case, file, simulator="engine", **options):
    verdict, detail = check(file, simulator, **options)
    allowed = [words for tag, words in REFUSALS[simulator].items() if tag in TAGS[case]]
    is_named = verdict == "refused" and any(words in detail for words in allowed)
    assert verdict == "passed" or is_named, f"{file.name} {verdict}: {detail}"
    return verdict


def test_at_least_97_percent_must_pass():
    refusable = [case for case, tags in TAGS.items() if tags & REFUSALS["engine"].keys()]
    assert len(refusable) <= 0.03 * len(TAGS)


@pytest.mark.parametrize("case", TAGS)
def test_engine(case, record_property):
    record_property("verdict", max(assert_right(case, file) for file in model_files(case)))


@pytest.mark.parametrize("case", TAGS)
def test_roadrunner(case, record_property):
    record_property("verdict", assert_right(case, model_files(case)[0], "roadrunner"))


@pytest.mark.parametrize("case", SAMPLE)
def test_written_sbml_is_valid_and_gives_the_same(case):
    def written_afresh(model):
        text = write(model.replace(source=None))
        assert errors(text) == []
        return read(text)

    assert_right(case, model_files(case)[0], transform=written_afresh)


# These two name their parameters `INF` and `True`, which Antimony has to rename.
@pytest.mark.parametrize("case", [case for case in SAMPLE if case not in ("01810", "01815")])
def test_written_antimony_gives_the_same(case):
    file = model_files(case)[-1]
    assert_right(case, file, transform=lambda model: read(write(model, "antimony"), "antimony"))
