"""The command line."""

import atexit
import gc
import sys

from ratecraft.cli.commands import app
from ratecraft.cli.output import say
from ratecraft.errors import InputError, RatecraftError

_OWN = {getattr(one.callback, "__name__", "") for one in app.registered_commands}


def main(arguments: list[str] | None = None) -> None:
    """Exits with 2 for bad input, 1 for a failed run, and 130 after Ctrl-C."""
    if arguments is None:  # what starting up makes lasts, so searching it for garbage is wasted
        gc.disable()
        atexit.register(gc.freeze)
    try:
        [first] = (sys.argv[1:] if arguments is None else arguments)[:1] or ["-h"]
        if not first.startswith("-") and first not in _OWN:
            from ratecraft.cli.plugged import add_plugins_command

            add_plugins_command(app, first)
        app(arguments, prog_name="ratecraft")
    except (RatecraftError, OSError, MemoryError) as error:
        say(f"Error: {str(error) or 'out of memory'}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        if registry := sys.modules.get("ratecraft.registry"):
            for failure in registry.failures():
                say(f"Warning: {failure}")
