"""Headers of more than one row."""

import re
from collections import Counter
from itertools import zip_longest

from ratecraft_tables.headers import SD, UNIT, split_unit
from ratecraft_tables.numbers import is_missing

_SAME = r"(?i:mean|average|avg|values?|(?:rep(?:licate)?|run|#)[ _.-]?[0-9]+)"


def spread(upper: list[str], lower: list[str]) -> list[str]:
    """Text keeps a merged cell in its first column only. This repeats it over the others."""
    cells = [""]
    for cell, below in zip_longest(upper, lower, fillvalue=""):
        cells.append(cell or (below and cells[-1]))
    return cells[1:]


def counts_replicates(upper: list[str], lower: list[str]) -> bool:
    """Whether the lower row counts 1, 2, 3 under each name of the upper."""
    seen = Counter[str]()
    for name, cell in zip(spread(upper, lower), lower, strict=False):
        if cell[:1].isdigit():
            seen[name] += 1
            if cell != str(seen[name]):
                return False
    return max(seen.values(), default=0) > 1


def qualifies(cells: list[str]) -> bool:
    """Whether these headers say nothing without a name above them, as `mean` and `mM` do."""
    return all(re.fullmatch(rf"[(\[]?(?:{_SAME}|{SD}|{UNIT}|[0-9]*)[)\]]?", one) for one in cells)


def stacked(upper: list[str], lower: list[str]) -> list[str]:
    """One row for two: `A` over `SD` is `A SD`, and replicates all have the name above them."""
    if counts_replicates(upper, lower):
        upper, lower = spread(upper, lower), ["" if one.isdigit() else one for one in lower]
    return [_joined(*pair) for pair in zip_longest(spread(upper, lower), lower, fillvalue="")]


def _joined(name: str, cell: str) -> str:
    if not name:
        return cell
    if cell == name or is_missing(cell) or re.fullmatch(_SAME, cell):
        return name
    if re.fullmatch(UNIT, unit := cell.strip("()[]")):
        return f"{name} ({unit})"
    stem, own = split_unit(name)
    return f"{stem} {cell} ({own})" if own else f"{stem} {cell}"
