"""Finds the variable that each algebraic rule determines, by bipartite matching."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ratecraft.expression import Expr, symbols
from ratecraft.model import Rule
from ratecraft_sbml.document import Element, fault

Rank = tuple[bool, ...]


def match_rules(equations: Sequence[tuple[Element, Expr]], free: Mapping[str, Rank]) -> list[Rule]:
    """`free` ranks the variables that nothing else determines: the lowest are matched first."""
    rules_with: dict[str, list[int]] = defaultdict(list)
    for index, (_, formula) in enumerate(equations):
        for name in symbols(formula):
            if name in free:
                rules_with[name].append(index)

    targets: dict[int, str] = {}
    for name in sorted(rules_with, key=free.__getitem__):
        # Each way is a chain of rules, which would each pass their target on to the next.
        ways = [[index] for index in rules_with[name]]
        reached = set(rules_with[name])
        for way in ways:
            if way[-1] not in targets:
                shifted = [name, *(targets[index] for index in way[:-1])]
                targets.update(zip(way, shifted, strict=True))
                break
            onward = [index for index in rules_with[targets[way[-1]]] if index not in reached]
            reached.update(onward)
            ways += [[*way, index] for index in onward]
        else:
            for index in sorted(reached):
                if free[targets[index]] == free[name]:
                    raise fault(
                        equations[index][0],
                        f"the algebraic rules could determine either '{targets[index]}' or "
                        f"'{name}': declare one of them constant",
                    )

    for index, (element, formula) in enumerate(equations):
        if index not in targets:
            raise fault(
                element,
                f"the model is over-determined: the algebraic rule 0 = {formula} has no variable "
                "that is not constant or set by another rule or a reaction",
            )
    return [
        Rule(kind="algebraic", target=targets[index], formula=formula)
        for index, (_, formula) in enumerate(equations)
    ]
