"""Rows of the data that only repeat a given start. As measurements they would shrink the noise."""

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.dataset import Measurements
from ratecraft.errors import UnsupportedError
from ratecraft.problem import Problem
from ratecraft.search.box import Box
from ratecraft.study import Study

_REACHES = np.geomspace(0.01, 1, 8)[:, None]  # shares of the way to random points of the box


def repeated_starts(problem: Problem, estimates: Floats) -> Bools:
    """The rows at the start time that the model gives exactly, near the fit and far from it."""
    dataset, rows = problem.study.dataset, problem.study.dataset.measurements
    starts = np.array([one.start for one in dataset.experiments])
    is_first: Bools = rows.time == starts[rows.experiment]

    def are_given(predictions: Floats) -> Bools:
        return is_first & np.isclose(predictions, rows.value, rtol=1e-12, atol=0)

    try:
        if not (is_first.any() and are_given(problem.predict(estimates)).any()):
            return np.zeros_like(is_first)
    except UnsupportedError:  # an objective need not predict
        return np.zeros_like(is_first)
    box = Box(problem.parameters)
    fit, far = box.unit(estimates), np.random.default_rng(0).random((len(_REACHES), len(estimates)))
    predictions = problem.predict(box.natural(fit + _REACHES * (far - fit)))
    solved = predictions[~np.isnan(predictions).all(axis=1)]
    is_exact = np.asarray(are_given(solved).all(axis=0))
    # With no set solved nothing is shown, and with no row left there is no problem to sample.
    return is_exact if len(solved) and not is_exact.all() else np.zeros_like(is_first)


def without_rows(study: Study, dropped: Bools) -> Study:
    kept = Measurements(**{key: column[~dropped] for key, column in study.dataset.measurements})
    return study.replace(dataset=study.dataset.replace(measurements=kept))
