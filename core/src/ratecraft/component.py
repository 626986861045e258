"""What every plugin supplies."""

from typing import ClassVar

from ratecraft.record import Options


class Component(Options):
    """A named, replaceable part. Its fields are its options, and its docstrings their help."""

    kind: ClassVar[str]
    """Set by the interface, such as `optimizer`."""
    name: ClassVar[str]
    """What a configuration calls it; unique within its kind."""
