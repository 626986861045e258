"""Sudden changes: a model's events, and the changes with which a period begins."""

import math
from typing import NamedTuple

from ratecraft.expression import Expr, apply, number, select, symbol
from ratecraft.model import Event
from ratecraft_engine.system.choices import Choice
from ratecraft_engine.system.semantics import Semantics
from ratecraft_engine.system.slots import register, replace, slot
from ratecraft_engine.system.switches import Switches


class Jump(NamedTuple):
    """An event over slots. `carried` is computed when it triggers, and kept until it is due."""

    trigger: Expr
    delay: Expr
    priority: Expr
    persistent: Expr
    carried: tuple[Expr, ...]
    result: dict[Expr, Expr]


def jump_of(event: Event, semantics: Semantics, switches: Switches) -> Jump:
    values = {name: semantics.running(value) for name, value in event.assignments.items()}
    carried: tuple[Expr, ...] = ()
    if event.values_from_trigger_time:
        carried = tuple(values.values())
        values = {name: slot("carried", at) for at, name in enumerate(values)}
    result = {
        semantics.slots[name]: semantics.convert(
            value, symbol(name), semantics.tracked(name), _volume(semantics, name, {})
        )
        for name, value in values.items()
    }
    for species in semantics.model.species:  # an event that resizes a compartment keeps amounts
        name = species.name
        if name in semantics.states and not semantics.is_amount(semantics.tracked(name)):
            before, after = _volume(semantics, name, {}), _volume(semantics, name, result)
            if before is not after:
                state = semantics.slots[name]
                result[state] = result.get(state, state) * before / after
    return Jump(
        trigger=switches.freeze_condition(semantics.running(event.trigger)),
        delay=semantics.running(event.delay or number(0)),
        priority=semantics.running(event.priority or number(-math.inf)),
        persistent=number(event.persistent),
        carried=carried,
        result=result,
    )


def firing(jumps: list[Jump]) -> dict[Expr, Expr]:
    """The new values, for whichever event each lane executes."""
    stores: dict[Expr, Expr] = {}
    for index, jump in enumerate(jumps):
        is_chosen = apply("eq", register("firing"), index)
        for target, value in jump.result.items():
            stores[target] = select(is_chosen, value, stores.get(target, target))
    return stores


def period_changes(choices: tuple[Choice, ...], semantics: Semantics) -> dict[Expr, Expr]:
    """The new values at the start of a period. Names of species keep their values on a resize."""
    by_name = {choice.name: choice for choice in choices}
    species = {one.name: one for one in semantics.model.species}
    stores: dict[Expr, Expr] = {}

    def new_value(name: str) -> Expr:
        tracked, volume = semantics.tracked(name), _volume(semantics, name, stores)

        def unset() -> Expr:
            if name in species and species[name].compartment in by_name:
                return semantics.convert(
                    semantics.running(symbol(name)), symbol(name), tracked, volume
                )
            return semantics.slots[name]

        if name not in by_name:
            return unset()
        return by_name[name].formula(
            lambda target, value: semantics.convert(
                semantics.running(value), target, tracked, volume
            ),
            unset,
        )

    stores |= {semantics.slots[name]: new_value(name) for name in by_name if name not in species}
    stores |= {
        semantics.slots[name]: new_value(name) for name in species if name in semantics.slots
    }
    return {target: value for target, value in stores.items() if value is not target}


def _volume(semantics: Semantics, name: str, after: dict[Expr, Expr]) -> Expr:
    """A species' volume once these slots have their new values."""
    return replace([semantics.running(semantics.volume(name))], after)[0]
