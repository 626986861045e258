"""A model as a jump process: counts of molecules, and the channels that change them."""

from collections import Counter
from typing import NamedTuple

from ratecraft.errors import UnsupportedError
from ratecraft.expression import (
    TIME,
    ZERO,
    Expr,
    amount,
    apply,
    number,
    postorder,
    product,
    select,
    total,
)
from ratecraft.model import Participant, Reaction
from ratecraft.plan import Plan
from ratecraft_engine.system.choices import tabulate
from ratecraft_engine.system.semantics import START_TIME, Request, Semantics
from ratecraft_engine.system.slots import Variation, Varies, replace


class Channel(NamedTuple):
    """One direction of a reaction."""

    reaction: str
    propensity: Expr
    changes: dict[Expr, float]
    """By the slot of a count."""


def _refusal(what: str) -> UnsupportedError:
    return UnsupportedError(f"an exact stochastic run cannot follow {what}")


class Network:
    """Formulas are over the slots `state`, which hold counts, and `given`."""

    def __init__(self, plan: Plan, molecules: float) -> None:
        model, [experiment, *others] = plan.model, plan.experiments
        for event in model.events[:1]:
            raise _refusal(f"event '{event.name}'")
        for rule in (rule for rule in model.rules if rule.kind != "assignment"):
            raise _refusal(f"the {rule.kind} equation of '{rule.target}': it needs reactions")
        formulas = [*plan.readings.formulas, *(formula for _, formula in model.formulas())]
        if any(node.op == "delay" for node in postorder(formulas)):
            raise _refusal("delay()")
        if others or len(experiment.periods) > 1 or experiment.periods[0].changes:
            raise _refusal("an input, or any other change from outside")
        setup, _ = tabulate("setup", [experiment.initial])
        # With a steady state asked for, a species that is made at rate 1 is not taken for a clock.
        request = Request(model, plan.parameters, setup, (), plan.readings.formulas, (), True)
        self._semantics = semantics = Semantics(request)
        self._varies, self._molecules = Variation(), molecules
        self._species = {one.name: one for one in model.species}

        self.names = semantics.states
        self._units = {name: self._molecule_of(name) for name in self.names}
        self._as_counts = {
            semantics.slots[name]: semantics.slots[name] * unit
            for name, unit in self._units.items()
        } | {START_TIME: number(experiment.start)}
        self.starts = replace(
            (semantics.initial(name) / unit for name, unit in self._units.items()),
            dict.fromkeys((TIME, START_TIME), number(experiment.start)),
        )
        self.observed = replace(map(semantics.running, plan.readings.formulas), self._as_counts)
        self.channels = [one for reaction in model.reactions for one in self._channels(reaction)]

    def _molecule_of(self, name: str) -> Expr:
        """One molecule, as the quantity that is tracked for a species."""
        semantics, molecule = self._semantics, number(1 / self._molecules)
        return semantics.running(semantics.convert(molecule, amount(name), semantics.tracked(name)))

    def _channels(self, reaction: Reaction) -> list[Channel]:
        rate = self._semantics.running(reaction.rate)
        if self._varies[rate] & Varies.WITH_TIME:
            raise _refusal(f"reaction '{reaction.name}', whose rate depends on time or an input")
        used, made = (self._counts(reaction, s) for s in (reaction.reactants, reaction.products))
        forward, backward = self._directions(rate) if reaction.reversible else (rate, ZERO)
        ways = (forward, used, made), (backward, made, used)
        return [
            Channel(
                reaction.name,
                replace([self._molecules * self._combinatorial(rate, before)], self._as_counts)[0],
                {
                    self._semantics.slots[name]: after[name] - before[name]
                    for name in before | after
                },
            )
            for rate, before, after in ways
            if rate is not ZERO
        ]

    def _counts(self, reaction: Reaction, side: tuple[Participant, ...]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for part in (part for part in side if not self._species[part.species].boundary):
            factor = self._species[part.species].conversion_factor
            count = self._semantics.running(part.stoichiometry * factor).value
            if count is None or not count.is_integer():
                raise _refusal(
                    f"reaction '{reaction.name}', in which the stoichiometry of '{part.species}' "
                    "is not a fixed whole number"
                )
            counts[part.species] += int(count)
        return counts

    def _directions(self, rate: Expr) -> tuple[Expr, Expr]:
        """The terms of a net rate that are added, and those that are subtracted."""
        if rate.value is not None and rate.value < 0:
            return ZERO, -rate
        if rate.op == "neg":
            return self._directions(rate.args[0])[::-1]
        if rate.op == "add":
            added, subtracted = zip(*map(self._directions, rate.args), strict=True)
            return total(added), total(subtracted)
        if rate.op == "div":
            forward, backward = self._directions(rate.args[0])
            return forward / rate.args[1], backward / rate.args[1]
        if rate.op == "mul":
            parts = [self._directions(f) if self._varies[f] else (f, ZERO) for f in rate.args]
            signed = [at for at, (_, backward) in enumerate(parts) if backward is not ZERO]
            if len(signed) == 1:
                rest = product(rate.args[: signed[0]] + rate.args[signed[0] + 1 :])
                return rest * parts[signed[0]][0], rest * parts[signed[0]][1]
        return rate, ZERO

    def _combinatorial(self, rate: Expr, reactants: Counter[str]) -> Expr:
        """Mass action draws distinct molecules, and no law runs without its reactants."""
        factors, needs = _factors(rate), []
        for name, count in reactants.items():
            state, unit = self._semantics.slots[name], self._units[name]
            rest = [one for one in factors if one is not state]
            is_mass_action = len(factors) - len(rest) == count and state not in postorder(rest)
            if is_mass_action:
                factors = [*rest, *(state - taken * unit for taken in range(count))]
            if count > 1 or not is_mass_action:
                needs.append(state > (count - 0.5) * unit)
        rate = product(factors)
        return select(apply("and", *needs), rate, 0) if needs else rate


def _factors(formula: Expr) -> list[Expr]:
    """With whole powers written out."""
    if formula.op == "mul":
        return [factor for arg in formula.args for factor in _factors(arg)]
    if formula.op == "div":
        return [*_factors(formula.args[0]), 1 / formula.args[1]]
    if formula.op == "pow" and formula.args[1].value in range(1, 10):
        return _factors(formula.args[0]) * int(formula.args[1].value or 0)
    return [formula]
