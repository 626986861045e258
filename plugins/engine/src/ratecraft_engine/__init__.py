"""The compiled, vectorised simulator of Ratecraft."""

from typing import ClassVar

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft.plan import Plan
from ratecraft.simulator import Simulation, Simulator, StochasticSimulation


class Engine(Simulator):
    """A stiff solver compiled for the model, which advances several parameter sets at once."""

    name: ClassVar[str] = "engine"
    capabilities: ClassVar[frozenset[str]] = frozenset(
        {"steady-state", "exact-sensitivities", "adjoint", "stochastic"}
    )

    def prepare(self, plan: Plan) -> Simulation:
        from ratecraft_engine.simulation import EngineSimulation

        return EngineSimulation(plan)

    def prepare_stochastic(self, plan: Plan, molecules: float) -> StochasticSimulation:
        from ratecraft_engine.stochastic.runs import StochasticRuns

        return StochasticRuns(plan, molecules).run


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [Engine]
