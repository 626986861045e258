"""Finds the installed components."""

import functools
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar, cast

import pluggy
from pydantic import ValidationError

from ratecraft import catalogue, hooks
from ratecraft.component import Component
from ratecraft.errors import InputError, suggest
from ratecraft.record import first_cause

C = TypeVar("C", bound=Component)


@functools.cache
def _discover() -> tuple[pluggy.PluginManager, list[str]]:
    manager, failed = pluggy.PluginManager("ratecraft"), []
    manager.add_hookspecs(hooks)
    for entry in sorted(entry_points(group="ratecraft"), key=_precedence):
        module = None
        try:
            module = entry.load()
            if (target := getattr(module, "RATECRAFT_API", 1)) != hooks.API:
                raise ImportError(f"it targets API version {target}, and this is {hooks.API}")
            manager.register(module, entry.name)
            manager.check_pending()
            for one in getattr(module, "ratecraft_components", list)():
                if not (isinstance(one, type) and one.kind and one.name):  # type: ignore[attr-defined]
                    raise TypeError(f"`ratecraft_components` must return classes, not {one!r}")
                if missing := sorted(getattr(one, "__abstractmethods__", ())):
                    raise TypeError(f"{one.__name__} lacks the method `{missing[0]}`")
        except (Exception, SystemExit) as error:  # however a plugin fails, the rest must go on
            if manager.get_plugin(entry.name) is module:
                manager.unregister(name=entry.name)
            failed.append(f"Plugin '{entry.name}' failed to load: {type(error).__name__}: {error}")
    return manager, failed


def _precedence(entry: EntryPoint) -> tuple[str, bool]:
    """Of two plugins with one name, the first is loaded: that which its module is named after."""
    return entry.name, entry.module != f"ratecraft_{entry.name.replace('-', '_')}"


def plugin_manager() -> pluggy.PluginManager:
    return _discover()[0]


def failures() -> list[str]:
    """A sentence for each plugin that could not be loaded, or that claims a taken name."""
    claimants: dict[tuple[str, str], list[str]] = {}
    for plugin, classes in supplied().items():
        for one in classes:
            claimants.setdefault((one.kind, one.name), []).append(plugin)
    clashes = (
        f"Plugins {' and '.join(map(repr, plugins))} each claim the {kind} '{name}', "
        + (f"which stays with '{owner}'" if owner in plugins else "so neither's is used")
        for (kind, name), plugins in claimants.items()
        if plugins[1:]
        for owner in [catalogue.owner(name)]
    )
    return [*_discover()[1], *clashes]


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
    for name, by_plugin in claims.items():
        if (owner := catalogue.owner(name)) in by_plugin:
            claims[name] = {owner: by_plugin[owner]}
    return claims


def _current_claims(interface: type[C]) -> dict[str, dict[str, type[C]]]:
    suppliers = tuple(plugin_manager().hook.ratecraft_components.get_hookimpls())
    return cast(Any, _claims(interface, suppliers))  # type: ignore[no-any-return]


def components(interface: type[C]) -> dict[str, type[C]]:
    """The installed components that implement an interface, by name."""
    claims = ((name, by.values()) for name, by in _current_claims(interface).items())
    return {name: one for name, (one, *rivals) in claims if not rivals}


def create(
    interface: type[C], name: str, options: Mapping[str, Any] | None = None, folder: Path = Path()
) -> C:
    """The named component, with validated options. Their paths are relative to `folder`."""
    known, kind = _current_claims(interface), interface.kind
    if name not in known:
        installed = ", ".join(known) or "none. Add a plugin that has it, or install `ratecraft`"
        is_missing = catalogue.owner(name) not in supplied()
        hint = (
            catalogue.advice(name) * is_missing
            or suggest(name, known)
            or f" Installed: {installed}."
        )
        raise InputError(" ".join([f"there is no {kind} '{name}'.{hint}", *failures()]))
    component, *rivals = known[name].values()
    if rivals:
        raise InputError(f"plugins {' and '.join(known[name])} each supply the {kind} '{name}'")
    try:
        return component.model_validate(options or {}, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{kind} '{name}': {first_cause(error)}") from error


def ask(hook: str, need: str, **arguments: Any) -> Any:
    """The first answer to a hook that some plugin must answer."""
    answer = getattr(plugin_manager().hook, hook)(**arguments)
    if answer is None:
        cause = f"no installed plugin {need}, as ratecraft-likelihood does."
        raise InputError(" ".join([cause, *failures()]))
    return answer
