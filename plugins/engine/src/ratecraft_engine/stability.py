"""Tells steady states that a small push would leave."""

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft_engine.kernel import Kernel

# Conservation laws give eigenvalues that are zero only to within rounding.
_ZERO = 1e-12


def is_unstable(kernel: Kernel, exported: Floats) -> Bools:
    """For rows of a state and the entries of `−J` there, as the driver exports them."""
    size, unstable = kernel.linear.size, np.zeros(len(exported), dtype=bool)
    if not size:
        return unstable
    rows, columns, slots = kernel.linear.structure
    jacobians = np.zeros((len(exported), size, size))
    jacobians[:, rows, columns] = -exported[:, size + slots]
    is_present = exported[:, :size] != 0
    if any(algebraic := kernel.system.is_algebraic[:size]):
        free = algebraic.index(True)
        top, bottom = jacobians[:, :free], jacobians[:, free:]
        following = np.linalg.pinv(bottom[:, :, free:]) @ bottom[:, :, :free]
        jacobians, is_present = (
            top[:, :, :free] - top[:, :, free:] @ following,
            is_present[:, :free],
        )
    # Nothing pushes a species that is wholly absent, such as an infection never introduced.
    jacobians = np.nan_to_num(jacobians * is_present[:, :, None] * is_present[:, None, :])
    sums = np.abs(jacobians).sum(axis=1)
    margin = _ZERO * sums.max(axis=1, initial=0)[:, None]
    diagonal = np.diagonal(jacobians, axis1=1, axis2=2)
    is_doubtful = (sums - np.abs(diagonal) + diagonal > margin).any(axis=1)  # Gershgorin's discs
    if is_doubtful.any():
        growth = np.linalg.eigvals(jacobians[is_doubtful]).real
        unstable[is_doubtful] = (growth > margin[is_doubtful]).any(axis=1)
    return unstable
