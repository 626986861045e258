"""What several samplers share."""

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.sampling import State


def accept(rng: np.random.Generator, log_ratio: Floats, state: State, **proposed: Floats) -> Bools:
    """The Metropolis-Hastings rule: where it accepts, the proposed rows enter the state."""
    taken = log_ratio > -rng.standard_exponential(log_ratio.shape)
    for name, rows in proposed.items():
        state[name][taken] = rows[taken]
    return taken


def covariance_root(covariance: Floats, support: float | Floats) -> Floats:
    """Cholesky factors, with the correlations damped where few points support them."""
    size = covariance.shape[-1]
    damping = 1e-11 + np.exp(-np.asarray(support) / size)[..., None, None]
    return np.linalg.cholesky(covariance + np.eye(size) * (damping * covariance + 1e-34))


def root_of(points: Floats) -> Floats:
    """Of the covariance of (..., size) points."""
    rows = points.reshape(-1, points.shape[-1])
    return covariance_root(np.atleast_2d(np.cov(rows.T)), len(rows))


def unbounded(points: Floats, chosen: Bools | bool = True) -> Floats:
    """Normal scores of the chosen coordinates, in which a flat direction is a standard normal."""
    from scipy.special import ndtri

    return np.where(chosen, ndtri(points), points)


def bounded(scores: Floats, chosen: Bools | bool = True) -> Floats:
    from scipy.special import ndtr

    return np.where(chosen, ndtr(scores), scores)


def log_stretch(scores: Floats, chosen: Bools | bool = True) -> Floats:
    """What a log density gains when it is one of the scores, but for a constant."""
    stretch: Floats = -0.5 * (chosen * scores * scores).sum(axis=-1)
    return stretch
