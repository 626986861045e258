"""Settings that differ between experiments, as one set of formulas and a table of numbers.

Lanes that run different experiments then share all code, and only load different rows.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.expression import Expr, apply, select
from ratecraft.plan import target_name
from ratecraft_engine.system.slots import slot


class Choice(NamedTuple):
    """The ways in which one name is set."""

    name: str
    selector: Expr
    """The index of the option that applies, or -1."""
    options: tuple[tuple[Expr, Expr], ...]
    """Each a target (`A`, `[A]` or `amount(A)`) and its value."""
    is_always_set: bool

    def formula(self, value: Callable[[Expr, Expr], Expr], default: Callable[[], Expr]) -> Expr:
        values = [value(*option) for option in self.options]
        result = values.pop() if self.is_always_set else default()
        for index, option in enumerate(values):
            result = select(apply("eq", self.selector, index), option, result)
        return result


def tabulate(
    block: str, groups: Sequence[Mapping[Expr, Expr]]
) -> tuple[tuple[Choice, ...], Floats]:
    """The choices, and the row that each group of settings loads into the block."""
    by_name: dict[str, dict[int, tuple[Expr, Expr]]] = defaultdict(dict)
    for row, group in enumerate(groups):
        for target, value in group.items():
            by_name[target_name(target)][row] = target, value
    choices = []
    table = np.full((len(groups), 2 * len(by_name)), -1.0)
    for index, (name, settings) in enumerate(by_name.items()):
        is_always_set = len(settings) == len(groups)
        is_uniform = is_always_set and len(set(settings.values())) == 1
        options: dict[tuple[Expr, Expr], int] = {}
        for row, (target, value) in settings.items():
            if value.value is not None and not is_uniform:
                table[row, 2 * index + 1] = value.value
                value = slot(block, 2 * index + 1)
            table[row, 2 * index] = options.setdefault((target, value), len(options))
        choices.append(Choice(name, slot(block, 2 * index), tuple(options), is_always_set))
    return tuple(choices), table
