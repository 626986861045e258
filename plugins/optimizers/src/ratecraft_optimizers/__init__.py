"""The fit step and the optimizers of Ratecraft."""

from collections.abc import Callable

from ratecraft.arrays import Floats
from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft.problem import Problem
from ratecraft.result import Figure
from ratecraft_optimizers.annealing import SimulatedAnnealing
from ratecraft_optimizers.bridges import CmaEs, DifferentialEvolution, ScipyLocal
from ratecraft_optimizers.descent import TrustRegion
from ratecraft_optimizers.figures import Curves
from ratecraft_optimizers.fit import Fit
from ratecraft_optimizers.genetic import GeneticAlgorithm
from ratecraft_optimizers.hopping import BasinHopping
from ratecraft_optimizers.multistart import Multistart
from ratecraft_optimizers.scatter import ScatterSearch
from ratecraft_optimizers.swarm import ParticleSwarm


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [
        Fit,
        BasinHopping,
        Multistart,
        GeneticAlgorithm,
        ParticleSwarm,
        SimulatedAnnealing,
        ScatterSearch,
        CmaEs,
        DifferentialEvolution,
        ScipyLocal,
        TrustRegion,
    ]


@hookimpl
def ratecraft_plot_fit(problem: Problem) -> Callable[[Floats], Figure]:
    return Curves(problem).figure
