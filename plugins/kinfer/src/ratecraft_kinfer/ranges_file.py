"""The ranges file, whose lines are as `k1 -> lower: 1.0E-8, upper: 1.0`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ratecraft.errors import InputError
from ratecraft.expression.parser import NUMBER
from ratecraft.files import read_text

_LONGEST_LINE = 1000
_NUMBER = rf"[+-]?(?>{NUMBER})"  # atomic, or a long run of digits takes seconds to refuse
_LINE = re.compile(
    rf"(?P<name>.+?)\s*(?:-+>|=>|→|:)\s*lower\s*[:=]?\s*(?P<lower>{_NUMBER})"
    rf"[\s,;]+upper\s*[:=]?\s*(?P<upper>{_NUMBER})[\s,;]*",
    re.IGNORECASE,
)


class Range(NamedTuple):
    lower: float
    upper: float
    line: int


def read_ranges(path: Path) -> dict[str, Range]:
    ranges: dict[str, Range] = {}
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if not (text := " ".join(re.split("#|//", text)[0].replace("−", "-").split())):
            continue
        if len(text) > _LONGEST_LINE or not (found := _LINE.fullmatch(text)):
            cause = "expected a line such as 'k1 -> lower: 1.0E-8, upper: 1.0', with decimal points"
            raise InputError(cause, path, line)
        name, lower, upper = found["name"].strip("`"), float(found["lower"]), float(found["upper"])
        if name in ranges:
            raise InputError(f"'{name}' is already given on line {ranges[name].line}", path, line)
        if not 0 < upper - lower < float("inf"):
            raise InputError(
                f"'{name}' needs finite bounds, with the lower below the upper. "
                "To fix it, give its value under `parameters`",
                path,
                line,
            )
        ranges[name] = Range(lower, upper, line)
    if not ranges:
        raise InputError("the file has no ranges", path)
    return ranges


def ranges_text(ranges: Mapping[str, tuple[float, float]]) -> str:
    return "".join(
        f"{name} -> lower: {lower!r}, upper: {upper!r}\n" for name, (lower, upper) in ranges.items()
    )
