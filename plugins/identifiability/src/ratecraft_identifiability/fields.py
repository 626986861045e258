"""Linear algebra that reads alike in floating point and exactly, modulo a prime."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]
PRIME = 2**31 - 1
"""The sum of two products still fits in 64 bits."""


class Field(ABC):
    negligible: float

    @abstractmethod
    def tidy(self, values: Matrix) -> Matrix: ...

    @abstractmethod
    def inverse(self, value: Any) -> Any: ...

    @abstractmethod
    def plain(self, value: Any) -> Fraction | float | None:
        """The number as a person would write it, if that can be told."""

    def echelon(self, matrix: Matrix) -> Matrix:
        """The rows of the reduced echelon form that are not zero."""
        rows, rank = matrix.copy(), 0
        for column in range(rows.shape[1]):
            sizes = abs(rows[rank:, column])
            if sizes.max(initial=0) > self.negligible:
                best = rank + int(sizes.argmax())
                rows[[rank, best]] = rows[[best, rank]]
                pivot = self.tidy(rows[rank] * self.inverse(rows[rank, column]))
                rows = self.tidy(rows - rows[:, [column]] * pivot)
                rows[rank], rank = pivot, rank + 1
        return np.where(abs(rows[:rank]) > self.negligible, rows[:rank], 0)

    def null_space(self, matrix: Matrix) -> Matrix:
        """A sparse basis, by row."""
        rows = self.echelon(matrix)
        pivots = (rows != 0).argmax(axis=1)
        basis = np.eye(matrix.shape[1], dtype=matrix.dtype)
        basis[:, pivots] = self.tidy(-rows.T)
        return np.delete(basis, pivots, axis=0)


class Reals(Field):
    negligible = 1e-4

    def tidy(self, values: Matrix) -> Matrix:
        return values

    def inverse(self, value: Any) -> Any:
        return 1 / value

    def plain(self, value: Any) -> Fraction | float:
        near = Fraction(value).limit_denominator(6)
        return near if abs(near - value) < 2e-3 * abs(value) else float(f"{value:.3g}")

    def null_space(self, matrix: Matrix) -> Matrix:
        """The columns' sizes do not matter."""
        sizes = np.linalg.norm(matrix, axis=0)
        sizes[sizes == 0] = 1
        basis: Matrix = super().null_space(matrix / sizes) / sizes
        return basis


class Residues(Field):
    negligible = 0

    def tidy(self, values: Matrix) -> Matrix:
        return values % PRIME

    def inverse(self, value: Any) -> Any:
        if not value:
            raise ZeroDivisionError
        return pow(int(value), -1, PRIME)

    def of(self, value: float) -> int:
        """A number is the decimal that it was typed as."""
        exact = Fraction(repr(value))
        return exact.numerator * int(self.inverse(exact.denominator % PRIME)) % PRIME

    def plain(self, value: Any) -> Fraction | None:
        """Euclid's algorithm passes every small fraction that has this residue."""
        before, (top, bottom) = (PRIME, 0), (int(value), 1)
        while top:
            if abs(top * bottom) < 100_000:
                return Fraction(top, bottom)
            times = before[0] // top
            before, (top, bottom) = (top, bottom), (before[0] % top, before[1] - times * bottom)
        return None
