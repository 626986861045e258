"""A function from times and parameters to outputs as the simulator."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.editing import constants, in_order
from ratecraft.errors import InputError, UnsupportedError
from ratecraft.experiment import Experiment
from ratecraft.expression import TIME, Expr, evaluate, symbol
from ratecraft.plan import Plan, target_name
from ratecraft.settings import ParameterSettings
from ratecraft.simulator import Simulation, Simulator, Solution, SolveOptions
from ratecraft_functions.calling import FAILURES, Function, real

_PROBES = 100


class FunctionSimulator(Simulator):
    """A Python function, from times and a dict of the parameters to a dict of outputs."""

    name: ClassVar[str] = "function"

    function: Function
    """`function(times, parameters)`, with an array for each output."""

    def prepare(self, plan: Plan) -> Simulation:
        if plan.model.has_equations:
            raise UnsupportedError("a simulating function is the model: leave out `model`")
        if np.isinf(plan.readings.time).any() or any(one.periods[1:] for one in plan.experiments):
            raise UnsupportedError("a function simulates no steady states or inputs")
        return _Calls(self, plan)

    def outputs(self, parameters: Mapping[str, ParameterSettings], start: float) -> list[str]:
        """The names that it returns, found by the first call that does not fail."""
        for shares in np.random.default_rng(0).random((_PROBES, len(parameters))).tolist():
            pairs = zip(parameters.items(), shares, strict=True)
            values = {name: _probe(name, given, share) for (name, given), share in pairs}
            try:
                return list(self.call(np.array([start, start + 1]), values))
            except InputError:
                raise
            except FAILURES as error:
                cause = f"the simulating function raised {error!r} at {values}"
        raise InputError(f"{cause}, and failed at every other set that was tried")

    def call(self, times: Floats, values: dict[str, float]) -> dict[str, Floats]:
        outputs = self.function(times.copy(), values)
        is_mapping = hasattr(outputs, "items")
        if not is_mapping or any(np.shape(one) != times.shape for _, one in outputs.items()):
            raise InputError("the simulating function must return a dict, with a value a time")
        return {name: real(one) for name, one in outputs.items()}


def _probe(name: str, given: ParameterSettings, share: float) -> float:
    """Its own value, or else the one at this share of its bounds."""
    for value in (given.fixed, given.start):
        if value is not None:
            return float(value)
    if not given.bounds:
        raise InputError(f"the function's parameter '{name}' needs bounds, a start or a value")
    lower, upper = given.bounds
    return float(lower * (upper / lower) ** share if lower > 0 else lower + share * (upper - lower))


class _Calls(Simulation):
    def __init__(self, simulator: FunctionSimulator, plan: Plan) -> None:
        self._simulator, self._plan = simulator, plan
        self._names = list(constants(plan.model))
        self._given = {
            name: one for name, one in plan.model.starts.items() if name not in plan.parameters
        }

    def run(self, sets: Floats, options: SolveOptions) -> Solution:
        values = np.full((len(sets), len(self._plan.readings.time)), np.nan)
        causes: dict[int, str] = {}
        for index, one in enumerate(sets.tolist()):
            try:
                for number, experiment in enumerate(self._plan.experiments):
                    self._read(values[index], one, number, experiment)
            except InputError:
                raise
            except FAILURES as error:
                causes[index] = f"the function raised {error!r}"
        failed = ~np.isfinite(values).all(axis=1)
        values[failed] = np.nan
        return Solution(values, failed, lambda at: causes.get(at, "an output is not finite"))

    def _read(
        self, into: Floats, one_set: list[float], number: int, experiment: Experiment
    ) -> None:
        readings = self._plan.readings
        rows = np.flatnonzero(readings.experiment == number)
        if not len(rows):
            return
        known: dict[Expr, Floats | float] = dict(
            zip(map(symbol, self._plan.parameters), one_set, strict=True)
        )
        own = {target_name(target): value for target, value in experiment.initial.items()}
        for name, formula in in_order(self._given | own):
            known[symbol(name)] = float(evaluate(formula, known))
        # The start is always asked for, since integrators take the first time for it.
        times = np.union1d(readings.time[rows], experiment.start)
        places = times.searchsorted(readings.time[rows])
        parameters = {name: float(known[symbol(name)]) for name in self._names}
        outputs = self._simulator.call(times, parameters)
        known |= {symbol(name): course[places] for name, course in outputs.items()}
        known |= {symbol(name): column[rows] for name, column in readings.constants.items()}
        known[TIME] = readings.time[rows]
        for index in np.unique(readings.formula[rows]):
            chosen = readings.formula[rows] == index
            values = np.broadcast_to(evaluate(readings.formulas[index], known), rows.shape)
            into[rows[chosen]] = values[chosen]
