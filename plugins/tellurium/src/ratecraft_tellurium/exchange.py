"""Models to and from SBML, by whichever plugin supplies that format."""

import math
from typing import Any, cast

from ratecraft import registry
from ratecraft.errors import InputError
from ratecraft.expression import evaluate, symbol
from ratecraft.formats import ModelSource, ModelWriter
from ratecraft.model import Model
from ratecraft.record import Document


def write_sbml(model: Document) -> str:
    return registry.create(ModelWriter, "sbml").write(model)


def read_sbml(text: str, ignore_constraints: bool = False) -> Model:
    source = registry.create(ModelSource, "sbml", {"ignore_constraints": ignore_constraints})
    try:
        return cast(Model, source.parse(text))
    except InputError as error:
        raise type(error)(error.cause) from None  # its line is in a text that the user never saw


def selector(model: Model, name: str) -> str:
    """What RoadRunner calls the quantity that a name stands for in formulas."""
    is_concentration = any(one.name == name and not one.as_amount for one in model.species)
    return f"[{name}]" if is_concentration else name


def adopted(runner: Any) -> Model:
    """A RoadRunner's model, with the values that were set on it but not those that it simulated."""
    if not runner.isModelLoaded():
        raise InputError("the RoadRunner object holds no model")
    model = read_sbml(runner.getSBML())
    computed = {name for event in model.events for name in event.assignments}
    computed |= {rule.target for rule in model.rules if rule.kind != "rate"}
    if runner.model.getTime() != 0:
        computed |= {rule.target for rule in model.rules}
        computed |= {
            one.name for one in model.species if not one.boundary or one.compartment in computed
        }
    known = set(runner.keys())
    keys = {name: key for name in model.names if (key := selector(model, name)) in known}
    now = {symbol(name): runner[key] for name, key in keys.items()}
    changes = {}
    for name, start in model.starts.items():
        if name in keys and name not in computed:
            unchanged = [runner[f"init({keys[name]})"]]
            if start is not None:
                unchanged.append(float(evaluate(start, now)))
            if not any(math.isclose(now[symbol(name)], one, rel_tol=1e-14) for one in unchanged):
                changes[name] = now[symbol(name)]
    return model.with_values(changes)
