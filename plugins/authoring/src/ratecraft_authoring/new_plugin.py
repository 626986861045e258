"""The command that writes a plugin's package."""

import re
import sys
from importlib.resources import files
from pathlib import Path
from typing import ClassVar, NamedTuple

from ratecraft import hooks, registry
from ratecraft.command import Command
from ratecraft.errors import InputError, suggest
from ratecraft.files import write_atomically
from ratecraft.run_folder import RESERVED


class _Kind(NamedTuple):
    contract: str
    """The function of `ratecraft.testing` that checks it."""
    sample: str = ""
    """The text of a file for it to read."""


_KINDS = {
    "optimizer": _Kind("check_optimizer"),
    "model-source": _Kind("check_source", "from to rate\nA B 0.5\nB C 0.1\n"),
    "data-source": _Kind("check_source", '{"time": [0, 1, 2], "A": [10, 6.1, 3.7]}\n'),
    "objective": _Kind("check_objective"),
    "sampler": _Kind("check_sampler"),
    "step": _Kind("check_step"),
}
_SYNONYMS = {"format": "model-source", "model-format": "model-source", "analysis": "step"}

_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "ratecraft-{name}"
version = "0.1.0"
description = "The {kind} `{name}` for Ratecraft"
readme = "README.md"
requires-python = ">=3.11"
dependencies = ["ratecraft"]  # or "ratecraft-core", for a lean environment

[project.entry-points.ratecraft]
{name} = "{module}"

[tool.hatch.build.targets.wheel]
packages = ["src/{module}"]
"""
_README = """\
# ratecraft-{name}

The {kind} `{name}` for Ratecraft. Where Ratecraft is installed:

```sh
pip install --editable . pytest
pytest
```
"""
_ENTRY = '''\
"""The {kind} `{name}` for Ratecraft."""

from ratecraft.component import Component
from ratecraft.hooks import hookimpl
from {module}.component import {title}

RATECRAFT_API = {api}


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [{title}]
'''
_TEST = """\
{imports}from ratecraft.testing import {contract}
from {module} import {title}


def test_contract():
    {contract}({title}(){arguments})
"""


class NewPlugin(Command):
    """Write an installable package with one working component and its contract test."""

    name: ClassVar[str] = "new-plugin"
    short_flags: ClassVar[dict[str, str]] = {"output": "-o"}

    component_kind: str
    """One of optimizer, model-source, data-source, objective, sampler and step."""
    component_name: str
    """What a configuration will call it, such as `firefly`."""
    output: Path | None = None
    """A new folder for the package [default: ratecraft-NAME]."""

    def run(self) -> None:
        kind = _SYNONYMS.get(self.component_kind, self.component_kind)
        name = self.component_name
        if kind not in _KINDS:
            hint = suggest(kind, _KINDS) or f" Known: {', '.join(_KINDS)}."
            raise InputError(f"there is no template for the kind '{kind}'.{hint}")
        if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
            raise InputError(f"'{name}' is no name for a plugin: use small letters, digits and -")
        if kind == "step" and name in RESERVED:
            raise InputError(f"the name '{name}' is taken by the run folder")
        for plugin, components in [("core", []), *registry.supplied().items()]:
            is_rival = any((one.kind, one.name) == (kind, name) for one in components)
            if is_rival or plugin == name.replace("_", "-"):
                raise InputError(f"the name '{name}' is taken by ratecraft-{plugin}")
        folder = self.output or Path(f"ratecraft-{name}")
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError("this is not an empty folder: choose another with -o", folder)
        for path, text in _package(kind, name).items():
            write_atomically(folder / path, text)
        print(f"Wrote {folder}. Next: pip install --editable {folder.absolute()}", file=sys.stderr)


def _package(kind: str, name: str) -> dict[str, str]:
    contract, sample = _KINDS[kind]
    module = f"ratecraft_{name.replace('-', '_')}"
    title = re.sub("[-_]", "", f"{name}-{kind}".title())
    source = files(__package__) / "templates" / f"{kind.replace('-', '_')}.py"
    template = source.read_text("utf-8")
    words = {"kind": kind, "name": name, "module": module, "title": title, "api": hooks.API}
    return {
        "pyproject.toml": _PROJECT.format(**words),
        "README.md": _README.format(**words),
        f"src/{module}/__init__.py": _ENTRY.format(**words),
        f"src/{module}/component.py": template.replace("example", name).replace("Example", title),
        f"src/{module}/py.typed": "",
        f"tests/test_{module}.py": _TEST.format(
            contract=contract,
            imports="from pathlib import Path\n\n" * bool(sample),
            arguments=f', Path(__file__).with_name("sample.{name}")' * bool(sample),
            **words,
        ),
    } | ({f"tests/sample.{name}": sample} if sample else {})
