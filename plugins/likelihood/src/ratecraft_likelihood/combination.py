"""Rows that are sums of a parameter times a reading, with their derivatives."""

import functools
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Bools, Floats, Ints

_WORTH_A_BLOCK = 1 << 19
"""Multiplications that an experiment must save to be worth some NumPy calls of its own."""


class Pick:
    """Columns of an array, without a copy where they are adjacent."""

    def __init__(self, indices: Ints) -> None:
        self.indices = indices
        is_run = len(indices) > 0 and bool((np.diff(indices) == 1).all())
        self.run = slice(indices[0], indices[-1] + 1) if is_run else None

    def __call__(self, array: Floats) -> Floats:
        return array[..., self.run] if self.run else array.take(self.indices, axis=-1)

    def undo(self, picked: Floats, size: int) -> Floats:
        """The transpose: adds each column to the one that it came from."""
        if self.run == slice(0, size):
            return picked
        cells = self.indices + size * np.arange(len(picked))[:, None]
        sums = np.bincount(cells.ravel(), picked.ravel(), size * len(picked))
        return sums.reshape(len(picked), size).astype(np.float64, copy=False)


class Influence(NamedTuple):
    """Which parameters can move which rows through the simulator."""

    unit: int
    """The last column of the parameters, which holds 1."""
    planned: Ints
    """The column of each of the plan's parameters."""
    acts: Bools
    """(experiments, the plan's parameters)"""
    experiment: Ints
    """(rows,)"""


class _Block(NamedTuple):
    """Rows, and the parameters that can move them."""

    rows: Pick
    planned: Ints
    """Indices into the plan's parameters."""
    columns: Ints
    """The columns of those, and then of the rows' other parameters."""
    readings: list[Pick]
    places: Ints
    """Where each term's parameter is in `columns`, as (terms, rows); -1 for none."""


class Combination:
    """Each row is the sum of `parameters[column] * readings[reading]` over its terms.

    `columns` and `readings` are (terms, rows). With no `readings`, the one term is times 1.
    """

    def __init__(self, influence: Influence, columns: Ints, readings: Ints | None) -> None:
        self.columns, self.readings = columns, readings
        self.unit, self._planned, acts, self._experiment = influence
        self._acts = acts & (readings is not None)
        self._factors = [Pick(one) if (one != self.unit).any() else None for one in columns]
        self._terms = [] if readings is None else [Pick(one) for one in readings]

    def values(self, parameters: Floats, readings: Floats) -> Floats:
        """As (sets, rows). It may be a view of the readings."""
        if not self._terms:
            return parameters.take(self.columns.ravel(), axis=1)
        products = (
            term(readings) * factor(parameters) if factor else term(readings)
            for factor, term in zip(self._factors, self._terms, strict=True)
        )
        total: Floats = functools.reduce(np.add, products)
        return total

    def by_readings(self, parameters: Floats, weights: Floats, size: int) -> Floats | float:
        """The derivatives of the rows' weighted sum by the readings, of which there are `size`."""
        parts = [
            term.undo(weights * factor(parameters) if factor else weights, size)
            for factor, term in zip(self._factors, self._terms, strict=False)
        ]
        return functools.reduce(np.add, parts) if parts else 0.0

    def by_parameters(self, readings: Floats, weights: Floats) -> Floats | float:
        """The same by the parameters, with the readings held still."""
        return sum(
            factor.undo(
                weights * self._terms[at](readings) if self._terms else weights, self.unit + 1
            )
            for at, factor in enumerate(self._factors)
            if factor
        )

    def add_expansion(
        self,
        parameters: Floats,
        readings: Floats,
        slopes: Floats,
        weights: Floats,
        pulls: Floats,
        gradient: Floats,
        curvature: Floats,
    ) -> None:
        """With J the rows' Jacobian times `weights`, adds `J @ pulls` and `J @ J.T`."""
        scaled = [weights * factor(parameters) if factor else weights for factor in self._factors]
        for rows, planned, columns, terms, places in self._blocks:
            jacobian = np.zeros((len(parameters), len(columns), len(rows.indices)))
            simulated = jacobian[:, : len(planned)]
            for at, term in enumerate(terms):
                own = _part(slopes, planned, term)
                if at:
                    simulated += own * rows(scaled[at])[:, None]
                else:
                    np.multiply(own, rows(scaled[at])[:, None], out=simulated)
            for at, place in enumerate(places):
                if self._factors[at]:
                    direct = rows(weights) * terms[at](readings) if terms else rows(weights)
                    (own_rows,) = np.nonzero(place >= 0)
                    jacobian[:, place[own_rows], own_rows] += direct[:, own_rows]
            gradient[:, columns] += (jacobian @ rows(pulls)[:, :, None])[:, :, 0]
            curvature[:, columns[:, None], columns] += jacobian @ jacobian.mT

    @functools.cached_property
    def _blocks(self) -> list[_Block]:
        """Large experiments with few parameters stand alone, and the rest go together."""
        counts = np.bincount(self._experiment, minlength=len(self._acts))
        savings = counts * (len(self._planned) ** 2 - self._acts.sum(axis=1) ** 2)
        is_alone = (savings > _WORTH_A_BLOCK) & (self.readings is not None)
        label = np.where(is_alone[self._experiment], self._experiment, -1)
        return [self._block(np.flatnonzero(label == one)) for one in np.unique(label)]

    def _block(self, rows: Ints) -> _Block:
        planned = np.flatnonzero(self._acts[np.unique(self._experiment[rows])].any(axis=0))
        own = self.columns[:, rows]
        simulated = self._planned[planned]
        columns = np.concatenate([simulated, np.setdiff1d(own, [*simulated, self.unit])])
        place = np.full(self.unit + 1, -1)
        place[columns] = np.arange(len(columns))
        terms = [Pick(term.indices[rows]) for term in self._terms]
        return _Block(Pick(rows), planned, columns, terms, place[own])


def _part(slopes: Floats, parameters: Ints, readings: Pick) -> Floats:
    if len(parameters) == slopes.shape[1]:
        return readings(slopes)
    if readings.run:
        return slopes[:, parameters, readings.run]
    return slopes[:, parameters[:, None], readings.indices]
