"""What a column's header says."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ratecraft.expression import Expr, amount, concentration, symbol

TIME_UNIT = r"(?i:[mµμu]?s|sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|d|days?|weeks?|years?)"
_TIME_SUFFIX = rf"(?: ?[(\[](?P<bracketed>.+)[)\]]|(?: in | ?[_/,] ?|[ .-])(?P<bare>{TIME_UNIT}))?"
# From the surest on: beside `time` or `day`, a column `T` is a species.
_TIME_HEADERS = [
    rf"(?i:times?|time[ _-]?points?){_TIME_SUFFIX}",
    f"t{_TIME_SUFFIX}",
    r"(?P<bare>(?i:seconds?|minutes?|hours?|days?|weeks?))",
    f"T{_TIME_SUFFIX}",
]

# Only what is surely a unit is dropped: `A (control)` and `A (treated)` are not replicates.
_QUANTITY = r"(?:[fpnµμumk]?(?:M|mol|g|[lL]|U)|molecules|copies|cells?|counts?)"
_UNIT = rf"{_QUANTITY}(?: ?/ ?{_QUANTITY})*|%|(?i:a\.? ?u\.?)"
_SD = r"(?i:sd|std|stdev|std[ _]dev)"

_ROLES = {
    "condition": "conditions?",
    "replicate": "replicates?",
    "remark": "notes?|comments?|remarks?",
    "observable": "observables?|species|variable",
    "value": "values?|measurements?|concentration",
    "sd": _SD,
}


class TimeHeader(NamedTuple):
    columns: list[int]
    unit: str | None


def tidy(cell: str) -> str:
    return " ".join(cell.split())


def find_time(header: Sequence[str], name: str | None) -> TimeHeader | None:
    for pattern in [f"(?i){re.escape(tidy(name))}"] if name else _TIME_HEADERS:
        found = {at: one for at, cell in enumerate(header) if (one := re.fullmatch(pattern, cell))}
        for first in found.values():
            return TimeHeader(list(found), first[first.lastgroup] if first.lastgroup else None)
    return None


def role_of(header: str) -> str | None:
    fitting = (role for role, words in _ROLES.items() if re.fullmatch(words, header, re.IGNORECASE))
    return next(fitting, None)


def split_unit(header: str) -> tuple[str, str | None]:
    """`A (mM)` as `A` and `mM`."""
    found = re.fullmatch(rf"(?!amount\()(.+?) ?[(\[]({_UNIT})[)\]]", header)
    return (found[1], found[2]) if found else (header, None)


def without_replicate(header: str) -> str:
    """`A` for `A_rep2` and `A (replicate 2)`."""
    return re.sub(r"(?i)(?<=\S)[ _.-]\(?rep(?:licate)?[ _.-]?[0-9]+\)?$", "", header)


def deviation_of(header: str) -> str | None:
    """`A` for `A_sd`, `A (SD)` and `sd(A)`."""
    found = re.fullmatch(rf"(.+?)(?:[ _.-]{_SD}| ?\({_SD}\))|{_SD} ?\((.+)\)", header)
    return found[found.lastindex or 0] if found else None


def formula_of(name: str) -> Expr:
    if found := re.fullmatch(r"\[ ?(\w+) ?\]", name):
        return concentration(found[1])
    if found := re.fullmatch(r"amount\( ?(\w+) ?\)", name):
        return amount(found[1])
    return symbol(name)
