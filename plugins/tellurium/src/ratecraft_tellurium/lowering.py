"""Rewrites a model so that it uses only what libRoadRunner simulates correctly."""

from collections.abc import Mapping

from ratecraft.editing import mapped
from ratecraft.errors import InputError
from ratecraft.expression import ONE, TIME, ZERO, Expr, substitute, symbol, symbols
from ratecraft.model import Model, Parameter, Participant, Reaction, Rule

ORIGIN = "origin of time"
"""The parameter that holds the model's time when RoadRunner's clock is at 0."""


def lowered(model: Model, probes: Mapping[str, Expr]) -> Model:
    """With `ORIGIN`, and with a parameter that follows each of the probes."""
    # RoadRunner wants a value even of a parameter that nothing uses.
    used = set(symbols(*probes.values(), *(formula for _, formula in model.formulas())))
    used |= {rule.target for rule in model.rules}
    used |= {name for event in model.events for name in event.assignments}
    # And it would take 1 for a size that is missing.
    needed = used | {one.compartment for one in model.species if not one.as_amount}
    defined = {rule.target for rule in model.rules if rule.kind != "rate"}
    for one in model.compartments:
        if one.size is None and one.name in needed and one.name not in defined:
            raise InputError(f"compartment '{one.name}' has no size")
    model = model.replace(
        source=None,
        parameters=[
            *(one for one in model.parameters if one.value or one.name in used),
            Parameter(name=ORIGIN, value=ZERO),
            *(Parameter(name=name) for name in probes),
        ],
        rules=[
            *model.rules,
            *(Rule(kind="assignment", target=name, formula=f) for name, f in probes.items()),
        ],
    )
    clock = {TIME: TIME + symbol(ORIGIN)}
    return mapped(_with_fixed_stoichiometry(model), lambda formula: substitute(formula, clock))


def _with_fixed_stoichiometry(model: Model) -> Model:
    """Each stoichiometry or conversion factor that is a formula moves into a reaction's rate."""
    factors = {one.name: one.conversion_factor for one in model.species}
    reactions: list[Reaction] = []
    for reaction in model.reactions:
        kept: dict[str, list[Participant]] = {"reactants": [], "products": []}
        for side, parts in kept.items():
            for part in getattr(reaction, side):
                count = part.stoichiometry * factors[part.species]
                if count.value is not None:
                    parts.append(part.replace(stoichiometry=count))
                else:
                    name, rate = f"{reaction.name} {len(reactions)}", count * reaction.rate
                    alone = Reaction(name=name, rate=rate)
                    reactions.append(alone.replace(**{side: [{"species": part.species}]}))
        reactions.append(reaction.replace(**kept))
    species = [one.replace(conversion_factor=ONE) for one in model.species]
    return model.replace(species=species, reactions=reactions)
