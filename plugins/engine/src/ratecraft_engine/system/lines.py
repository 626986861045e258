"""Formulas that are linear in time, for which the time of a crossing is known exactly."""

from collections.abc import Callable

from ratecraft.expression import TIME, ZERO, Expr, apply, product, select, total
from ratecraft_engine.system.slots import Variation, Varies, replace, time_slope


def is_line(formula: Expr, varies: Variation) -> bool:
    return varies[formula] == Varies.WITH_TIME and not varies[time_slope(formula)]


def compare_line(
    op: str, line: Expr, level: Expr, has_passed: Callable[[Expr], Expr], varies: Variation
) -> Expr:
    """`line op level`, in terms of whether the first time at which that flips has passed."""
    slope, crossing = time_slope(line), _crossing(line, level, varies)
    holds_after = slope > 0 if op in ("gt", "ge") else slope < 0
    just_after = crossing + (apply("min", apply("abs", crossing), 1e300) * 1.2e-16 + 1e-300)
    passed = has_passed(select(apply("eq", holds_after, op in ("ge", "le")), crossing, just_after))
    value = select(holds_after, passed, apply("not", passed))
    return select(apply("eq", slope, 0), apply(op, at_time_zero(line), level), value)


def at_time_zero(line: Expr) -> Expr:
    return replace([line], {TIME: ZERO})[0]


def _crossing(line: Expr, level: Expr, varies: Variation) -> Expr:
    """Undoes the line's operations in turn, so that `time/24` reaches 3 at exactly 72."""
    while line.op in ("add", "mul", "div", "neg"):
        moving = [arg for arg in line.args if varies[arg]]
        if len(moving) > 1:
            break
        fixed = [arg for arg in line.args if not varies[arg]]
        if line.op == "add":
            level -= total(fixed)
        elif line.op == "neg":
            level = -level
        else:
            level = level / product(fixed) if line.op == "mul" else level * fixed[0]
        line = moving[0]
    return (level - at_time_zero(line)) / time_slope(line)
