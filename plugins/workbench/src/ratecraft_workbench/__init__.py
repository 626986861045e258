"""Ratecraft in a browser."""

from importlib.util import find_spec
from typing import ClassVar

from pydantic import Field

from ratecraft.command import Command
from ratecraft.component import Component
from ratecraft.errors import InputError
from ratecraft.hooks import hookimpl


class Ui(Command):
    """Open the workbench in a browser, on the files of this folder."""

    name: ClassVar[str] = "ui"

    port: int = Field(0, ge=0, le=65535)
    """On 127.0.0.1. By default, any that is free."""
    no_browser: bool = False
    """Only print the address."""

    def run(self) -> None:
        if not (find_spec("fastapi") and find_spec("uvicorn")):
            raise InputError(
                "the workbench needs FastAPI and Uvicorn: install Ratecraft with its extra `ui`, "
                "or run `pip install fastapi uvicorn`"
            )
        from ratecraft_workbench.server import serve

        serve(self.port, opens_browser=not self.no_browser)


@hookimpl
def ratecraft_components() -> list[type[Component]]:
    return [Ui]
