"""A request as a hybrid system: smooth rates, and the discrete changes between them."""

import itertools
import math
from dataclasses import dataclass

from ratecraft.errors import UnsupportedError
from ratecraft.expression import Expr, apply, number, postorder, product, rewrite, select, total
from ratecraft_engine.system.jumps import Jump, jump_of, period_changes
from ratecraft_engine.system.semantics import Request, Semantics
from ratecraft_engine.system.slots import Variation, Varies, partials, rebuild, register, slot
from ratecraft_engine.system.switches import Switches

Stores = dict[Expr, Expr]


@dataclass(frozen=True, eq=False)
class System:
    names: list[str]
    """Of the states."""
    rates: list[Expr]
    """Each state's derivative or, for an algebraic one, what must be zero."""
    is_algebraic: list[bool]
    guess: Stores
    start: Stores
    change: Stores
    locate: Stores
    """Runs once where a step has ended on a discrete change, before that is made."""
    update: Stores
    jumps: list[Jump]
    switches: Switches
    step_limit: Expr
    observed: list[Expr]
    stored_count: int
    has_history: bool

    @property
    def states(self) -> list[Expr]:
        return [slot("state", index) for index in range(len(self.rates))]


def build_system(request: Request) -> System:
    semantics = Semantics(request)
    free_slots = (slot("stored", index) for index in itertools.count(semantics.stored_count))
    switches = Switches(free_slots)
    equations = semantics.equations | semantics.constraints
    rates = [switches.freeze(semantics.running(equations[name])) for name in semantics.states]
    jumps = [jump_of(event, semantics, switches) for event in request.model.events]
    observed = [semantics.running(formula) for formula in request.formulas]
    change = period_changes(request.changes, semantics)
    if semantics.delays and request.has_steady_state:
        raise UnsupportedError("steady states of a model with delay() are not supported")

    starts = {target: semantics.initial(name) for name, target in semantics.slots.items()}
    guess = {
        semantics.slots[name]: starts.pop(semantics.slots[name]) for name in semantics.constraints
    }
    starts |= {
        slot("armed", index): number(event.initial_value)
        for index, event in enumerate(request.model.events)
    }
    modes, next_switch = switches.updates()
    # A step may not be longer than a delay, which would ask for a past that is not known yet.
    limits = switches.step_limits() + [select(lag > 0, lag, math.inf) for lag in semantics.delays]
    tuner = _Tuner([slot("state", index) for index in range(len(rates))])
    return System(
        names=semantics.states,
        rates=list(map(tuner.tune, rates)),
        is_algebraic=[name in semantics.constraints for name in semantics.states],
        guess=guess,
        start=starts,
        change=change,
        locate={},
        update=modes | {register("next_switch"): next_switch},
        jumps=jumps,
        switches=switches,
        step_limit=apply("min", math.inf, *limits),
        observed=list(map(tuner.forgive_roots, observed)),
        stored_count=semantics.stored_count + len(modes),
        has_history=bool(semantics.delays),
    )


class _Tuner:
    """Rewrites formulas for the solver's sake, without changing what they mean."""

    def __init__(self, states: list[Expr]) -> None:
        self._index = {state: index for index, state in enumerate(states)}
        self._varies = Variation()
        self._forgiven: Stores = {}
        self._grouped: Stores = {}

    def tune(self, rate: Expr) -> Expr:
        return rewrite(self.forgive_roots(rate), self._group_constants, self._grouped)

    def forgive_roots(self, formula: Expr) -> Expr:
        """Takes a fractional power's base as 0 where only the solver's error made it negative."""
        return rewrite(formula, self._forgive_root, self._forgiven)

    def _forgive_root(self, node: Expr, args: list[Expr]) -> Expr:
        is_whole = node.op == "pow" and args[1].value is not None and args[1].value.is_integer()
        if (
            node.op in ("pow", "sqrt")
            and not is_whole
            and self._varies[args[0]] & Varies.WITH_STATE
        ):
            base = node.args[0]
            states = [part for part in postorder([base]) if part in self._index]
            slack = total(
                apply("abs", slope)
                * (slot("scale", self._index[state]) * register("slack_relative"))
                + apply("abs", slope) * register("slack_absolute")
                for state, slope in partials([base], states)[0].items()
            )
            args[0] = select(apply("and", args[0] < 0, args[0] >= -slack), 0, args[0])
        return rebuild(node, args)

    def _group_constants(self, node: Expr, args: list[Expr]) -> Expr:
        """Puts constants together, so that they are combined once and not at every stage."""
        op = node.op
        if op == "div" and self._varies[args[0]] and not self._varies[args[1]]:
            top = args[0].args if args[0].op == "mul" else args[:1]
            op, args = "mul", [*top, 1 / args[1]]
        if op not in ("mul", "add"):
            return rebuild(node, args)
        combine = product if op == "mul" else total
        moving = [arg for arg in args if self._varies[arg]]
        return combine([combine(arg for arg in args if not self._varies[arg]), *moving])
