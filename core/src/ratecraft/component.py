"""What every plugin supplies."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, ValidationInfo

from ratecraft.record import Options


def located(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path).absolute()


InputPath = Annotated[Path, AfterValidator(located)]
"""An option that names a file, relative to the configuration."""


class Component(Options):
    """A named, replaceable part. Its fields are its options, and its docstrings their help."""

    kind: ClassVar[str]
    """Set by the interface, such as `optimizer`."""
    name: ClassVar[str]
    """What a configuration calls it; unique within its kind."""

    def as_choice(self) -> dict[str, Any]:
        """As a configuration would name it, with every option."""
        return {self.name: self.model_dump(mode="json", by_alias=True)}
