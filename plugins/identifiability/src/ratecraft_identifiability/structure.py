"""The structure step: what perfect measurements could determine, whatever their values."""

import itertools
from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from ratecraft.arrays import Ints
from ratecraft.assembly import Assembly
from ratecraft.dataset import Dataset, Observable
from ratecraft.errors import InputError, RunError, UnsupportedError, listing
from ratecraft.expression import symbol
from ratecraft.problem import Problem
from ratecraft.result import StepResult, Table
from ratecraft.settings import Formula, ObservableSettings
from ratecraft.step import Context, Step
from ratecraft_identifiability.curves import Curve, measured, spread
from ratecraft_identifiability.fields import PRIME, Residues
from ratecraft_identifiability.flatness import Flatness, describe_the_model, started
from ratecraft_identifiability.relations import Group, Probe, groups
from ratecraft_identifiability.series import RationalSystem
from ratecraft_identifiability.verdicts import IDENTIFIABLE, STRUCTURAL, UNDETERMINED

_ANY_TIMES = np.geomspace(1e-3, 1e3, 37)


class Structure(Step):
    """Local structural identifiability. It needs no data."""

    name: ClassVar[str] = "structure"

    outputs: tuple[Formula, ...] = ()
    """Species or formulas that would be measured, in place of any data.
    By default the data's columns, or else the `observables`, or else every species."""
    method: Literal["auto", "exact", "numerical"] = "auto"
    """`auto` is exact where the model is rational."""

    def check(self, context: Context) -> None:
        analysis = _Analysis(self._problem(context), context)
        if self.method == "exact":
            analysis.systems()

    def run(self, context: Context) -> StepResult:
        analysis = _Analysis(self._problem(context), context)
        try:
            if self.method == "numerical":
                raise UnsupportedError("that was asked for")
            found, unsure = analysis.exact(), list[Group]()
            method, how = "exact", f"by power series modulo {PRIME:,}"
        except UnsupportedError as error:
            if self.method == "exact":
                raise
            found, unsure = analysis.numerical()
            method, how = "numerical", f"from sensitivities at random points, since {error.cause}"
        flat, unclear = ([name for one in part for name in one.names] for part in (found, unsure))
        verdicts = dict.fromkeys(analysis.names, IDENTIFIABLE)
        verdicts |= dict.fromkeys(flat, STRUCTURAL) | dict.fromkeys(unclear, UNDETERMINED)
        outputs = listing(list(dict.fromkeys(curve.name for curve in analysis.curves)), 4)
        findings = [f"Even perfect measurements of {outputs} cannot determine {listing(flat)}."]
        if not flat:
            rest = "other " * bool(unclear)
            findings = [f"Perfect measurements of {outputs} would determine every {rest}parameter."]
        if unclear:
            findings.insert(0, f"Rounding hides whether {listing(unclear)} can be determined.")
        findings += [*map(str, found), f"The analysis is local, and {method}: {how}."]
        return StepResult(
            summary={
                "method": method,
                "rank": len(verdicts) - sum(len(one.names) - one.count for one in found + unsure),
                "parameters": {name: {"verdict": one} for name, one in verdicts.items()},
                "relations": [group.summary() for group in found],
            },
            findings=tuple(findings),
            tables={
                "verdicts": Table(
                    title="Local structural identifiability",
                    columns=("parameter", "verdict"),
                    rows=tuple(verdicts.items()),
                )
            },
        )

    def _problem(self, context: Context) -> Problem:
        """Without data, made-up ones let the usual rules say what is unknown."""
        given = context.assembly.configuration
        if given.problem and self.outputs:
            raise InputError("`outputs` cannot stand beside `problem`, which has its own")
        if (given.data or given.problem) and not self.outputs:
            return context.problem
        model = context.model
        variables = [one.name for one in model.species]
        variables += [rule.target for rule in model.rules if rule.kind == "rate"]
        outputs = list(dict.fromkeys(self.outputs or given.observables or variables))
        observables = {
            name: given.observables.get(name) or ObservableSettings(formula=name)
            for name in outputs
        }
        inputs = [given.inputs, *(one.inputs for one in given.conditions.values())]
        signals = {one.column for own in inputs for one in own.values() if one.column}
        columns, conditions = [*outputs, *sorted(signals)], list(given.conditions) or [""]
        column, experiment, time = np.indices((len(columns), len(conditions), 8)).reshape(3, -1)
        data = Dataset(
            observables=tuple(Observable(name=name, formula=symbol(name)) for name in columns),
            experiments=[{"name": name} for name in conditions],
            measurements={
                "observable": column,
                "experiment": experiment,
                "time": given.start + time,
                "value": 1.5 + np.sin(np.arange(len(time)) ** 2),
            },
        )
        return Assembly(given.model_copy(update={"data": data, "observables": observables})).problem


class _Analysis:
    def __init__(self, problem: Problem, context: Context) -> None:
        self.problem, self.rng, self.progress = problem, context.rng, context.progress
        study = problem.study
        self.curves = measured(study.dataset)
        self.is_made_up = not (
            context.assembly.has_problem and study is context.assembly.problem.study
        )
        self.is_unknown = describe_the_model(problem)
        self.names = np.array(problem.parameter_names)[self.is_unknown].tolist()
        if not self.names:
            raise InputError("no parameter is unknown")

    def systems(self) -> list[RationalSystem]:
        study = self.problem.study
        if any(np.isinf(curve.times).any() for curve in self.curves):
            raise UnsupportedError("a steady state is measured")
        return [
            RationalSystem(study.model, experiment, outputs, self.names)
            for at, experiment in enumerate(study.dataset.experiments)
            if (outputs := [curve.formula for curve in self.curves if curve.experiment == at])
        ]

    def exact(self) -> list[Group]:
        """A series can keep a parameter hidden for many orders. The numerical rank guards that."""
        systems, size = self.systems(), len(self.names)
        patience = 5 + max(system.size for system in systems)
        first, rank = self._probe(systems, size, patience)
        if rank < size and (least := self._flatness().rank) > rank:
            first, rank = self._probe(systems, least, None)
            if rank < least:
                raise UnsupportedError("the power series is too slow to show every parameter")
        others = (self._probe(systems, rank, None)[0] for _ in range(64))
        return groups(
            Residues(), itertools.chain([first], others), self.names, started(self.problem)
        )

    def _probe(
        self, systems: Sequence[RationalSystem], enough: int, patience: int | None
    ) -> tuple[Probe, int]:
        field, point = Residues(), self.rng.integers(1, PRIME, len(self.names))
        rows: Ints = np.empty((0, len(point)), np.int64)
        stalled = 0
        for more in zip(*(one.sensitivities(point, self.rng) for one in systems), strict=True):
            rank, rows = len(rows), field.echelon(np.vstack([rows, *more]))
            stalled = (stalled + 1) * (len(rows) == rank)
            self.progress(None, f"rank {len(rows)} of {len(point)}")
            if len(rows) >= enough or stalled == patience:
                break
        return Probe(point, field.null_space(rows)), len(rows)

    def numerical(self) -> tuple[list[Group], list[Group]]:
        flatness = self._flatness()
        if flatness.rank < 0:
            cause = self.problem.explain_failure(self.problem.nominal)
            raise RunError(f"the model's sensitivities could not be solved: {cause}")
        return flatness.groups()

    def _flatness(self) -> Flatness:
        problem, curves = self.problem, [*map(self._denser, self.curves)]
        given = [one.nominal or 1.0 for one in problem.parameters]
        middle = [one.middle or 1.0 for one in problem.parameters]
        centres = np.array([given, given, middle, np.ones(len(given)), np.full(len(given), 0.1)])
        return Flatness(problem, curves, self.is_unknown, centres, self.rng, self.progress)

    def _denser(self, curve: Curve) -> Curve:
        start = self.problem.study.dataset.experiments[curve.experiment].start
        more = start + _ANY_TIMES if self.is_made_up else spread(start, curve.times, 30)
        return curve._replace(times=np.union1d(curve.times, more))
