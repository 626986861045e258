"""The axes and the entropy of a region, from points in it."""

import math
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Bools, Floats


class Axes(NamedTuple):
    """From the narrowest."""

    widths: Floats
    """The region's standard deviation along each, as a share of the prior's."""
    vectors: Floats
    """A unit row for each, in which every parameter counts in standard deviations of its prior."""


def principal_axes(points: Floats, prior_widths: Floats, matters: Bools) -> Axes:
    """Solves Σ_region v = λ Σ_prior v. A parameter that does not matter is an axis of its own."""
    widths, vectors = np.ones(len(matters)), np.eye(len(matters))
    standard = ((points - points.mean(axis=0)) / prior_widths)[:, matters]
    _, lengths, vectors[np.ix_(matters, matters)] = np.linalg.svd(standard, full_matrices=False)
    widths[matters] = lengths / math.sqrt(len(points) - 1)
    vectors *= np.sign(np.take_along_axis(vectors, abs(vectors).argmax(axis=1)[:, None], axis=1))
    order = np.lexsort([widths, ~matters])
    return Axes(widths[order], vectors[order])


def gaussian_entropy(points: Floats) -> float:
    """½ ln det(2πe Σ). No distribution with that covariance has more."""
    scales = points.std(axis=0, ddof=1)
    lengths = np.linalg.svd((points - points.mean(axis=0)) / scales, compute_uv=False)
    variances = np.square(lengths * scales) / (len(points) - 1)
    return float(np.log(2 * math.pi * math.e * variances).sum() / 2)


def lattice_entropy(points: Floats, cell: float) -> float:
    """Of the counts in cubes with that edge. It cannot exceed ln(points)."""
    cells = np.floor((points - points.mean(axis=0)) / cell + 0.5)
    shares = np.unique(cells, axis=0, return_counts=True)[1] / len(points)
    return float(shares @ np.log(1 / shares))
