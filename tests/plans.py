"""Models from a line of text, and simulations of them, for the tests of simulators."""

import numpy as np

from ratecraft import registry
from ratecraft.experiment import Experiment
from ratecraft.expression import parse
from ratecraft.formats import ModelSource
from ratecraft.plan import Plan, Readings
from ratecraft.simulator import Simulator


def kin(text):
    return registry.create(ModelSource, "kin").parse(text)


def plan(model, parameters, select, times, experiments=None):
    """Its readings are in the order (experiments, times, formulas)."""
    model = kin(model) if isinstance(model, str) else model
    experiments = experiments or [Experiment()]
    experiment, time, formula = np.indices((len(experiments), len(times), len(select)))
    readings = Readings(
        formulas=tuple(parse(text, set(model.names)) for text in select),
        formula=formula.ravel(),
        time=np.array(times, dtype=float)[time.ravel()],
        experiment=experiment.ravel(),
    )
    return Plan(model, tuple(parameters), experiments, readings)


def prepare(*request):
    """The engine's simulation of `plan(*request)`."""
    return registry.create(Simulator, "engine").prepare(plan(*request))
