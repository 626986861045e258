"""Routh's test of stability, for many small matrices side by side."""

import numpy as np

from ratecraft.arrays import Bools, Floats


def is_hurwitz(matrices: Floats) -> Bools:
    """Whether all eigenvalues of each of (n, n, sets) have negative real parts.

    It overwrites them, in a third of the time of finding those. Rounding can fail a stable matrix.
    """
    with np.errstate(all="ignore"):
        column = _polynomials(_hessenberg(matrices))[::-1]
        for k in range(1, len(column) - 2):  # Routh's array, in place of the coefficients
            column[k + 1 : -1 : 2] -= column[k - 1] / column[k] * column[k + 2 :: 2]
    return np.asarray((column > 0).all(axis=0))


def _hessenberg(a: Floats) -> Floats:
    """By Householder's reflections, in place."""
    for k in range(len(a) - 2):
        v = a[k + 1 :, k].copy()
        v[0] += np.copysign(np.sqrt(np.einsum("is,is->s", v, v)), v[0])
        squares = np.einsum("is,is->s", v, v)
        v *= np.where(squares > 1e-290, np.sqrt(2 / squares), 0)
        a[k + 1 :, k:] -= v[:, None] * np.einsum("is,ijs->js", v, a[k + 1 :, k:])
        a[:, k + 1 :] -= np.einsum("ijs,js->is", a[:, k + 1 :], v)[:, None] * v
    return a


def _polynomials(a: Floats) -> Floats:
    """The characteristic ones, from degree 0, by La Budde's recurrence over the leading blocks."""
    size, _, count = a.shape
    blocks, links = np.zeros((size + 1, size + 1, count)), np.ones((size, count))
    blocks[0, 0] = 1
    for k in range(size):
        links[:k] *= a[k, k - 1]
        weights = a[: k + 1, k] * links[: k + 1]
        blocks[k + 1, 1:] = blocks[k, :-1]
        blocks[k + 1, : k + 1] -= np.einsum("is,ids->ds", weights, blocks[: k + 1, : k + 1])
    whole: Floats = blocks[size]
    return whole
