"""Limits on the step size, so that no step passes over a smooth pulse or a whole oscillation."""

import math
from collections.abc import Sequence

from ratecraft.expression import ONE, ZERO, Expr, apply, postorder, select
from ratecraft_engine.system.lines import is_line
from ratecraft_engine.system.slots import Variation, Varies, speeds, time_slope

PERIODIC = ("sin", "cos", "tan")
SHAPES = ("exp", "pow", "tanh", "cosh", "sinh", "atan")


def step_limits(rates: dict[Expr, Expr], roots: Sequence[Expr]) -> list[Expr]:
    varies, limits = Variation(), []
    in_roots = set(postorder(roots))
    for node, matters in _when_each_matters([*rates.values(), *roots], varies).items():
        limit = None
        if node.op in PERIODIC and (varies[node] == Varies.WITH_TIME or node in in_roots):
            (speed,) = speeds(node.args, rates)
            limit = 0.5 / apply("abs", speed)
        elif node.op in SHAPES and node.op != "pow" and is_line(line := node.args[0], varies):
            # The shape has its features where its argument is near 0. Leave there gradually.
            limit = apply("max", 1, 3 * apply("abs", line)) / apply("abs", time_slope(line))
        if limit is not None:
            limits.append(select(apply("and", matters, limit > 0), limit, math.inf))
    return limits


def _when_each_matters(formulas: list[Expr], varies: Variation) -> dict[Expr, Expr]:
    """For each varying node, a constant condition that is false while it is switched off."""
    matters = dict.fromkeys(formulas, ONE)
    nodes = [node for node in postorder(formulas) if varies[node]]
    for node in reversed(nodes):
        factors = [arg for arg in node.args if not varies[arg]] if node.op == "mul" else []
        for at, arg in enumerate(node.args):
            conditions = [matters[node], *factors]
            if node.op == "piecewise" and at % 2 == 0:
                conditions += [apply("not", earlier) for earlier in node.args[1:at:2][-1:]]
                conditions += node.args[at + 1 : at + 2]
            known = [one for one in conditions if one.value is None and not varies[one]]
            condition = apply("and", *known) if known else ONE
            before = matters.get(arg, ZERO)
            is_plain = before is ZERO or condition is ONE
            matters[arg] = condition if is_plain else apply("or", before, condition)
    return {node: matters[node] for node in nodes}
