"""Reads conditions and experiments, which the two versions define differently."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial
from typing import TypeAlias

from ratecraft.editing import constants
from ratecraft.experiment import Experiment, Period
from ratecraft.expression import Expr, symbol
from ratecraft.model import Model
from ratecraft_petab.scope import Scope
from ratecraft_petab.starts import Starts
from ratecraft_petab.table import Row, Table, to_identifier, to_number

Condition: TypeAlias = dict[Expr, Expr]


def read_v1_conditions(table: Table, scope: Scope) -> dict[str, Condition]:
    targets = {
        column: scope.target(column, partial(row.fault, column))
        for row in table.rows[:1]
        for column in table.columns
        if column not in ("conditionId", "conditionName")
    }
    return {
        name: {
            target: value
            for column, target in targets.items()
            if row[column] and (value := row.read(column, scope.formula)) is not target
        }
        for name, row in table.by_id("conditionId").items()
    }


def read_v2_conditions(table: Table, scope: Scope) -> dict[str, Condition]:
    targets = [
        scope.target(row.read("targetId", to_identifier), partial(row.fault, "targetId"))
        for row in table.rows
    ]
    conditions: dict[str, Condition] = defaultdict(dict)
    for row, target in zip(table.rows, targets, strict=True):
        condition = conditions[row.read("conditionId", to_identifier)]
        _add(condition, {target: row.read("targetValue", scope.formula)}, row, "targetId")
    return dict(conditions)


class V1Experiments:
    """In v1 a condition gives starts, and after a pre-equilibration only the states carry over."""

    def __init__(
        self, model: Model, estimated: Collection[str], conditions: Mapping[str, Condition]
    ) -> None:
        self.conditions = conditions
        targets = {target for condition in conditions.values() for target in condition}
        self._starts = Starts(model, estimated, targets)
        resized = {target.name for target in targets} & {one.name for one in model.compartments}
        self.constants = [
            symbol(name)
            for name in constants(model)
            if name not in self._starts.common and name not in resized
        ]
        """What is no state, but may differ between conditions."""

    def __call__(self, row: Row) -> Experiment:
        name, before = row["simulationConditionId"], row["preequilibrationConditionId"]
        condition = row.choose("simulationConditionId", self.conditions)
        if not before:
            return Experiment(name=name, initial=condition)
        resting = row.choose("preequilibrationConditionId", self.conditions)
        periods = (Period(start=-math.inf), Period(changes=self.changes(resting, condition)))
        return Experiment(name=f"{name} after {before}", initial=resting, periods=periods)

    def changes(self, resting: Condition, condition: Condition) -> Condition:
        """Each constant takes the value that it has when the condition is simulated alone."""
        old = self._starts.resolve(self.constants, resting)
        new = self._starts.resolve([*self.constants, *condition], condition)
        changes = {target: value for target, value in new.items() if value is not old.get(target)}
        self._starts.require_known(changes.values())
        return changes


class V2Experiments:
    """In v2 the first period's conditions replace starts, and later ones change the state."""

    def __init__(self, table: Table, conditions: Mapping[str, Condition]) -> None:
        timelines: dict[str, dict[float, Condition]] = defaultdict(lambda: defaultdict(dict))
        for row in table.rows:
            if (time := row.read("time", to_number)) == math.inf:
                raise row.fault("time", "a period starts at a finite time, or at -inf")
            changes = timelines[row.read("experimentId", to_identifier)][time]
            if row["conditionId"]:
                _add(changes, row.choose("conditionId", conditions), row, "conditionId")
        self._timelines = dict(timelines)

    def __call__(self, row: Row) -> Experiment:
        if not row["experimentId"]:
            return Experiment()
        timeline = row.choose("experimentId", self._timelines)
        first, *later = sorted(timeline)
        if first == -math.inf and not later:
            later = [0.0]
        periods = [Period(start=time, changes=timeline.get(time, {})) for time in later]
        return Experiment(
            name=row["experimentId"],
            initial=timeline[first],
            periods=(Period(start=first), *periods),
        )


def _add(condition: Condition, changes: Condition, row: Row, column: str) -> None:
    for target in changes.keys() & condition.keys():
        raise row.fault(column, f"'{target}' is set twice at once")
    condition |= changes
