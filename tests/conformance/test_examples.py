"""Every example study, run whole."""

import pytest

import ratecraft as rc
from studies import EXAMPLES

pytestmark = pytest.mark.conformance
STUDIES = [one for one in sorted(EXAMPLES.glob("*/run.yaml")) if one.parent.name != "plugin"]


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.parent.name)
def test_it_finishes_with_a_report(study, tmp_path):
    result = rc.run(study, tmp_path)
    assert result.record["status"] == "finished"
    assert "added nothing" not in str(result.summary)
    assert (tmp_path / "report.html").exists()
    assert rc.load_result(tmp_path).summary == result.summary
