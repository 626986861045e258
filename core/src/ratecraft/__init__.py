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
    from ratecraft.loading import load_any_data as load_any_data
    from ratecraft.loading import load_any_model as load_any_model
    from ratecraft.loading import load_data as load_data
    from ratecraft.loading import load_model as load_model
    from ratecraft.model import Model as Model
    from ratecraft.objective import Objective as Objective
    from ratecraft.problem import Problem as Problem
    from ratecraft.run_result import RunResult as RunResult
    from ratecraft.run_result import load_result as load_result
    from ratecraft.runner import load_problem as load_problem
    from ratecraft.runner import run as run
    from ratecraft.sampling import Sampler as Sampler
    from ratecraft.search import BatchFunction as BatchFunction
    from ratecraft.search import Budget as Budget
    from ratecraft.search import Optimizer as Optimizer
    from ratecraft.search import Search as Search
    from ratecraft.simulating import simulate as simulate
    from ratecraft.simulating import steady_state as steady_state
    from ratecraft.simulator import Simulator as Simulator
    from ratecraft.step import Step as Step

# Names load on first use, which keeps `ratecraft --help` quick.
_MODULES = {
    "dataset": ("Dataset",),
    "errors": ("InputError", "RatecraftError", "RunError", "SimulationError", "UnsupportedError"),
    "inputs": ("Input",),
    "loading": ("load_any_data", "load_any_model", "load_data", "load_model"),
    "model": ("Model",),
    "objective": ("Objective",),
    "problem": ("Problem",),
    "run_result": ("RunResult", "load_result"),
    "runner": ("load_problem", "run"),
    "sampling": ("Sampler",),
    "search": ("BatchFunction", "Budget", "Optimizer", "Search"),
    "simulating": ("simulate", "steady_state"),
    "simulator": ("Simulator",),
    "step": ("Step",),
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
