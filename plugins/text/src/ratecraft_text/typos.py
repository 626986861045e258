"""Any undeclared name is a parameter, so a slip of the keyboard would make a valid model.

These checks refuse the likely slips. Declaring the name, as in `parameter a`, overrules them.
"""

import unicodedata
from collections.abc import Container, Iterable, Mapping

from ratecraft.errors import InputError
from ratecraft.expression import symbols
from ratecraft_text.dependence import Dependences
from ratecraft_text.kinetics import Kinetics
from ratecraft_text.span import Span

_LONGEST_SYMBOL = 2  # r beside R, or n beside N, is ordinary notation


def check_unused_values(
    unused: Iterable[Span], undeclared: Iterable[str], startless: Iterable[str]
) -> None:
    """`KM = 2` where only `Km` is used; `A0 = 10` where `A` has no start."""
    starts = {_folded(name + suffix): f"{name}(0)" for suffix in ("0", "") for name in startless}
    wanted = starts | {_folded(name): name for name in undeclared}
    for place in unused:
        if meant := wanted.get(_folded(place.name)):
            raise _slip(place, f"nothing uses '{place.name}', while {meant} has no value", meant)


def check_species_case(
    uses: Mapping[str, Span], undeclared: Iterable[str], species: Iterable[str]
) -> None:
    """`k*mrna` beside a species `mRNA`."""
    by_folded = {_folded(name): name for name in species if len(name) > _LONGEST_SYMBOL}
    for name in undeclared:
        if meant := by_folded.get(_folded(name)):
            raise _slip(uses[name].locate(name), f"'{name}' is not defined", meant)


def check_rate_constants(
    reactions: Iterable[Kinetics], dependences: Dependences, undeclared: Container[str]
) -> None:
    """`S -> P : Vmax*s/(Km + s)`, which would be taken for a rate constant."""
    for reaction in reactions:
        text, formula, mark = reaction.items[0]
        if formula.args and not mark and not dependences.of(formula).species:
            reactants = {_folded(name): name for name, _ in reaction.reactants}
            for name in symbols(formula):
                if name in undeclared and (meant := reactants.get(_folded(name))):
                    raise _slip(text.locate(name), f"'{name}' is not defined", meant)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("_", "")


def _slip(place: Span, fault: str, meant: str) -> InputError:
    return place.error(f"{fault}. Did you mean {meant}? If not, declare 'parameter {place}'")
