"""Minus the log-likelihood of tracks' residuals, with what can be solved in closed form."""

import copy
from collections.abc import Collection, Sequence

import numpy as np

from ratecraft.arrays import Bools, Floats
from ratecraft.batches import in_chunks, row_sums
from ratecraft.objective import Expansion, Score
from ratecraft.simulator import SolveOptions
from ratecraft.study import Study
from ratecraft_kinfer.blocks import Block, LinearModel
from ratecraft_kinfer.rules import Rule
from ratecraft_kinfer.tracks import Track

_NUMBERS_AT_ONCE = 1 << 20
_MOST_REWEIGHTINGS = 200


class TrackScore(Score):
    """Inside, a set has all the study's parameters and then a 1, the level of known noise."""

    caveat = (
        "The increments likelihood integrates the rates approximately and ignores the noise "
        "inside them, so intervals from it are too narrow. The default objective gives honest ones."
    )

    def __init__(self, study: Study, tracks: Sequence[Track], rule: Rule) -> None:
        self.study = study
        columns = {name: index for index, name in enumerate(study.parameter_names)}
        self.blocks = [Block(track, rule, columns) for track in tracks]
        self._lower, self._upper = np.transpose([*(one.range for one in study.parameters), (1, 1)])
        self._levels = np.array([columns.get(track.level, len(columns)) for track in tracks])
        self._counts = np.array([len(track.rows) - 1 for track in tracks])
        self._constant = sum(block.contrast.constant for block in self.blocks)
        every = np.arange(len(columns) + 1)
        self.in_rates = np.isin(every, np.concatenate([block.columns for block in self.blocks]))
        self._is_level = np.isin(every, self._levels)
        self._is_solved = np.zeros(len(every), dtype=bool)
        self._given = every[:-1]
        widest = max(len(block.track.times) * (len(block.columns) + 1) for block in self.blocks)
        self._chunk = _NUMBERS_AT_ONCE // widest + 1

    def value(self, sets: Floats, options: SolveOptions) -> Floats:
        return in_chunks(lambda part: [self._total(*self._whole(part))], self._chunk, sets)[0]

    def log_likelihood(self, sets: Floats, options: SolveOptions) -> Floats:
        return -self.value(sets, options)

    def completed(self, sets: Floats, options: SolveOptions) -> Floats:
        return self._whole(sets)[0][:, :-1]

    def expand(self, sets: Floats, options: SolveOptions) -> Expansion:
        return Expansion(*in_chunks(self._expand, self._chunk, sets))

    def explain_failure(self, parameters: Floats, options: SolveOptions) -> str:
        whole = np.nan_to_num(self._whole(parameters[None])[0], nan=1)
        for block in self.blocks:
            name, rates = block.track.name, block.rates(block.track.rate, whole)[0]
            for time in block.track.times[~np.isfinite(rates)]:
                return f"the rate of '{name}' is not finite for the values at time {time:g}"
        return super().explain_failure(parameters, options)

    def reduced(self, keep: Collection[str]) -> Score:
        """Noise levels, and the rates too if all of them enter linearly."""
        names = self.study.parameter_names
        is_linear = all(block.is_linear for block in self.blocks)
        score = copy.copy(self)
        score._is_solved = np.where(self._is_level, ~self.in_rates, self.in_rates & is_linear)
        score._is_solved &= [*(name not in keep for name in names), False]
        score._given = np.flatnonzero(~score._is_solved[:-1])
        score.solved = tuple(names[index] for index in np.flatnonzero(score._is_solved))
        return self if score.solved == self.solved else score

    def around(self, point: Floats, free: Bools | None = None) -> LinearModel:
        """At values of all the study's parameters. By default, all those in rates are free."""
        whole = np.append(point[: len(self.in_rates) - 1], 1)
        free = self.in_rates if free is None else free
        return LinearModel(self.blocks, whole, free, 1 / whole[self._levels])

    def _whole(self, sets: Floats) -> tuple[Floats, Floats]:
        """The sets with all that is solved, and each block's sum of squares."""
        whole = np.ones((len(sets), len(self.in_rates)))
        whole[:, self._given] = sets
        if (free := self._is_solved & self.in_rates).any():
            whole[:, free] = 0
            for point in whole:
                self._solve_rates(point, free)
        return whole, self._solve_levels(whole)

    def _solve_rates(self, point: Floats, free: Bools) -> None:
        """Several noise levels weigh the rates, and the rates give the levels: they take turns."""
        for _ in range(_MOST_REWEIGHTINGS):
            before = point[self._levels]
            point[free] = self.around(point, free).solve(self._lower[free], self._upper[free])
            self._solve_levels(point[None])
            if not np.ptp(np.log(point[self._levels] / before)) > 1e-8:
                break

    @np.errstate(all="ignore")
    def _solve_levels(self, whole: Floats) -> Floats:
        residuals = (block.residuals(whole) for block in self.blocks)
        sums = np.column_stack([np.vecdot(one, one) for one in residuals])
        for level in np.flatnonzero(self._is_solved & self._is_level):
            own = self._levels == level
            best = np.sqrt(row_sums(sums[:, own]) / self._counts[own].sum())
            whole[:, level] = np.clip(best, self._lower[level], self._upper[level])
        return sums

    @np.errstate(all="ignore")
    def _total(self, whole: Floats, sums: Floats) -> Floats:
        levels = whole[:, self._levels]
        total = row_sums(sums / (2 * levels**2) + self._counts * np.log(levels)) + self._constant
        return np.where(np.isfinite(total), total, np.inf)

    @np.errstate(all="ignore")
    def _expand(self, sets: Floats) -> Expansion:
        whole, sums = self._whole(sets)
        gradient, curvature = np.zeros(whole.shape), np.zeros(whole.shape + whole.shape[1:])
        for index, block in enumerate(self.blocks):
            at, count, own = self._levels[index], self._counts[index], block.columns
            level = whole[:, at]
            effects = block.effects(whole) / level[:, None, None]
            gradient[:, own] -= np.matvec(effects, block.residuals(whole) / level[:, None])
            curvature[:, own[:, None], own] += effects @ effects.mT
            gradient[:, at] += (count - sums[:, index] / level**2) / level
            curvature[:, at, at] += 2 * count / level**2
        value, given = self._total(whole, sums), self._given
        follows = self._is_solved & self.in_rates & (self._lower < whole) & (whole < self._upper)
        for row in np.flatnonzero(follows.any(axis=1) & np.isfinite(value)):
            _eliminate(curvature[row], follows[row])
        gradient[np.isinf(value)] = curvature[np.isinf(value)] = np.nan
        return Expansion(value, gradient[:, given], curvature[:, given[:, None], given])


def _eliminate(curvature: Floats, follows: Bools) -> None:
    """Leaves the curvature that remains when these parameters follow the others."""
    units = np.sqrt(np.diag(curvature)[follows]) + np.finfo(float).tiny
    across = curvature[:, follows] / units
    curvature -= (
        across @ np.linalg.pinv(across[follows] / units[:, None], hermitian=True) @ across.T
    )
