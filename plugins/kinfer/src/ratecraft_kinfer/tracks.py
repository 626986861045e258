"""A study's measurements, cut into stretches along which a rate is known from the data."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.errors import InputError
from ratecraft.expression import TIME, Expr, evaluate
from ratecraft.study import Study
from ratecraft_kinfer.curves import filled
from ratecraft_kinfer.equations import (
    FULL_FIT,
    Equations,
    columns_read,
    measured_variables,
    reading,
    refusal,
    under_fractional_orders,
    unmeasured,
)


class Track(NamedTuple):
    """One column's rows in one series, between gaps."""

    name: str
    rate: Expr
    known: dict[Expr, Floats]
    """The time and the readings that the rate needs, at each knot."""
    rows: Ints
    """Of the dataset."""
    knots: Ints
    """The knot of each row."""
    values: Floats
    weights: Floats
    """One over each row's standard deviation, but for the level."""
    level: str
    """The estimated noise level, if any."""

    @property
    def times(self) -> Floats:
        return self.known[TIME]


def averaged(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The distinct times in order, and the mean at each."""
    distinct, index, counts = np.unique(times, return_inverse=True, return_counts=True)
    return distinct, np.bincount(index, values, len(distinct)) / counts


def grouped(rows: Ints, keys: Ints) -> list[Ints]:
    """The rows, split by their keys."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(keys[rows])) + 1) if len(rows) else []


class Tracker:
    """If `partial`, it leaves out what it would otherwise refuse."""

    def __init__(self, study: Study, partial: bool) -> None:
        self._study, self._partial = study, partial
        self._data = data = study.dataset.measurements
        self._names = [one.name for one in study.dataset.observables]
        self._tolerating = suppress(InputError) if partial else nullcontext()
        if not partial and np.isinf(data.time).any():
            raise refusal("a steady state")
        keys = data.experiment * len(study.dataset.replicates) + data.replicate
        self.series = grouped(np.flatnonzero(np.isfinite(data.time)), keys)
        """The rows of each replicate of each experiment."""

        self._equations: dict[int, Equations] = {}
        self.rates: dict[tuple[int, int], Expr] = {}
        """By experiment and column."""
        measured = measured_variables(study)
        for rows in self.series if measured or not partial else ():
            number = int(data.experiment[rows[0]])
            with self._tolerating:
                if number not in self._equations:
                    experiment = study.dataset.experiments[number]
                    self._equations[number] = Equations(study, experiment, measured)
                for column in np.unique(data.observable[rows]).tolist():
                    if (number, column) not in self.rates:
                        with self._tolerating:
                            self.rates[number, column] = self._equations[number].rate(column)

    def tracks(self, values: Floats | None = None) -> list[Track]:
        """Of the data, or of other values in their place."""
        values = self._data.value if values is None else values
        return [track for rows in self.series for track in self._of_series(rows, values)]

    def _of_series(self, rows: Ints, values: Floats) -> Iterator[Track]:
        data = self._data
        number = int(data.experiment[rows[0]])
        if number not in self._equations:
            return
        is_bad = (values[rows] <= 0) & np.isin(data.observable[rows], self._fractional)
        if is_bad.any() and not self._partial:
            raise self._not_positive(rows[is_bad][0])
        by_column = {
            int(data.observable[own[0]]): own for own in grouped(rows[~is_bad], data.observable)
        }
        times, jumps = np.unique(data.time[rows]), np.array(self._equations[number].jumps)
        jumps = jumps[(jumps > times[0]) & (jumps <= times[-1])]
        times = np.union1d(times, np.r_[jumps, np.nextafter(jumps, -np.inf)])
        curves = {
            column: filled(*averaged(data.time[own], values[own]), times)
            for column, own in by_column.items()
        }
        for column, own in by_column.items():
            if (rate := self.rates.get((number, column))) is None:
                continue
            with self._tolerating:
                needed = columns_read(rate)
                if lacking := [self._names[one] for one in needed if one not in curves]:
                    raise unmeasured(self._names[column], lacking, self._place(rows[0]))
                known = {TIME: times} | {reading(one): curves[one] for one in needed}
                yield from self._between_gaps(rate, known, own, values)

    def _between_gaps(
        self, rate: Expr, known: dict[Expr, Floats], rows: Ints, values: Floats
    ) -> Iterator[Track]:
        """Rows with and without a standard deviation make separate tracks."""
        data, is_gap = self._data, np.isnan(sum(known.values()))
        name = self._names[data.observable[rows[0]]]
        knots = np.searchsorted(known[TIME], data.time[rows])
        keys = 2 * np.cumsum(is_gap)[knots] + np.isnan(data.sd[rows])
        for part in grouped(np.flatnonzero(~is_gap[knots]), keys):
            own, first, last = rows[part], knots[part].min(), knots[part].max()
            if last > first:
                stretch = {node: curve[first : last + 1] for node, curve in known.items()}
                yield Track(
                    name, rate, stretch, own, knots[part] - first, values[own], *self._noise(own)
                )

    def _noise(self, rows: Ints) -> tuple[Floats, str]:
        """A partial reading takes what it cannot follow for unit noise."""
        data = self._data
        observable = self._study.dataset.observables[data.observable[rows[0]]]
        with self._tolerating:
            if (observable.distribution, observable.transformation) != ("normal", "linear"):
                raise refusal(f"the noise of '{observable.name}', which is not normal and additive")
            if np.isfinite(data.sd[rows[0]]):
                return 1 / data.sd[rows], ""
            if observable.noise:
                noise = self._equations[data.experiment[rows[0]]].expanded(observable.noise)
                if noise.op == "symbol" and noise.name in self._study.parameter_names:
                    return np.ones(len(rows)), noise.name
                with suppress(InputError):
                    return np.ones(len(rows)) / evaluate(noise), ""
                raise refusal(f"the noise formula of '{observable.name}'", "make it one name")
        return np.ones(len(rows)), ""

    @cached_property
    def _fractional(self) -> list[int]:
        return [one for rate in set(self.rates.values()) for one in under_fractional_orders(rate)]

    def _not_positive(self, row: int) -> InputError:
        data = self._data
        return InputError(
            f"'{self._names[data.observable[row]]}' is {data.value[row]:g} at time "
            f"{data.time[row]:g}{self._place(row)}, but has a fractional or fitted order, for "
            f"which increments and slopes need positive values. Leave that cell empty, "
            f"or {FULL_FIT}"
        )

    def _place(self, row: int) -> str:
        dataset, data = self._study.dataset, self._data
        names = {
            "condition": dataset.experiments[data.experiment[row]].name,
            "replicate": dataset.replicates[data.replicate[row]],
        }
        return "".join(f" in {kind} '{name}'" for kind, name in names.items() if name)
