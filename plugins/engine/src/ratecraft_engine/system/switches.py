"""Takes the discontinuities out of formulas, so that every step sees a smooth system.

Each comparison or rounding that can flip becomes a stored mode. A mode that is linear in time
flips at a known time, where the solver stops. For any other, the solver watches a distance.
"""

import functools
import math
from collections.abc import Iterator

from ratecraft.expression import TIME, ZERO, Expr, apply, number, postorder, rewrite, select
from ratecraft.expression.operations import COMPARISONS
from ratecraft_engine.system.slots import Variation, Varies, rebuild, replace, time_slope

_TINY = 1e-300


class Switches:
    def __init__(self, free_slots: Iterator[Expr]) -> None:
        self._free_slots = free_slots
        self._varies = Variation()
        self._frozen: dict[Expr, Expr] = {}
        self._modes: dict[Expr, Expr] = {}
        self.flip_times: dict[Expr, Expr] = {}
        """By mode."""
        self.roots: list[tuple[Expr, Expr]] = []
        """Each a function that is zero where a mode flips, and whether it has."""

    def freeze(self, formula: Expr) -> Expr:
        return rewrite(formula, self._rule, self._frozen)

    def freeze_condition(self, formula: Expr) -> Expr:
        return self._truth(self.freeze(formula))

    def updates(self) -> tuple[dict[Expr, Expr], Expr]:
        """Each mode's value now, and the time of the next known flip."""
        done: dict[Expr, Expr] = {}
        for definition, mode in self._modes.items():  # inner modes come first
            done[mode] = rewrite(definition, rebuild, done)
        times = [rewrite(time, rebuild, done) for time in self.flip_times.values()]
        coming = [select(time > TIME, time, math.inf) for time in times]
        return {mode: done[mode] for mode in self._modes.values()}, apply("min", math.inf, *coming)

    def distances(self) -> list[Expr]:
        """For each root, a number that is negative exactly where its mode is out of date."""
        sizes = [(apply("abs", function), has_flipped) for function, has_flipped in self.roots]
        return [
            select(flipped, -select(size > _TINY, size, _TINY), size) for size, flipped in sizes
        ]

    def step_limits(self) -> list[Expr]:
        """Half a radian of each oscillation in time that a root holds, so none is stepped over."""
        return [
            0.5 / apply("abs", time_slope(node.args[0]))
            for node in postorder(function for function, _ in self.roots)
            if node.op in ("sin", "cos", "tan") and self._varies[node] & Varies.WITH_TIME
        ]

    def _rule(self, node: Expr, args: list[Expr]) -> Expr:
        op, rebuilt = node.op, rebuild(node, args)
        varies = self._varies[rebuilt]
        if not varies:
            return rebuilt
        if op in COMPARISONS:
            return self._compare(op, *args)
        if op in ("and", "or", "xor", "not"):
            return apply(op, *map(self._truth, args))
        if op == "piecewise":
            return apply(op, *(self._truth(arg) if at % 2 else arg for at, arg in enumerate(args)))
        if op in ("floor", "ceil"):
            return self._floor(args[0]) if op == "floor" else -self._floor(-args[0])
        if varies == Varies.WITH_TIME:  # shapes that can make a pulse between two steps
            if op == "abs":
                return select(self._compare("lt", args[0], ZERO), -args[0], args[0])
            if op in ("min", "max"):
                test = "lt" if op == "min" else "gt"
                return functools.reduce(lambda a, b: select(self._compare(test, a, b), a, b), args)
            if op == "exp" and self._is_line(slope := time_slope(args[0])):
                self._compare("gt", slope, ZERO)
        return rebuilt

    def _truth(self, formula: Expr) -> Expr:
        return self._compare("ne", formula, ZERO)

    def _is_line(self, formula: Expr) -> bool:
        return self._varies[formula] == Varies.WITH_TIME and not self._varies[time_slope(formula)]

    def _mode(self, definition: Expr) -> tuple[Expr, bool]:
        """The mode that holds a definition's value, and whether it is new."""
        is_new = definition not in self._modes
        if is_new:
            self._modes[definition] = next(self._free_slots)
        return self._modes[definition], is_new

    def _compare(self, op: str, left: Expr, right: Expr, watch_turns: bool = True) -> Expr:
        gap = left - right
        if not self._varies[gap]:
            return apply(op, left, right)
        if op in ("eq", "ne"):
            equal = apply("and", self._compare("le", left, right), self._compare("ge", left, right))
            return equal if op == "eq" else apply("not", equal)
        if self._is_line(gap):
            return self._compare_line(op, gap)
        mode, is_new = self._mode(apply(op, left, right))
        if is_new:
            self.roots.append((gap, apply("xor", mode, apply(op, left, right))))
            if watch_turns:
                self._watch_turns(gap)
        return mode

    def _compare_line(self, op: str, gap: Expr) -> Expr:
        slope, (at_zero,) = time_slope(gap), replace([gap], {TIME: ZERO})
        crossing = -at_zero / slope
        holds_after = slope > 0 if op in ("gt", "ge") else slope < 0
        just_after = crossing + (apply("min", apply("abs", crossing), 1e300) * 1.2e-16 + _TINY)
        flips_on_crossing = apply("eq", holds_after, op in ("ge", "le"))
        flip_time = select(flips_on_crossing, crossing, just_after)
        has_passed, _ = self._mode(TIME >= flip_time)
        self.flip_times[has_passed] = flip_time
        value = select(holds_after, has_passed, apply("not", has_passed))
        return select(apply("eq", slope, 0), apply(op, at_zero, 0), value)

    def _floor(self, x: Expr) -> Expr:
        mode, is_new = self._mode(apply("floor", x))
        if is_new:
            self.roots += [(x - mode, x < mode), (x - mode - 1, x >= mode + number(1))]
            self._watch_turns(x)
        return mode

    def _watch_turns(self, function: Expr) -> None:
        """Between its turning points, a function of time cannot cross a level unseen."""
        if self._varies[function] == Varies.WITH_TIME:
            self._compare("gt", time_slope(function), ZERO, watch_turns=False)
