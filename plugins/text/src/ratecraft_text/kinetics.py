"""Turns what follows a reaction's colon into its rate."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ratecraft.expression import ONE, Expr, product, symbol, total
from ratecraft.model import Participant, Reaction, Species
from ratecraft_text.dependence import Dependences
from ratecraft_text.formulas import Formulas
from ratecraft_text.span import Span
from ratecraft_text.statements import ReactionText, Term

_MARKED = r"(?P<mark>law|flux|mass_action)\s*+\((?P<inner>.*)\)"

Side = list[tuple[str, Expr]]


class Item(NamedTuple):
    """A rate constant, a rate law or a partial order."""

    text: Span
    formula: Expr
    mark: str | None
    """`law`, `flux` or `mass_action`, where the text says which it is."""


class Kinetics:
    """One reaction with its formulas read, whose rate waits for what the rest of the model says."""

    def __init__(self, text: ReactionText, formulas: Formulas) -> None:
        self.reactants = _side(text.reactants, formulas)
        self.products = _side(text.products, formulas)
        self.reversible = text.reversible
        self.items = [_item(item, formulas) for item in text.kinetics]

    def formulas(self) -> list[Expr]:
        """What the rate is made of, whichever way it is read."""
        is_law = self.items[0].mark in ("law", "flux")
        reactants = [] if is_law else [symbol(name) for name, _ in self.reactants]
        return [item.formula for item in self.items] + reactants

    def changed_species(self) -> set[str]:
        before, after = _merged(self.reactants), _merged(self.products)
        return {name for name in before | after if before.get(name) is not after.get(name)}

    def reaction(
        self,
        name: str,
        species: Mapping[str, Species],
        dependences: Dependences,
        orders: str | None,
    ) -> Reaction:
        def one_way(item: Item, side: Side, given: Sequence[Item] = ()) -> Expr:
            rate = item.formula
            if _is_constant(item, side, dependences, bool(given)):
                powers = _partial_orders(side, given, orders)
                rate = product([rate, *(symbol(base) ** power for base, power in powers.items())])
            return rate if item.mark == "flux" else self._volume(item, species) * rate

        first, *rest = self.items
        if not self.reversible:
            rate = one_way(first, self.reactants, rest)
        elif len(rest) == 1:
            rate = one_way(first, self.reactants) - one_way(rest[0], self.products)
        elif not rest and self._is_net_law(first, dependences):
            rate = one_way(first, self.reactants)
        else:
            raise first.text.error(
                "a reversible reaction takes two rate constants, as in 'A <-> B : kf, kr', "
                "or one net rate law. For partial orders, write two reactions"
            )
        reactants, products = (
            tuple(Participant(species=one, stoichiometry=n) for one, n in _merged(side).items())
            for side in (self.reactants, self.products)
        )
        return Reaction(
            name=name, reactants=reactants, products=products, rate=rate, reversible=self.reversible
        )

    def _is_net_law(self, item: Item, dependences: Dependences) -> bool:
        if item.mark:
            return item.mark != "mass_action"
        return dependences.of(item.formula).species is not None

    def _volume(self, item: Item, species: Mapping[str, Species]) -> Expr:
        """What turns the change in the species, as they are named, into an amount."""
        taking_part = [species[name] for name, _ in self.reactants + self.products]
        volumes = {None if one.as_amount else one.compartment for one in taking_part}
        if len(volumes) > 1:
            raise item.text.error(
                "these species are not concentrations in one compartment, so give the whole rate "
                "in amount per time, as flux(...)"
            )
        (volume,) = volumes
        return symbol(volume) if volume else ONE


def _item(text: Span, formulas: Formulas) -> Item:
    found = text.match(_MARKED)
    if found and str(found["mark"]) not in formulas.functions:
        return Item(text, formulas.read(found["inner"]), str(found["mark"]))
    return Item(text, formulas.read(text), None)


def _side(terms: list[Term], formulas: Formulas) -> Side:
    return [(name.name, _folded(formulas.read(count)) if count else ONE) for name, count in terms]


def _folded(count: Expr) -> Expr:
    """`1/2` as the number that it is."""
    return count.args[0] / count.args[1] if count.op == "div" else count


def _merged(side: Side) -> dict[str, Expr]:
    counts = defaultdict(list)
    for name, count in side:
        counts[name].append(count)
    return {name: total(terms) for name, terms in counts.items()}


def _is_constant(
    item: Item, reactants: Side, dependences: Dependences, has_orders: bool = False
) -> bool:
    """Whether the formula is a mass-action constant, and not the whole rate law.

    A constant reads no species. A law falls to zero with one of the reactants. Anything else, such
    as `k*E` or `beta/N`, is written by some as the one and by some as the other.
    """
    dependence = dependences.of(item.formula)
    if item.mark:
        is_law = item.mark != "mass_action"
    else:
        is_law = dependence.needs(name for name, _ in reactants)
        if reactants and dependence.species and not is_law and not has_orders:
            names = " and ".join(_merged(reactants))
            raise item.text.error(
                f"'{item.text}' depends on species {dependence.species}, and could be a rate "
                f"constant or the whole rate. Write mass_action({item.text}) to multiply it by "
                f"{names}, or law({item.text}) to take it as it stands"
            )
    if is_law and has_orders:
        raise item.text.error(f"'{item.text}' is a whole rate law, so it takes no partial orders")
    return not is_law


def _partial_orders(reactants: Side, given: Sequence[Item], default: str | None) -> dict[str, Expr]:
    if not given:
        return _merged([(name, ONE if default == "one" else n) for name, n in reactants])
    for item in given:
        if item.mark:
            raise item.text.error("expected a partial order. A reversible arrow is written <->")
    as_written = [name for name, _ in reactants]
    for names in (as_written, list(dict.fromkeys(as_written))):
        if len(names) == len(given):
            return _merged([(name, item.formula) for name, item in zip(names, given, strict=True)])
    raise given[0].text.error(
        f"expected {len(reactants)} partial order(s), one for each reactant, but found {len(given)}"
    )
