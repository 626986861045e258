"""What the name of a sample says: its replicate, its time, and whether it is a control."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ratecraft.errors import InputError, listing, suggest

_MINUTES = {"s": 1 / 60, "m": 1, "h": 60, "d": 1440, "w": 10080}
_UNIT = r"s|secs?|m|mins?|minutes?|h|hrs?|hours?|h[pa][a-z]|d|days?|d[pa][a-z]|w|wks?|weeks?"
_TIME = re.compile(
    rf"(?i)(?:(?P<group>.+?)[ _.-])??(?:(?P<lead>{_UNIT})|x|t|tp|time)?[ _=]?"
    rf"(?P<number>[0-9]+(?:[.,][0-9]+)?)[ _]?(?P<unit>{_UNIT})?"
)
_CONTROL = re.compile(
    r"(?i)(?<![a-z])(controls?|ctr?l|ctr|con|pre|pretreatment|sal|saline|mock|sham|naive|dmso|pbs"
    r"|vehicle|veh|untreated|baseline|basal|ref|reference)(?![a-z])"
)
_WILD_TYPE = re.compile(r"(?i)wt|wild[ _-]?type")  # with more words, it names a strain
_MARKED = re.compile(
    r"(?i)(?P<stem>.+?)(?:[ _.-]r|[ _.-]?rep(?:licate)?[ _.-]?|[ _.-]|(?<=[a-z])(?=[0-9]))"
    r"(?P<mark>[0-9]{1,3}|(?<=[ _.-])[a-z])"
)
_BEFORE_A_TIME = re.compile(rf"(?i)(.*[ _.-])?({_UNIT}|x|t|tp|time)")


def is_known(name: str) -> bool:
    """Whether it is surely a control or a time. A bare number may be a gene's."""
    time = _TIME.fullmatch(name)
    return _is_control(name) or bool(time and (time["unit"] or time["lead"]))


def split_replicates(
    names: Sequence[str], samples: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """The condition and the replicate of each sample. `A_1, A_2` are replicates; `day_1` is not."""
    marked: dict[str, dict[str, int]] = {}
    for name in names:
        found = None if name in samples else _MARKED.fullmatch(name)
        if found and not re.fullmatch(r"(?i)[xt]?[0-9]+[.,][0-9]+|[0-9]+[ _][a-z]", name):
            mark = found["mark"].lower()
            number = int(mark) if mark.isdigit() else ord(mark) - ord("a") + 1
            if not _BEFORE_A_TIME.fullmatch(found["stem"]) or _TIME.fullmatch(found["stem"]):
                marked.setdefault(found["stem"], {})[name] = number + (found["stem"] in names)
    numbers = {number for group in marked.values() for number in group.values()} | {1}
    counts_up = numbers == set(range(1, len(numbers) + 1))
    split = {
        name: (stem, number)
        for stem, group in marked.items()
        if _is_control(stem) or _TIME.fullmatch(stem) or (counts_up and len(group) > 1)
        for name, number in group.items()
    }
    is_paired = counts_up and len(set(names)) == len(names)
    seen, conditions, replicates = Counter[str](), [], []
    for name in names:
        stem, number = split.get(name, (samples.get(name, name), 0))
        seen[stem] += 1
        conditions.append(stem)
        replicates.append(str(number if number and is_paired else seen[stem]))
    return conditions, replicates


def roles(
    conditions: Sequence[str], controls: Sequence[str], times: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The controls, and the time points in order. Those that are not given are told by name."""
    for name in (*controls, *times):
        if name not in conditions:
            hint = suggest(name, conditions) or f" It has {listing(conditions)}."
            raise InputError(f"the table has no condition '{name}'.{hint}")
    timed = {name: found for name in conditions if (found := _TIME.fullmatch(name))}
    rest = [name for name in conditions if name not in times]
    chosen = (
        list(controls)
        or [name for name in rest if _is_control(name)]
        or [name for name in rest if name in timed and _minutes(timed[name]) == 0]
    )
    if not chosen:
        raise InputError(
            f"none of the conditions {listing(conditions)} is named like a control: list the "
            "`controls`, and under `samples` the condition of samples whose names do not tell it"
        )
    if both := set(chosen) & set(times):
        raise InputError(f"'{min(both)}' cannot be a control and a time point")
    points = list(times) or [name for name in rest if name not in chosen]
    if not points:
        raise InputError(f"every condition is a control: {listing(chosen)}. List the `controls`")
    if times or not timed.keys() & points:
        return chosen, points
    for name in (name for name in points if name not in timed):
        cause = f"'{name}' is named like neither a control nor a time"
        raise InputError(f"{cause}: list the `controls` and the `times`")
    if len(groups := dict.fromkeys(timed[name]["group"] or "" for name in points)) > 1:
        cause = f"the table has several time courses ({listing(list(groups))})"
        raise InputError(f"{cause}: list the `times` of one, and its `controls`")
    return chosen, sorted(points, key=lambda name: _minutes(timed[name]))


def _is_control(name: str) -> bool:
    return bool(_CONTROL.search(name) or _WILD_TYPE.fullmatch(name))


def _minutes(time: re.Match[str]) -> float:
    unit = time["unit"] or time["lead"] or "h"
    return float(time["number"].replace(",", ".")) * _MINUTES[unit[0].lower()]
