"""Simulation-based calibration of the default sampler. A word gives the number of data sets."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

from calibration_study import PARAMETERS, ranks
from measure import header, row


def main(words=("100",)):
    with ProcessPoolExecutor() as pool:
        found, converged = zip(*pool.map(ranks, range(int(words[0]))), strict=True)
    title = f"Calibration: {sum(converged)} of {len(found)} runs converged"
    header(title, "parameter", "in the 50 % interval", "in the 95 % interval", "p of uniform ranks")
    for name, shares in zip(PARAMETERS, np.transpose(found), strict=True):
        inside = (f"{100 * (abs(shares - 0.5) < level / 2).mean():.1f} %" for level in (0.5, 0.95))
        row(name, *inside, f"{stats.kstest(shares, 'uniform').pvalue:.2f}")
