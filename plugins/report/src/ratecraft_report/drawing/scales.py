"""An axis: its range and its ticks."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ratecraft.arrays import Floats

LARGEST = 1e300


class Scale(NamedTuple):
    low: float
    """On a log scale, the exponent."""
    high: float
    is_log: bool = False
    names: tuple[str, ...] = ()

    @classmethod
    def around(
        cls, values: Sequence[Floats], is_log: bool, names: tuple[str, ...], margin: float
    ) -> Self:
        is_log = is_log and not names
        shown = stretched(
            np.concatenate([[-0.5, len(names) - 0.5] if names else [], *values]), is_log
        )
        shown = shown[np.abs(shown) < LARGEST]
        low, high = (float(shown.min()), float(shown.max())) if len(shown) else (0.0, 1.0)
        if high - low <= 1e-11 * max(abs(low), abs(high), 1 / LARGEST):
            room = 0.5 if is_log or abs(low) < 1 / LARGEST else 0.1 * abs(low)
        else:
            room = 0 if names else margin * (high - low)
        return cls(low - room, high + room, is_log, names)

    def fractions(self, values: Floats) -> Floats:
        """How far along the axis each value lies. Zero and less are `-inf` on a log scale."""
        return (stretched(values, self.is_log) - self.low) / (self.high - self.low)

    def ticks(self, most: int) -> dict[float, str]:
        """Up to about so many labels, by their fraction."""
        if self.names:
            every = math.ceil(len(self.names) / most)
            values, labels = np.arange(0.0, len(self.names), every), self.names[::every]
        else:
            values = self._round_values(most)
            labels = tuple(map(tick_label, values))
        pairs = zip(self.fractions(values).tolist(), labels, strict=True)
        return {fraction: label for fraction, label in pairs if -1e-9 <= fraction <= 1 + 1e-9}

    def _round_values(self, most: int) -> Floats:
        low, high = self.low, self.high
        if not self.is_log:
            return multiples(low, high, most)
        if high - low < 1:
            return multiples(10**low, 10**high, most)
        if high - low > 2.2:
            return np.power(10.0, multiples(low, high, most, finest=1))
        return np.outer(10.0 ** np.arange(math.floor(low), high), [1, 3]).ravel()


def stretched(values: Floats, is_log: bool) -> Floats:
    return np.log10(np.maximum(values, 0)) if is_log else values


def multiples(low: float, high: float, most: int, finest: float = 0) -> Floats:
    """Those of 1, 2 or 5 times a power of ten that lie in the range."""
    least = max((high - low) / most, finest)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return step * np.arange(first, last + 1, dtype=np.float64)


def tick_label(value: float) -> str:
    is_plain = value == 0 or 1e-3 <= abs(value) < 1e5
    text = f"{value:.13g}" if is_plain else re.sub(r"\.?0*e\+?(-?)0*", r"e\1", f"{value:.12e}")
    return text.replace("-", "−")
