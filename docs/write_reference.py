"""Writes reference.md from the options of the installed components: `make docs`."""

import inspect
import json
from itertools import groupby
from pathlib import Path

from ratecraft import registry
from ratecraft.configuration import Configuration

KINDS = {
    "step": "Steps",
    "objective": "Objectives",
    "optimizer": "Optimizers",
    "sampler": "Samplers",
    "simulator": "Simulators",
    "executor": "Executors",
    "model-source": "Model formats",
    "data-source": "Data formats",
    "problem-source": "Problem formats",
    "command": "Commands of plugins",
}


def default_of(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if hasattr(value, "model_dump"):
        value = getattr(value, "name", {})
    return "" if value in (None, {}, ()) else f"`{json.dumps(value, default=str)}`".replace('"', "")


def options_of(record):
    schemas = record.model_json_schema().get("properties", {})
    if schemas:
        yield from ("| option | default | meaning |", "| --- | --- | --- |")
        for name, field in record.model_fields.items():
            key = field.alias or name
            meaning = " ".join(record.descriptions().get(name, "").split()).replace("|", "\\|")
            if choices := schemas.get(key, {}).get("enum"):
                meaning += f" One of {', '.join(f'`{one}`' for one in choices)}."
            yield f"| `{key}` | {default_of(field)} | {meaning} |"
        yield ""


def lines():
    yield from ("# Reference", "", "`make docs` writes this page from the components' options.", "")
    yield from ("## Configuration", "", *options_of(Configuration))
    listed = [one for classes in registry.supplied().values() for one in classes]
    listed = [one for one in listed if one.kind in KINDS]
    listed.sort(key=lambda one: (list(KINDS).index(one.kind), one.name))
    for kind, components in groupby(listed, lambda one: one.kind):
        yield from (f"## {KINDS[kind]}", "")
        for one in components:
            plugin = one.__module__.split(".")[0].replace("_", "-")
            yield from (f"### {one.name}", "", f"{inspect.getdoc(one)} From `{plugin}`.", "")
            yield from options_of(one)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text("\n".join(lines()), "utf-8")
