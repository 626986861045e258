"""Plain Python functions as the objective or the simulator."""

from ratecraft.assembly import Assembly
from ratecraft.component import Component
from ratecraft.errors import InputError
from ratecraft.expression import TIME, ZERO, symbol, total
from ratecraft.hooks import hookimpl
from ratecraft.model import Model, Parameter, Rule
from ratecraft_functions.objective import FunctionObjective
from ratecraft_functions.simulator import FunctionSimulator


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [FunctionObjective, FunctionSimulator]


@hookimpl
def ratecraft_implied_model(assembly: Assembly) -> Model | None:
    """Only names: the listed parameters, and the outputs of a simulating function."""
    given, simulator = assembly.configuration, assembly.local_simulator
    if isinstance(simulator, FunctionSimulator):
        outputs = simulator.outputs(given.parameters, given.start)
    elif given.objective.name == FunctionObjective.name:
        outputs = []
    else:
        return None
    for name in outputs:
        if not (name and isinstance(name, str)) or name in given.parameters:
            raise InputError(
                f"the simulating function returns {name!r}: "
                "name each output by a text that is no parameter's name"
            )
    anything = total([TIME, *map(symbol, given.parameters)])  # an output may depend on all
    return Model(
        parameters=(
            *(Parameter(name=name) for name in given.parameters),
            *(Parameter(name=name, value=ZERO) for name in outputs),
        ),
        rules=tuple(Rule(kind="rate", target=name, formula=anything) for name in outputs),
        has_equations=False,
    )
