import numpy as np
import pytest
from scipy import stats

from calibration_study import ranks


@pytest.mark.conformance
def test_the_default_sampler_ranks_the_truth_uniformly():
    found, converged = zip(*map(ranks, range(7)), strict=True)
    assert all(converged)
    for shares in np.transpose(found):
        assert stats.kstest(shares, "uniform").pvalue > 0.005
