"""The sample step and the samplers of Ratecraft."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from ratecraft_samplers.bridge import Emcee
from ratecraft_samplers.hamiltonian import Hamiltonian
from ratecraft_samplers.metropolis import AdaptiveMetropolis, Metropolis, ParallelTempering
from ratecraft_samplers.mixture_sampler import MixtureSampler
from ratecraft_samplers.step import Sample


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [
        Sample,
        MixtureSampler,
        Metropolis,
        AdaptiveMetropolis,
        ParallelTempering,
        Hamiltonian,
        Emcee,
    ]
