"""The command line."""

from ratecraft.cli.commands import main

__all__ = ["main"]
