"""What Python needs to call machine code: addresses, aligned memory and threads."""

import functools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ratecraft.arrays import Floats

_WIDEST_VECTOR = 8  # in reals


def address_of(array: NDArray[Any]) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def aligned_zeros(*shape: int) -> Floats:
    """An array that machine code can read as vectors. It gets pages only as they are used."""
    size = math.prod(shape)
    memory = np.zeros(size + _WIDEST_VECTOR)
    first = (-address_of(memory) // memory.itemsize) % _WIDEST_VECTOR
    return memory[first : first + size].reshape(shape)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_pool() -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return _pool_of(os.getpid())


@functools.cache
def _pool_of(_process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "ratecraft-engine")
