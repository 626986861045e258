"""The residuals of tracks as functions of the parameters, and their least squares."""

from collections.abc import Mapping, Sequence

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.expression import ZERO, Expr, evaluate, gradients, postorder, symbol
from ratecraft.expression.calculus import STEPWISE
from ratecraft_kinfer.equations import estimated_in
from ratecraft_kinfer.rules import Rule
from ratecraft_kinfer.tracks import Track

_FLAT = 1e-9  # of a singular value, relative to the length of one parameter's column


class Block:
    """One track's residuals. Sets hold all the study's parameters, as (sets, parameters).

    Where the rate is linear in them, a QR factor with a row for each stands for the whole track.
    """

    def __init__(self, track: Track, rule: Rule, columns: Mapping[str, int]) -> None:
        self.track, self.contrast = track, rule(track)
        names = [name for name in estimated_in(track.rate) if name in columns]
        self.columns = np.array([columns[name] for name in names], dtype=np.int64)
        self._symbols = list(map(symbol, names))
        by_name = gradients([track.rate], self._symbols)[0]
        self._slopes = [by_name.get(one, ZERO) for one in self._symbols]
        switches = (node for node in postorder([track.rate]) if node.op in STEPWISE)
        self.is_linear = not estimated_in(*self._slopes, *switches)
        if self.is_linear:
            origin = np.zeros((1, len(columns)))
            design = np.r_[self._explained(self._slopes, origin)[0], self.row_residuals(origin)]
            self._factor = np.asarray(np.linalg.qr(design.T, mode="r"))

    @np.errstate(all="ignore")
    def row_residuals(self, sets: Floats) -> Floats:
        return self.contrast.target - self._explained([self.track.rate], sets)[:, 0]

    @np.errstate(all="ignore")
    def residuals(self, sets: Floats) -> Floats:
        """Any with the same sum of squares as those of the rows."""
        if not self.is_linear:
            return self.row_residuals(sets)
        own = sets.take(self.columns, axis=1)
        residuals: Floats = self._factor[:, -1] - np.matvec(self._factor[:, :-1], own)
        return residuals

    def effects(self, sets: Floats) -> Floats:
        """How fast `residuals` fall with each of `columns`, as ([sets,] columns, residuals)."""
        return self._factor[:, :-1].T if self.is_linear else self._explained(self._slopes, sets)

    def rates(self, formula: Expr, sets: Floats) -> Floats:
        given = zip(self._symbols, sets.T[self.columns, :, None], strict=True)
        values = evaluate(formula, self.track.known | dict(given))
        return np.broadcast_to(values, (len(sets), len(self.track.times)))

    def _explained(self, formulas: Sequence[Expr], sets: Floats) -> Floats:
        rates = np.empty((len(sets), len(formulas), len(self.track.times)))
        for index, formula in enumerate(formulas):
            rates[:, index] = self.rates(formula, sets)
        with np.errstate(all="ignore"):
            return self.contrast.explained(rates)


class LinearModel:
    """Weighted blocks to first order around a point, in some of the parameters.

    It is exact if the blocks are linear.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, blocks: Sequence[Block], point: Floats, free: Bools, weights: Floats | None = None
    ) -> None:
        parts = []
        for index, block in enumerate(blocks):
            residuals = block.residuals(point[None])[0]
            part = np.zeros((len(residuals), len(point) + 1))
            part[:, block.columns] = block.effects(point[None]).reshape(-1, len(residuals)).T
            part[:, -1] = residuals
            parts.append(part if weights is None else part * weights[index])
        stacked = np.concatenate(parts)
        self.is_finite = bool(np.isfinite(stacked).all())
        design = np.nan_to_num(stacked[:, :-1][:, free], posinf=0, neginf=0)
        lengths = np.linalg.norm(design, axis=0)
        self._units = np.where(lengths > 0, lengths, 1)
        self._design, self._target = design / self._units, stacked[:, -1] + design @ point[free]

    def solve(self, lower: Floats | float = -np.inf, upper: Floats | float = np.inf) -> Floats:
        """The free parameters' least-squares values within these bounds."""
        if not self.is_finite:
            return self._units * np.nan
        size = np.linalg.norm(self._target) or 1.0
        target, units = self._target / size, self._units / size
        best = np.linalg.lstsq(self._design, target, rcond=_FLAT)[0]
        if ((best < lower * units) | (best > upper * units)).any():
            from scipy.optimize import lsq_linear  # slow to import

            bounds = lower * units, upper * units
            best = lsq_linear(self._design, target, bounds, "bvls", tol=1e-14).x
        clipped: Floats = np.clip(best / units, lower, upper)
        return clipped

    def spreads(self) -> Floats:
        """Standard errors for residuals of unit size, and `inf` for what is not determined."""
        size = len(self._units)
        padded = np.r_[self._design, np.zeros((size, size))]
        _, lengths, axes = np.linalg.svd(padded, full_matrices=False)
        is_flat = lengths < _FLAT
        spreads = np.linalg.norm(axes[~is_flat] / lengths[~is_flat, None], axis=0) / self._units
        return np.where(np.square(axes[is_flat]).sum(axis=0) > 1e-6, np.inf, spreads)
