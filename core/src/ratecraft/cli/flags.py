"""The values of arguments and flags, from their text."""

from pathlib import Path
from typing import Any

from ratecraft.errors import InputError


def is_model(path: Path) -> bool:
    """Of an argument that may also be a configuration or a problem."""
    return path.suffix.lower() not in (".yaml", ".yml", ".json")


def parse_pairs(settings: list[str] | None) -> list[tuple[str, str]]:
    pairs: dict[str, str] = {}
    for setting in settings or ():
        key, mark, value = map(str.strip, setting.partition("="))
        if not (key and mark):
            raise InputError(f"--set takes KEY=VALUE, not '{setting}'")
        if key in pairs:
            raise InputError(f"--set {key} is given twice")
        pairs[key] = value
    return list(pairs.items())


def parse_overrides(
    settings: list[str] | None, flags: dict[str, Any] | None = None
) -> dict[str, Any]:
    from ratecraft.yaml_text import parse_yaml

    given = {key: parse_yaml(text, f"--set {key}").data for key, text in parse_pairs(settings)}
    return given | {key: value for key, value in (flags or {}).items() if value is not None}


def parse_number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{flag}: '{text}' is not a number") from None
