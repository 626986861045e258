"""Small finite fields as tables. An element is the number whose digits are its coefficients."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ratecraft.errors import InputError

Levels: TypeAlias = NDArray[Any]
"""Elements of a field, as integers."""

LEVEL = np.int16
MAX_ORDER = 1024


class Field:
    """GF(pᵐ), modulo its Conway polynomial. `add[a, b]` is a + b, and `power[a, n]` is aⁿ."""

    def __init__(self, order: int) -> None:
        if not 2 <= order <= MAX_ORDER:
            raise InputError(f"a field must have 2 to {MAX_ORDER} elements, not {order}")
        if not (factors := _prime_power(order)):
            nearest = order_for(order)
            raise InputError(f"no field has {order} elements: take a prime power, like {nearest}")
        self.order, (self.prime, self.degree) = order, factors
        self.digits = decode(np.arange(order), [self.prime] * self.degree)
        self.add = self.of_digits(self.digits[:, None] + self.digits)
        self.neg = self.of_digits(-self.digits)
        self.mul = self._products()
        self.inverse = (self.mul == 1).argmax(axis=1)
        self.power = np.ones((order, order), LEVEL)
        for exponent in range(1, order):
            self.power[:, exponent] = self.mul[self.power[:, exponent - 1], np.arange(order)]

    def of_digits(self, digits: Levels) -> Levels:
        return encode(digits % self.prime, [self.prime] * self.degree).astype(LEVEL)

    def matmul(self, left: Levels, right: Levels) -> Levels:
        """Of two matrices."""
        shifted = [self.mul[self.prime**place, right] for place in range(self.degree)]
        digits = np.tensordot(
            self.digits[left].astype(float), self.digits[np.stack(shifted, axis=1)], axes=2
        )
        return self.of_digits(digits.astype(np.int64))

    def _products(self) -> Levels:
        if self.degree == 1:
            return self.of_digits(np.outer(self.digits.astype(int), self.digits)[..., None])
        from flint import fq_default_ctx

        root = fq_default_ctx(self.prime, self.degree).gen()  # its powers are all elements but 0
        digits = [list(map(int, (root**n).to_list())) for n in range(self.order - 1)]
        exp = self.of_digits(np.array(digits))
        products = np.zeros((self.order, self.order), LEVEL)
        log = np.argsort(exp)
        products[1:, 1:] = exp[np.add.outer(log, log) % len(exp)]
        return products


gf = functools.cache(Field)


def order_for(levels: int) -> int:
    """The order of the smallest field with so many elements."""
    return next(filter(_prime_power, itertools.count(max(levels, 2))))


def _prime_power(number: int) -> tuple[int, int] | None:
    prime = next(factor for factor in range(2, number + 1) if number % factor == 0)
    degree = round(math.log(number, prime))
    return (prime, degree) if prime**degree == number else None


def strides(radices: Sequence[int]) -> Levels:
    return np.cumprod([1, *radices], dtype=np.int64)[:-1]


def encode(digits: ArrayLike, radices: Sequence[int]) -> Levels:
    """The last axis as one number, whose lowest digit is the first."""
    return np.asarray(np.asarray(digits) @ strides(radices))


def decode(numbers: ArrayLike, radices: Sequence[int]) -> Levels:
    digits = np.asarray(numbers)[..., None] // strides(radices) % np.array(radices, dtype=int)
    return np.asarray(digits, LEVEL)


def all_states(radices: Sequence[int], limit: int, work: str) -> Levels:
    """In the order of their numbers."""
    return decode(np.arange(count_states(radices, limit, work)), radices)


def count_states(radices: Sequence[int], limit: int, work: str) -> int:
    """Refuses work on more states than the limit."""
    count = math.prod(radices)
    if count > limit:
        raise InputError(f"{work} would visit {count_text(count)} states. The limit is {limit:,}")
    return count


def count_text(count: int) -> str:
    """For a message, however large it is."""
    return f"{count:,}" if count < 10**12 else f"about 10^{math.log10(count):.0f}"
