"""YAML 1.2 as plain data, with the line of every key."""

from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode
from ruamel.yaml.error import YAMLError

from ratecraft.errors import InputError
from ratecraft.files import read_text

MAX_BYTES = 2_000_000
MAX_VALUES = 200_000
MAX_DEPTH = 40

Keys = tuple[str, ...]


class Yaml(NamedTuple):
    data: Any
    lines: dict[Keys, int]


def read_yaml(path: Path) -> Yaml:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"a YAML file may have at most {MAX_BYTES:,} bytes", path)
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: Path | str) -> Yaml:
    """Keys stay text as typed, so that a condition `010` or `true` matches its table."""
    yaml = YAML(typ="safe", pure=True)
    lines: dict[Keys, int] = {}
    too_deep = f"values are nested more than {MAX_DEPTH} deep"

    def plain(node: Node, keys: Keys) -> Any:
        line = lines.setdefault(keys, node.start_mark.line + 1)
        if len(keys) > MAX_DEPTH:
            raise InputError(too_deep, path, line)
        if len(lines) > MAX_VALUES:
            raise InputError(f"aliases expand to more than {MAX_VALUES:,} values", path, line)
        tag = str(node.tag).removeprefix("tag:yaml.org,2002:")
        if tag in ("int", "float", "bool", "null"):
            return yaml.constructor.construct_object(node)
        if tag in ("str", "timestamp") and isinstance(node, ScalarNode):
            return node.value
        if tag == "seq" and isinstance(node.value, list):
            return [plain(item, (*keys, str(index))) for index, item in enumerate(node.value)]
        if tag != "map" or not isinstance(node, MappingNode):
            raise InputError(f"the YAML tag '{tag}' is not supported here", path, line)
        mapping = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                raise InputError("a key must be text: put one such as '[A]' in quotes", path, line)
            if key.value in mapping:
                raise InputError(f"the key '{key.value}' is given twice", path, line)
            lines[*keys, key.value] = line
            mapping[key.value] = plain(value, (*keys, key.value))
        inherited = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return inherited | mapping

    try:
        root = yaml.compose(text)
        return Yaml(None if root is None else plain(root, ()), lines)
    except RecursionError:
        raise InputError(too_deep, path) from None
    except InputError:
        raise
    except (YAMLError, ValueError, KeyError) as error:  # the last two for such as `!!int x`
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = (mark.line + 1, mark.column + 1) if mark else ()
        hint = " (it holds non-breaking spaces)" if "\N{NO-BREAK SPACE}" in text else ""
        raise InputError(f"this is not valid YAML: {problem}{hint}", path, *place) from None
