"""Turns a study into arrays: what to ask of the simulator, and how each row follows from that."""

import math
from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.errors import InputError
from ratecraft.expression import ONE, ZERO, Expr, evaluate, postorder, symbols
from ratecraft.plan import Plan, Readings
from ratecraft.study import Study
from ratecraft_likelihood.combination import Combination
from ratecraft_likelihood.linearity import Terms, linear_blocks, linear_terms, split_noise
from ratecraft_likelihood.roles import Roles
from ratecraft_likelihood.series import Series, find_series


class Layout:
    """The measurements, sorted into groups that share a distribution and a noise level.

    A row's noise is `known * level * simulated`. Noise that is added on a log10 scale is described
    on the natural one, through `known`. Parameters are columns of a set that has a 1 appended.
    """

    def __init__(self, study: Study) -> None:
        if not len(study.dataset.measurements):
            raise InputError("there are no measurements to compare the model with")
        self.study = study
        self.column = {name: at for at, name in enumerate((*study.parameter_names, ""))}
        self._roles = Roles(study)
        series, levels, bases = self._sorted_series()
        self.series = series
        self._sizes = [len(one.rows) for one in series]
        self.order = np.concatenate([one.rows for one in series])
        """The dataset's index of each row."""

        transformation = self.by_row([one.observable.transformation for one in series])
        self.is_logged = transformation != "linear"
        self.log_base = np.where(transformation == "log10", math.log(10), 1.0)
        self.is_laplace = self.by_row([one.observable.distribution == "laplace" for one in series])
        self.level = self.by_row([self.column[name] for name in levels])
        """The column of each row's level."""
        known = [self._known(one, base) for one, base in zip(series, bases, strict=True)]
        self.known = self.log_base * np.concatenate(
            [np.ones(size) if k is None else k for size, k in zip(self._sizes, known, strict=True)]
        )
        self.is_known = [k is not None and not name for k, name in zip(known, levels, strict=True)]
        """For each series, whether `known` is all of its noise."""
        self.target = self._targets()
        """The measured values, or their logarithms."""

        simulated = [base if k is None else ONE for base, k in zip(bases, known, strict=True)]
        self._ask(levels, simulated)

    def by_row(self, by_series: Sequence[object]) -> np.ndarray:
        return np.repeat(np.array(by_series), self._sizes)

    def describe(self, row: int) -> str:
        dataset, index = self.study.dataset, self.order[row]
        data = dataset.measurements
        experiment = dataset.experiments[data.experiment[index]].name
        where = f" in '{experiment}'" if experiment else ""
        return f"'{dataset.observables[data.observable[index]].name}' at time {data.time[index]:g}{where}"

    def _sorted_series(self) -> tuple[list[Series], list[str], list[Expr]]:
        """The series, with each one's level and the rest of its noise."""
        series = find_series(self.study, self._roles)
        needed = self._roles.simulated | self._roles.reach(one.prediction for one in series)
        steady = [one for one in self.study.parameters if one.name in self._roles.steady]
        candidates = {one.name: one for one in sorted(steady, key=lambda one: one.name in needed)}
        splits = [(one, *split_noise(one.noise or ONE, candidates)) for one in series]
        splits.sort(key=lambda s: (s[0].observable.distribution == "laplace", s[1], not s[0].noise))
        series, levels, bases = map(list, zip(*splits, strict=True))
        return series, levels, bases

    def _known(self, series: Series, formula: Expr) -> Floats | None:
        """The formula's value in each row, if it needs no simulation."""
        try:
            values = evaluate(formula, {**self._roles.fixed, **series.numbers})
        except InputError:
            return None
        return np.broadcast_to(values, series.rows.shape)

    def _targets(self) -> Floats:
        values = self.study.dataset.measurements.value[self.order]
        for row in np.flatnonzero(self.is_logged & (values <= 0))[:1]:
            raise InputError(
                f"{self.describe(row)} is {values[row]:g}, which has no logarithm. "
                "Leave the point out, or compare this observable on a linear scale."
            )
        for row in np.flatnonzero(~((self.known > 0) & (self.known < np.inf)))[:1]:
            noise = self.known[row] / self.log_base[row]
            raise InputError(f"the noise of {self.describe(row)} is {noise:g}: it must be positive")
        return np.log(values, where=self.is_logged, out=values)

    def _ask(self, levels: list[str], simulated: list[Expr]) -> None:
        """Makes the plan, which leaves out the parameters that can be applied afterwards."""
        roles, study = self._roles, self.study
        elsewhere = roles.simulated | roles.reach(simulated)
        loose = {
            one.name: one
            for one in study.parameters
            if one.name in roles.steady and one.name not in elsewhere and not one.prior
        }
        predicting = roles.reach(one.prediction for one in self.series)
        self.lone_levels = set(levels) & loose.keys() - predicting
        """Levels that appear nowhere else."""
        self.blocks = linear_blocks(
            self.series,
            [name if name in self.lone_levels else "" for name in levels],
            {name: one for name, one in loose.items() if name not in levels},
        )
        linear = {name for block in self.blocks for name in block}
        predictions = [linear_terms(one.prediction, linear) or {} for one in self.series]

        requests = _Requests(self)
        prediction = requests.terms(predictions)
        self.is_noise_simulated = any(formula is not ONE for formula in simulated)
        noises = [{"": formula} for formula in simulated]
        noise = requests.terms(noises)[1] if self.is_noise_simulated else None
        readings = requests.readings()
        needed = roles.simulated | roles.reach(readings.formulas)
        names = [name for name in study.parameter_names if name in needed]
        self.planned = np.array([self.column[name] for name in names], dtype=np.int64)
        """The column of each of the plan's parameters."""
        # The model may still name those that are left out, in rules that nothing reads.
        starts = study.model.starts
        unset = [name for name in study.parameter_names if starts.get(name, ONE) is None]
        unset = [name for name in unset if name not in needed]
        model = study.model.with_values(dict.fromkeys(unset, 1)) if unset else study.model
        self.plan = Plan(model, names, study.dataset.experiments, readings)

        experiment = study.dataset.measurements.experiment[self.order]
        everywhere = roles.dynamic | roles.reach(readings.formulas)
        acts = [
            [name in everywhere or name in own for name in names] for own in roles.by_experiment
        ]
        acting = (experiment, np.array(acts, dtype=bool), self.planned)
        unit = self.column[""]
        self.prediction = Combination(*prediction, unit, *acting)
        self.noise = Combination(self.level[None], noise, unit, *acting)
        """`level * simulated`"""


class _Requests:
    """Collects readings, each once."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.numbers = list(dict.fromkeys(n for one in layout.series for n in one.numbers))
        self.formulas: dict[Expr, int] = {}
        self.asked: dict[tuple[float, ...], int] = {}

    def terms(self, sums: Sequence[Terms]) -> tuple[Ints, Ints]:
        """For the sums, one a series, the columns and readings of each term as (terms, rows)."""
        depth = max(map(len, sums))
        padded = [[*terms.items(), *[("", ZERO)] * (depth - len(terms))] for terms in sums]
        columns, readings = [], []
        for layer in zip(*padded, strict=True):
            columns.append(self.layout.by_row([self.layout.column[name] for name, _ in layer]))
            pairs = zip(self.layout.series, layer, strict=True)
            readings.append([at for one, (_, term) in pairs for at in self._ask(one, term)])
        return np.array(columns), np.array(readings)

    def _ask(self, series: Series, formula: Expr) -> list[int]:
        data, nodes = self.layout.study.dataset.measurements, set(postorder([formula]))
        # A number is the same at any time, so one reading of it is enough.
        rows = series.rows if formula.value is None else np.full_like(series.rows, 0)
        zeros = np.zeros(len(rows))
        keys = [
            zeros + self.formulas.setdefault(formula, len(self.formulas)),
            data.time[rows],
            data.experiment[rows],
            *(series.numbers[name] if name in nodes else zeros for name in self.numbers),
        ]
        table = zip(*(key.tolist() for key in keys), strict=True)
        return [self.asked.setdefault(key, len(self.asked)) for key in table]

    def readings(self) -> Readings:
        formula, time, experiment, *numbers = np.ascontiguousarray(np.array(list(self.asked)).T)
        used = set(symbols(*self.formulas))
        constants = {
            name.name: values
            for name, values in zip(self.numbers, numbers, strict=True)
            if name.name in used
        }
        return Readings(
            tuple(self.formulas),
            formula.astype(np.int64),
            time,
            experiment.astype(np.int64),
            constants,
        )
