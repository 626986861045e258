"""Ratecraft: parameter estimation for biochemical network models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ratecraft.dataset import Dataset as Dataset
    from ratecraft.errors import InputError as InputError
    from ratecraft.errors import RatecraftError as RatecraftError
    from ratecraft.errors import RunError as RunError
    from ratecraft.errors import SimulationError as SimulationError
    from ratecraft.errors import UnsupportedError as UnsupportedError
    from ratecraft.inputs import Input as Input
    from ratecraft.loading import load_model as load_model
    from ratecraft.model import Model as Model
    from ratecraft.objective import Objective as Objective
    from ratecraft.simulating import simulate as simulate
    from ratecraft.simulating import steady_state as steady_state
    from ratecraft.simulator import Simulator as Simulator

# Names load on first use, which keeps `ratecraft --help` quick.
_MODULES = {
    "dataset": ("Dataset",),
    "errors": ("InputError", "RatecraftError", "RunError", "SimulationError", "UnsupportedError"),
    "inputs": ("Input",),
    "loading": ("load_model",),
    "model": ("Model",),
    "objective": ("Objective",),
    "simulating": ("simulate", "steady_state"),
    "simulator": ("Simulator",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ratecraft' has no attribute '{name}'")
    value = globals()[name] = getattr(import_module(f"ratecraft.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
