"""What a column's header says."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from ratecraft.expression import Expr, amount, concentration, symbol

TIME_UNIT = r"(?i:[mµμu]?s(?:ecs?)?|seconds?|min(?:ute)?s?|h|hrs?|hours?|d|days?|weeks?|years?)"
_TIME_SUFFIX = (
    rf"(?: ?[(\[] ?(?P<bracketed>.+?) ?[)\]]|(?: in | ?[_/,:-] ?|[ .])(?P<bare>{TIME_UNIT})\.?)?"
)
# From the surest on: beside `time` or `day`, a column `T` is a species.
_TIME_HEADERS = [
    rf"(?i:times?|time[ _-]?points?){_TIME_SUFFIX}",
    f"t{_TIME_SUFFIX}",
    r"(?P<bare>(?i:seconds?|minutes?|hours?|days?|weeks?))",
    rf"(?i:(?:elapsed|incubation|sampling)[ _]time){_TIME_SUFFIX}",
    f"T{_TIME_SUFFIX}",
]

# Only what is surely a unit is dropped: `A (control)` and `A (treated)` are not replicates.
_QUANTITY = r"(?:[fpnµμumk]?(?:M|mol|g|[lL]|U)|molecules|copies|cells?|counts?)"
UNIT = rf"{_QUANTITY}(?: ?/ ?{_QUANTITY})*|%|(?i:a\.? ?u\.?)"
SD = r"(?i:sd|std|stdev|std[ _]dev)"

_ROLES = {
    "condition": "conditions?",
    "replicate": "replicates?",
    "remark": "notes?|comments?|remarks?",
    "observable": "observables?|species|variable",
    "value": "values?|measurements?|concentration",
    "sd": SD,
}
# These say which row it is, even where they hold numbers.
_IDENTIFIER = re.compile(
    r"(?i:(?:.*[ _.])?(?:id|name|symbol)|(?:gene|probe|probeset|sample|entrez|entrezgene)(?:id)?s?"
    r"|id_ref|orf|conditions?|replicates?|rep|group|strain|batch|chr|chromosome|start|end)"
)


class TimeHeader(NamedTuple):
    columns: list[int]
    unit: str | None


def tidy(cell: str) -> str:
    return normalize("NFC", " ".join(cell.replace("\u200b", "").split()))


def tidy_replicate(cell: str) -> str:
    return re.sub(r"^([0-9]+)[.,]0+$", r"\1", tidy(cell))


def find_time(header: Sequence[str], name: str | None) -> TimeHeader | None:
    for pattern in _named(tidy(name)) if name else _TIME_HEADERS:
        matches = map(re.compile(pattern).fullmatch, header)
        found = {at: one for at, one in enumerate(matches) if one}
        for first in found.values():
            unit = first[first.lastgroup].removeprefix("in ") if first.lastgroup else None
            return TimeHeader(list(found), unit)
    return None


def _named(name: str) -> list[str]:
    """A unit counts whether or not the option repeats it."""
    if re.fullmatch(TIME_UNIT, name):
        return [f"(?P<bare>(?i:{name}))"]
    found = re.fullmatch(f"(.+?){_TIME_SUFFIX}", name)
    stem = re.escape(found[1] if found else name)
    return [f"(?i:(?={re.escape(name)}{end}){stem}){_TIME_SUFFIX}" for end in ("$", "")]


def is_identifier(header: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(header))


def role_of(header: str) -> str | None:
    fitting = (role for role, words in _ROLES.items() if re.fullmatch(words, header, re.IGNORECASE))
    return next(fitting, None)


def split_unit(header: str) -> tuple[str, str | None]:
    """`A (mM)` as `A` and `mM`."""
    found = re.fullmatch(rf"(?!amount\()(.+?) ?[(\[]({UNIT})[)\]]", header)
    return (found[1], found[2]) if found else (header, None)


def without_replicate(header: str) -> str:
    """`A` for `A_rep2` and `A (replicate 2)`."""
    return re.sub(r"(?i)(?<=\S)[ _.-]\(?rep(?:licate)?[ _.-]?[0-9]+\)?$", "", header)


def without_mean(header: str) -> str:
    """`A` for `A_mean` and `A (average)`."""
    return re.sub(r"(?i)(?<=\S)[ _.-]\(?(?:mean|average|avg)\)?$", "", header)


def deviation_of(header: str) -> str | None:
    """`A` for `A_sd`, `A (SD)` and `sd(A)`."""
    found = re.fullmatch(rf"(.+?)(?:[ _.-]{SD}| ?\({SD}\))|{SD} ?\((.+)\)", header)
    return found[found.lastindex or 0] if found else None


def formula_of(name: str) -> Expr:
    if found := re.fullmatch(r"\[ ?(\w+) ?\]", name):
        return concentration(found[1])
    if found := re.fullmatch(r"amount\( ?(\w+) ?\)", name):
        return amount(found[1])
    return symbol(name)
