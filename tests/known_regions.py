"""Regions of the unit box whose volumes are known, as formulas that hold inside them."""

import math
from typing import NamedTuple

import numpy as np


class Region(NamedTuple):
    size: int
    share: float
    formula: str
    thin_axis: np.ndarray | None = None

    def configuration(self, **options):
        names = [f"x{index}" for index in range(self.size)]
        return {
            "model": "\n".join([*(f"{name} = 0.5" for name in names), "dA/dt = -A", "A = 1"]),
            "parameters": {name: [0, 1] for name in names},
            "steps": [{"robustness": {"specification": self.formula, **options}}],
        }


def _ball(size):
    return math.pi ** (size / 2) / math.gamma(size / 2 + 1)


def _squares(size, centre):
    return " + ".join(f"(x{index} - {centre})^2" for index in range(size))


def ellipsoid(size, share, idle=0, thinness=10):
    """Tilted, with one thin axis."""
    radii = np.append(1 / thinness, np.ones(size - 1))
    radii *= (share / _ball(size) / radii.prod()) ** (1 / size)
    axes = np.linalg.qr(np.random.default_rng(size).normal(size=(size, size)))[0]
    assert np.linalg.norm(axes * radii[:, None], axis=0).max() <= 0.5
    sums = (
        " + ".join(f"({weight:.17g})*(x{index} - 0.5)" for index, weight in enumerate(row))
        for row in axes / radii[:, None]
    )
    formula = " + ".join(f"({one})^2" for one in sums) + " < 1"
    return Region(size + idle, share, formula, np.append(axes[0], np.zeros(idle)))


def band(size, share, idle=0):
    """A thin spherical shell."""
    outer = (0.4**size + share / _ball(size)) ** (1 / size)
    return Region(size + idle, share, f"0.4 < sqrt({_squares(size, 0.5)}) < {outer!r}")


def islands(size, share, idle=0):
    """Two balls, with a quarter and three quarters of the volume, in very different units."""
    small, large = ((part * share / _ball(size)) ** (2 / size) for part in (0.25, 0.75))
    assert large < 0.25**2
    formula = f"{_squares(size, 0.25)} < {small!r} or ({_squares(size, 0.75)})/{large!r} < 1"
    return Region(size + idle, share, formula)


def corner(size, total):
    """Where the sum is below a total, by Irwin and Hall's formula."""
    terms = (
        (-1) ** count * math.comb(size, count) * (total - count) ** size
        for count in range(int(total) + 1)
    )
    formula = " + ".join(f"x{index}" for index in range(size)) + f" < {total}"
    return Region(size, sum(terms) / math.factorial(size), formula)
