"""An option that chooses a component, as `optimizer: pso` or `optimizer: {pso: {swarms: 4}}`."""

from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue, PlainSerializer, PlainValidator

from ratecraft import registry
from ratecraft.component import Component
from ratecraft.errors import suggest

AS_CHOICE = PlainSerializer(lambda component: component.as_choice())


def chosen_from(interface: type[Component]) -> PlainValidator:
    """For a field `Annotated[Optimizer, chosen_from(Optimizer), AS_CHOICE]`."""

    def create(choice: Any) -> Component:
        if isinstance(choice, interface):
            return choice
        return registry.create(interface, *_name_and_options(choice, interface.kind))

    return PlainValidator(create, json_schema_input_type=str | dict[str, dict[str, JsonValue]])


def nested(given: Any, owner: type[Component], interface: type[Component], default: str) -> Any:
    """The owner's options, with the keys that are not its own moved under the chosen component."""
    if not isinstance(given, Mapping) or given.keys() <= owner.model_fields.keys():
        return given
    name, under = _name_and_options(given.get(interface.kind, default), interface.kind)
    known = type(registry.create(interface, name)).model_fields
    beside = {key: value for key, value in given.items() if key not in owner.model_fields}
    for key in beside:
        if key not in known:
            nearest = suggest(str(key), [*known, *owner.model_fields])
            raise ValueError(f"neither {owner.name} nor '{name}' has an option '{key}'.{nearest}")
        if key in under:
            raise ValueError(f"'{key}' is given both beside '{name}' and under it")
    own = {key: value for key, value in given.items() if key not in beside}
    return own | {interface.kind: {name: {**under, **beside}}}


def _name_and_options(choice: Any, kind: str) -> tuple[str, Mapping[str, Any]]:
    if isinstance(choice, str):
        return choice, {}
    if isinstance(choice, Mapping) and len(choice) == 1:
        ((name, options),) = choice.items()
        if isinstance(options or {}, Mapping):
            return str(name), options or {}
    raise ValueError(f"the {kind} must be a name, or one name with options: {{NAME: {{KEY: 4}}}}")
