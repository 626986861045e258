"""Rewrites formulas for the solver's sake, without changing what they mean."""

from ratecraft.expression import TIME, Expr, apply, postorder, product, rewrite, select, total
from ratecraft_engine.system.slots import (
    Variation,
    block_of,
    index_of,
    partials,
    rebuild,
    register,
    slot,
)


def slack(formula: Expr) -> Expr:
    """How far the solver's own error may put a formula off."""

    def error(variable: Expr) -> Expr:
        if variable is TIME:
            return 1e-12 * apply("abs", TIME)
        peak, unit = (slot(block, index_of(variable)) for block in ("scale", "unit"))
        size = peak + 1e-3 * apply("min", unit, register("typical"))
        return size * register("slack_relative") + register("slack_absolute")

    variables = [node for node in postorder([formula]) if node is TIME or block_of(node) == "state"]
    (slopes,) = partials([formula], variables)
    return total(apply("abs", slope) * error(by) for by, slope in slopes.items())


class Tuner:
    def __init__(self) -> None:
        self._varies = Variation()
        self._forgiven: dict[Expr, Expr] = {}
        self._grouped: dict[Expr, Expr] = {}

    def tune(self, rate: Expr) -> Expr:
        return rewrite(self.forgive_roots(rate), self._group_constants, self._grouped)

    def forgive_roots(self, formula: Expr) -> Expr:
        """Takes a fractional power's base as 0 where only the solver's error made it negative."""
        return rewrite(formula, self._forgive_root, self._forgiven)

    def _forgive_root(self, node: Expr, args: list[Expr]) -> Expr:
        is_whole = node.op == "pow" and args[1].value is not None and args[1].value.is_integer()
        if node.op in ("pow", "sqrt") and not is_whole and self._varies[args[0]]:
            is_forgiven = apply("and", args[0] < 0, args[0] > -slack(node.args[0]))
            args[0] = select(is_forgiven, 0, args[0])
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
