"""A format of measurements. Columns are matched to the model by their names."""

from pathlib import Path
from typing import ClassVar

from pydantic import TypeAdapter

from ratecraft.dataset import Dataset
from ratecraft.errors import InputError
from ratecraft.expression import symbol
from ratecraft.files import read_text
from ratecraft.formats import DataSource


class Example(DataSource):
    """A JSON object with a list for `time`, and one for each measured quantity."""

    name: ClassVar[str] = "example"
    suffixes: ClassVar[tuple[str, ...]] = (".example",)

    def read(self, path: Path) -> Dataset:
        columns = TypeAdapter(dict[str, list[float]]).validate_json(read_text(path))
        times = columns.pop("time", [])
        if not times or any(len(values) != len(times) for values in columns.values()):
            raise InputError("expected `time`, and a value at each time in every other list")
        measurements = {
            "observable": [index for index in range(len(columns)) for _ in times],
            "time": times * len(columns),
            "value": [value for values in columns.values() for value in values],
        }
        observables = [{"name": name, "formula": symbol(name)} for name in columns]
        return Dataset.model_validate({"observables": observables, "measurements": measurements})
