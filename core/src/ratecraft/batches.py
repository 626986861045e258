"""Work on many sets at once, in bounded memory and with results that ignore the batch."""

from collections.abc import Callable, Sequence

import numpy as np

from ratecraft.arrays import Floats


def in_chunks(
    compute: Callable[..., Sequence[Floats]], size: int, *arrays: Floats
) -> Sequence[Floats]:
    """`compute(*arrays)`, but from at most `size` of their rows at a time."""
    count = len(arrays[0])
    if count <= size:
        return compute(*arrays)
    wholes: list[Floats] = []
    for start in range(0, count, size):
        parts = compute(*(array[start : start + size] for array in arrays))
        wholes = wholes or [np.empty((count, *part.shape[1:])) for part in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[start : start + size] = part
    return wholes


def row_sums(terms: Floats) -> Floats:
    """Unlike `sum` and `@`, this adds in one order whatever the array's shape and layout."""
    return np.add.reduceat(terms, [0], axis=1)[:, 0]
