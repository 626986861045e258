"""Rewrites a model so that it uses only what libRoadRunner simulates correctly."""

from collections.abc import Mapping
from typing import Any

from ratecraft.expression import ONE, Expr, substitute
from ratecraft.model import Model, Participant, Reaction
from ratecraft.record import Record


def with_fixed_stoichiometry(model: Model) -> Model:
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


def replaced(part: Any, replacements: Mapping[Expr, Expr]) -> Any:
    """A model, or a part of one, with nodes replaced in all of its formulas."""
    if isinstance(part, Expr):
        return substitute(part, replacements)
    if isinstance(part, tuple):
        return tuple(replaced(one, replacements) for one in part)
    if isinstance(part, dict):
        return {key: replaced(one, replacements) for key, one in part.items()}
    if isinstance(part, Record):
        return part.replace(**replaced(dict(part), replacements))
    return part
