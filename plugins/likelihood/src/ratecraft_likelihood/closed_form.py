"""The optimum of scales, offsets and noise levels, given everything else."""

from collections.abc import Collection

import numpy as np

from ratecraft.arrays import Floats
from ratecraft_likelihood.combination import Pick
from ratecraft_likelihood.layout import Layout

_SMALLEST_LEVEL = 1e-100  # for a lower bound of 0, where exact data have no likelihood
_ROUNDING = 1e-13


class ClosedForm:
    """Parameters are (sets, columns), as in the layout. The methods fill in their own columns."""

    def __init__(self, layout: Layout, keep: Collection[str]) -> None:
        blocks = [[name for name in block if name not in keep] for block in layout.blocks]
        blocks = [block for block in blocks if block]
        solved = {name for block in blocks for name in block} | layout.lone_levels - set(keep)
        self.names = tuple(name for name in layout.study.parameter_names if name in solved)
        bounds = [(one.lower, one.upper) for one in layout.study.parameters]
        self._lower, self._upper = np.array([*bounds, (0.0, 0.0)]).T

        unit = layout.column[""]
        pairs = [[layout.column[name] for name in (*block, "")[:2]] for block in blocks]
        self._pairs = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        """The first and second column of each block. Without a second, it is the unit's."""
        self._is_pair = self._pairs[1] != unit
        self._seconds = self._pairs[1, self._is_pair]
        if blocks:
            self._prepare_blocks(layout)

        levels = layout.level[layout.starts]
        is_solved = np.isin(levels, [layout.column[name] for name in self.names])
        self._groups = Pick(np.flatnonzero(is_solved))
        self._levels, place = np.unique(levels[is_solved], return_inverse=True)
        self._to_level = Pick(place)
        self._counts = np.bincount(place, layout.sizes[is_solved])
        self._lower[self._levels] = np.maximum(self._lower[self._levels], _SMALLEST_LEVEL)

    def _prepare_blocks(self, layout: Layout) -> None:
        self._layout = layout
        columns, readings = layout.prediction.columns, layout.prediction.readings
        assert readings is not None
        block_of = np.full(layout.column[""] + 1, -1)
        block_of[self._pairs] = np.arange(self._pairs.shape[1])
        block_of[-1] = -1
        block = block_of[columns].max(axis=0)
        rows = np.argsort(block, kind="stable")[np.count_nonzero(block < 0) :]
        self._rows, self._block = Pick(rows), block[rows]
        self._starts = np.flatnonzero(np.diff(self._block, prepend=-1))
        self._is_logged = layout.is_logged[rows]
        self._is_factor = self._is_logged[self._starts]
        """Whether a block is a factor under a logarithm. Its unknown is then its own logarithm."""
        self._designs = []
        """By unknown, its slope in each row: a reading where the mask says so, else 1 or 0."""
        for side in self._pairs[: 1 + self._is_pair.any()]:
            holds = (columns[:, rows] == side[self._block]) & (block_of[columns[:, rows]] >= 0)
            term = Pick(readings[holds.argmax(axis=0), rows])
            is_held = holds.any(axis=0)
            self._designs.append((term, is_held & ~self._is_logged, is_held & self._is_logged))
        self._ranges = np.array([self._lower[self._pairs], self._upper[self._pairs]])
        with np.errstate(divide="ignore"):
            np.log(self._ranges[:, 0], where=self._is_factor, out=self._ranges[:, 0])

    def solve_linear(self, parameters: Floats, readings: Floats) -> None:
        """Weighted least squares in each block's one or two unknowns, within their bounds."""
        if not self._pairs.size:
            return
        layout, firsts = self._layout, self._pairs[0]
        parameters[:, firsts], parameters[:, self._seconds] = self._is_factor, 0
        parameters[:, self._levels] = 1  # a block has one level at most, which cancels
        weight = 1 / self._rows(layout.known * layout.noise.values(parameters, readings))
        rest = np.array(self._rows(layout.prediction.values(parameters, readings)))
        target = self._rows(layout.target(parameters))
        gap = (target - np.log(rest, where=self._is_logged, out=rest)) * weight
        u, *others = (
            np.where(holds, term(readings), otherwise) * weight
            for term, holds, otherwise in self._designs
        )
        if others:
            second = self._best_second(u, others[0], gap)
            gap -= others[0] * second.take(self._block, axis=1)
            parameters[:, self._seconds] = second[:, self._is_pair]
        first = self._share(gap, u)
        np.exp(first, where=self._is_factor, out=first)
        parameters[:, firsts] = np.clip(first, self._lower[firsts], self._upper[firsts])

    def _best_second(self, u: Floats, v: Floats, gap: Floats) -> Floats:
        """The b of the bounded optimum of |gap - a u - b v|.

        With b unbounded, the best a is the free one, clipped. The least misfit over the allowed a
        is convex in b, so the best b is the one that goes with that a, clipped in its turn.
        """
        across = u - v * self._share(u, v).take(self._block, axis=1)
        is_apart = self._sums(across * across) > _ROUNDING**2 * self._sums(u * u)
        left = gap - v * self._share(gap, v).take(self._block, axis=1)
        first = np.clip(self._share(left, across) * is_apart, *self._ranges[:, 0])
        second = self._share(gap - u * first.take(self._block, axis=1), v)
        lower, upper = self._ranges[:, 1]
        return second.clip(lower, upper)

    def _share(self, whole: Floats, part: Floats) -> Floats:
        """The multiple of `part` that is nearest to `whole` in each block; 0 if any is."""
        size = self._sums(part * part)
        return np.where(size == 0, 0.0, self._sums(whole * part) / size)

    def _sums(self, terms: Floats) -> Floats:
        return np.add.reduceat(terms, self._starts, axis=1)

    def solve_levels(self, parameters: Floats, squares: Floats, distances: Floats | None) -> None:
        """From each group's sum of squared residuals, or of absolute ones for Laplace noise."""
        if not len(self._levels):
            return
        variance = self._mean(squares)
        half = 0.0 if distances is None else self._mean(distances) / 2
        best = half + np.sqrt(half * half + variance)
        levels = self._levels
        parameters[:, levels] = np.minimum(
            np.maximum(best, self._lower[levels]), self._upper[levels]
        )

    def _mean(self, by_group: Floats) -> Floats:
        return self._to_level.undo(self._groups(by_group), len(self._levels)) / self._counts

    def eliminate(self, parameters: Floats, curvature: Floats) -> None:
        """Lets the solved parameters follow the others: a Schur complement, in place.

        One that rests on a bound cannot follow. Those of one sweep share no curvature.
        """
        diagonal = np.einsum("spp->sp", curvature)
        negligible = _ROUNDING * diagonal
        is_inside = (parameters > self._lower) & (parameters < self._upper)
        for sweep in filter(len, (np.concatenate([self._pairs[0], self._levels]), self._seconds)):
            follows = (is_inside & (diagonal > negligible))[:, sweep]
            scale = np.where(follows, 1 / np.sqrt(diagonal[:, sweep]), 0.0)
            shared = curvature.take(sweep, axis=2) * scale[:, None]
            curvature -= shared @ shared.mT
        # A parameter that the solved ones mimic is left with rounding errors of either sign.
        is_left = ~(diagonal <= negligible)
        curvature *= is_left[:, :, None] & is_left[:, None]
