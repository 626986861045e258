"""The interface of a command that a plugin adds."""

from abc import abstractmethod
from typing import ClassVar

from ratecraft.component import Component


class Command(Component):
    """`ratecraft NAME`. A field with no default is an argument, and any other a flag."""

    kind: ClassVar[str] = "command"
    short_flags: ClassVar[dict[str, str]] = {}
    """By field, as in `{"output": "-o"}`."""
    optional_arguments: ClassVar[tuple[str, ...]] = ()
    """The fields that are arguments although they have a default."""

    @abstractmethod
    def run(self) -> None: ...
