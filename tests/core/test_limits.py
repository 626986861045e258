import sys

import pytest

from oversized import CASES, refusals


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_input_past_each_limit_is_refused_within_2_gb(tmp_path):
    for name, (message, _) in refusals(tmp_path).items():
        assert message.startswith(name)
        assert CASES[name][1] in message
