"""The names of units of time, and their sizes in seconds."""

import math
import re

UNITS = {
    "µs": (1e-6, "[µμu]s(?:ec)?|microsecond"),
    "ms": (1e-3, "ms(?:ec)?|millisecond"),
    "s": (1, "s|sec|second"),
    "min": (60, "min|minute"),
    "h": (3600, "h|hr|hour"),
    "d": (86_400, "d|day"),
    "weeks": (604_800, "wk|week"),
    "years": (31_557_600, "yr?|year"),
}


def seconds_in(unit: str) -> float | None:
    spelt = unit.strip(" .").lower()
    return next(
        (size for size, names in UNITS.values() if re.fullmatch(f"({names})s?", spelt)), None
    )


def name_of(seconds: float) -> str:
    names = (name for name, (size, _) in UNITS.items() if math.isclose(size, seconds))
    return next(names, f"{seconds:.15g} s")
