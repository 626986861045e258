"""The plugins' commands, with flags made from their fields."""

import gc
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option, Typer

from ratecraft import catalogue, registry
from ratecraft.command import Command
from ratecraft.errors import InputError


def add_plugins_command(app: Typer, name: str) -> None:
    if command := registry.components(Command).get(name):
        app.command(name, help=inspect.getdoc(command))(_as_function(command))
    elif catalogue.owner(name) not in registry.supplied() and (advice := catalogue.advice(name)):
        raise InputError(f"there is no command '{name}'.{advice}")


def _as_function(command: type[Command]) -> Callable[..., None]:
    def run(**options: Any) -> None:
        gc.enable()
        registry.create(Command, command.name, options).run()

    parameters = []
    for name, field in command.model_fields.items():
        flags = filter(None, [f"--{name.replace('_', '-')}", command.short_flags.get(name)])
        is_argument = field.is_required() or name in command.optional_arguments
        described = command.descriptions().get(name)
        role = Argument(help=described) if is_argument else Option(*flags, help=described)
        default = field.get_default(call_default_factory=True)
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if field.is_required() else default,
                annotation=Annotated[field.annotation, role],
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run
