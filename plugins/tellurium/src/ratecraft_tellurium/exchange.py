"""Models to and from SBML, by whichever plugin supplies that format."""

from typing import cast

from ratecraft import registry
from ratecraft.errors import InputError
from ratecraft.formats import ModelSource, ModelWriter
from ratecraft.model import Model
from ratecraft.record import Document


def write_sbml(model: Document) -> str:
    return registry.create(ModelWriter, "sbml").write(model)


def read_sbml(text: str) -> Model:
    try:
        return cast(Model, registry.create(ModelSource, "sbml").parse(text))
    except InputError as error:
        raise type(error)(error.cause) from None  # its line is in a text that the user never saw
