"""The differential equations that a model's reactions and rate rules stand for."""

from collections import defaultdict

from ratecraft.errors import UnsupportedError
from ratecraft.expression import ZERO, Expr, amount, symbol, total
from ratecraft.model import Model


def tracked_quantities(model: Model) -> dict[str, Expr]:
    """For each species, the quantity that only reactions, its own rule and events change.

    That is its own name, or its amount where a changing compartment dilutes it.
    """
    ruled = {rule.target for rule in model.rules} | {signal.name for signal in model.inputs}
    changing = ruled | {target for event in model.events for target in event.assignments}
    return {
        species.name: amount(species.name)
        if species.compartment in changing and not species.as_amount and species.name not in ruled
        else symbol(species.name)
        for species in model.species
    }


def rate_equations(model: Model) -> dict[Expr, Expr]:
    """The time derivative of each quantity that has one, by `A` or `amount(A)`."""
    if not model.has_equations:
        raise UnsupportedError("the model is a function, so its equations are not known")
    flows: dict[str, list[Expr]] = defaultdict(list)
    for reaction in model.reactions:
        net: dict[str, Expr] = defaultdict(lambda: ZERO)
        for participant in reaction.reactants:
            net[participant.species] -= participant.stoichiometry
        for participant in reaction.products:
            net[participant.species] += participant.stoichiometry
        for name, count in net.items():
            is_used_up = count.value is not None and count.value < 0
            flows[name].append(-(-count * reaction.rate) if is_used_up else count * reaction.rate)

    tracked = tracked_quantities(model)
    equations = {}
    for species in model.species:
        if species.name in flows and not species.boundary:
            quantity = tracked[species.name]
            change = species.conversion_factor * total(flows[species.name])
            if species.compartment and not species.as_amount and quantity.name:
                change /= symbol(species.compartment)
            equations[quantity] = change
    return equations | {
        symbol(rule.target): rule.formula for rule in model.rules if rule.kind == "rate"
    }
