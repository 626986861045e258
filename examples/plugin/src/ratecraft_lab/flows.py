import tomllib
from pathlib import Path
from typing import ClassVar

from pydantic import TypeAdapter

from ratecraft.errors import InputError
from ratecraft.expression import symbol
from ratecraft.formats import ModelSource
from ratecraft.model import Model, Parameter, Participant, Reaction, Species


class Flows(ModelSource):
    """First-order flows in TOML, by their rate constants: `k1 = ["from", "to"]`."""

    name: ClassVar[str] = "flows"
    suffixes: ClassVar[tuple[str, ...]] = (".flows",)

    def parse(self, text: str, path: Path | None = None) -> Model:
        try:
            flows = TypeAdapter(dict[str, tuple[str, str]]).validate_python(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(str(error)) from None
        pools = dict.fromkeys(pool for ends in flows.values() for pool in ends)
        return Model(
            species=tuple(Species(name=pool) for pool in pools),
            parameters=tuple(Parameter(name=constant) for constant in flows),
            reactions=tuple(
                Reaction(
                    name=f"flow_{constant}",
                    reactants=(Participant(species=source),),
                    products=(Participant(species=target),),
                    rate=symbol(constant) * symbol(source),
                )
                for constant, (source, target) in flows.items()
            ),
        )
