"""Finds the installed components."""

import functools
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import pluggy
from pydantic import ValidationError

from ratecraft import hooks
from ratecraft.component import Component
from ratecraft.errors import InputError, suggest
from ratecraft.record import first_cause

C = TypeVar("C", bound=Component)


@functools.cache
def plugin_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("ratecraft")
    manager.add_hookspecs(hooks)
    manager.load_setuptools_entrypoints("ratecraft")
    return manager


def components(interface: type[C]) -> dict[str, type[C]]:
    """The installed components that implement an interface, by name."""
    return {
        component.name: cast(type[C], component)
        for supplied in plugin_manager().hook.ratecraft_components()
        for component in supplied
        if issubclass(component, interface)
    }


def create(interface: type[C], name: str, options: Mapping[str, Any] | None = None) -> C:
    """The named component, with validated options."""
    known = components(interface)
    if name not in known:
        raise InputError(f"there is no {interface.kind} '{name}'.{suggest(name, known)}")
    try:
        return known[name].model_validate(options or {})
    except ValidationError as error:
        raise InputError(f"{interface.kind} '{name}': {first_cause(error)}") from None
