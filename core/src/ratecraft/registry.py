"""Finds the installed components."""

import functools
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any, TypeVar, cast

import pluggy
from pydantic import ValidationError

from ratecraft import hooks
from ratecraft.component import Component
from ratecraft.errors import InputError, suggest
from ratecraft.record import first_cause

C = TypeVar("C", bound=Component)


@functools.cache
def _discover() -> tuple[pluggy.PluginManager, list[str]]:
    manager, failed = pluggy.PluginManager("ratecraft"), []
    manager.add_hookspecs(hooks)
    for entry in sorted(entry_points(group="ratecraft"), key=lambda entry: entry.name):
        try:
            manager.register(entry.load(), entry.name)
            manager.hook.ratecraft_components()
        except Exception as error:  # a plugin can fail in any way, and the rest must go on
            manager.unregister(name=entry.name)
            failed.append(f"Plugin '{entry.name}' failed to load: {type(error).__name__}: {error}")
    return manager, failed


def plugin_manager() -> pluggy.PluginManager:
    return _discover()[0]


def failures() -> list[str]:
    """A sentence for each installed plugin that could not be loaded."""
    return _discover()[1]


def supplied() -> dict[str, list[type[Component]]]:
    """The components of each plugin."""
    suppliers = plugin_manager().hook.ratecraft_components.get_hookimpls()
    return {one.plugin_name: list(cast(Any, one.function())) for one in suppliers}


@functools.lru_cache(maxsize=64)
def _claims(interface: type, suppliers: object) -> dict[str, dict[str, type[Component]]]:
    """By name and then by plugin. `suppliers` is in the key so that a later plugin is seen."""
    claims: dict[str, dict[str, type[Component]]] = {}
    for plugin, classes in supplied().items():
        for component in classes:
            if issubclass(component, interface):
                claims.setdefault(component.name, {})[plugin] = component
    return claims


def _current_claims(interface: type[C]) -> dict[str, dict[str, type[C]]]:
    suppliers = tuple(plugin_manager().hook.ratecraft_components.get_hookimpls())
    return cast(Any, _claims(interface, suppliers))  # type: ignore[no-any-return]


def components(interface: type[C]) -> dict[str, type[C]]:
    """The installed components that implement an interface, by name."""
    return {name: one for name, by in _current_claims(interface).items() for one in by.values()}


def create(interface: type[C], name: str, options: Mapping[str, Any] | None = None) -> C:
    """The named component, with validated options."""
    known, kind = _current_claims(interface), interface.kind
    if name not in known:
        installed = ", ".join(known) or "none. Add a plugin that has it, or install `ratecraft`"
        hint = suggest(name, known) or f" Installed: {installed}."
        raise InputError(" ".join([f"there is no {kind} '{name}'.{hint}", *failures()]))
    component, *rivals = known[name].values()
    if rivals:
        raise InputError(f"plugins {' and '.join(known[name])} each supply the {kind} '{name}'")
    try:
        return component.model_validate(options or {})
    except ValidationError as error:
        raise InputError(f"{kind} '{name}': {first_cause(error)}") from error


def ask(hook: str, need: str, **arguments: Any) -> Any:
    """The first answer to a hook that some plugin must answer."""
    answer = getattr(plugin_manager().hook, hook)(**arguments)
    if answer is None:
        cause = f"no installed plugin {need}, as ratecraft-likelihood does."
        raise InputError(" ".join([cause, *failures()]))
    return answer
