"""A model format. A `Model` gets the engine and every analysis."""

from pathlib import Path
from typing import Any, ClassVar

from ratecraft.errors import InputError
from ratecraft.expression import symbol
from ratecraft.formats import ModelSource
from ratecraft.model import Model


class Example(ModelSource):
    """First-order conversions under a header, one a line: `from to rate`."""

    name: ClassVar[str] = "example"
    suffixes: ClassVar[tuple[str, ...]] = (".example",)

    def parse(self, text: str, path: Path | None = None) -> Model:
        parts: dict[str, Any] = {"species": {}, "parameters": [], "reactions": []}
        for number, line in enumerate(text.splitlines()[1:], start=2):
            if not line.strip():
                continue
            try:
                source, target, rate = line.split()
                value = float(rate)
            except ValueError:
                raise InputError("expected two names and a rate", path, number) from None
            constant = f"k_{source}_{target}"
            parts["species"] |= {name: {"name": name} for name in (source, target)}
            parts["parameters"].append({"name": constant, "value": value})
            sides = {"reactants": [{"species": source}], "products": [{"species": target}]}
            flux = symbol(constant) * symbol(source)
            parts["reactions"].append({"name": f"{source}_to_{target}", "rate": flux} | sides)
        return Model.model_validate(parts | {"species": [*parts["species"].values()]})
