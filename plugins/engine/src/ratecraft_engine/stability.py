"""Tells steady states that a small push would leave."""

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft_engine.hurwitz import is_hurwitz
from ratecraft_engine.kernel import Kernel

# Conservation laws give eigenvalues that are zero only to within rounding.
_ZERO = 1e-12
# Routh's test pays for that many matrices, if they are small enough to stay in the cache.
_LEAST_SETS, _MOST_STATES = 48, 20


def is_unstable(kernel: Kernel, exported: Floats) -> Bools:
    """For rows of a state and the entries of `−J` there, as the driver exports them."""
    if not kernel.linear.size:
        return np.zeros(len(exported), dtype=bool)
    jacobians = _jacobians(kernel, exported.T)
    size = len(jacobians)
    sums, diagonal = np.abs(jacobians).sum(axis=0), jacobians[range(size), range(size)]
    margin = _ZERO * sums.max(axis=0, initial=0)
    is_doubtful = (sums - np.abs(diagonal) + diagonal > margin).any(axis=0)  # Gershgorin's discs
    if is_doubtful.sum() >= _LEAST_SETS and size <= _MOST_STATES:
        scaled = jacobians * (_ZERO / np.where(is_doubtful, margin, 1))
        scaled[range(size), range(size)] -= _ZERO
        is_doubtful &= ~is_hurwitz(scaled)
    if is_doubtful.any():
        growth = np.linalg.eigvals(np.moveaxis(jacobians, 2, 0)[is_doubtful]).real.max(axis=1)
        is_doubtful[is_doubtful] = growth > margin[is_doubtful]
    return np.asarray(is_doubtful)


def _jacobians(kernel: Kernel, exported: Floats) -> Floats:
    """(n, n, sets), of the states that no algebraic rule decides."""
    size, (rows, columns, slots) = kernel.linear.size, kernel.linear.structure
    is_algebraic = np.array(kernel.system.is_algebraic[:size])
    # Nothing pushes a species that is wholly absent, such as an infection never introduced.
    is_present = (exported[:size] != 0) | is_algebraic[:, None]
    entries = np.where(is_present[rows] & is_present[columns], -exported[size + slots], 0)
    jacobians = np.zeros((size, size, exported.shape[1]))
    jacobians[rows, columns] = entries if np.isfinite(entries).all() else np.nan_to_num(entries)
    if not is_algebraic.any():
        return jacobians
    free = is_algebraic.argmax()
    top, bottom = np.split(np.moveaxis(jacobians, 2, 0), [free], axis=1)
    following = np.linalg.pinv(bottom[:, :, free:]) @ bottom[:, :, :free]
    return np.moveaxis(np.nan_to_num(top[:, :, :free] - top[:, :, free:] @ following), 0, 2)
