"""The settings with which a model and a table make a problem."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ratecraft.assembly import Assembly
from ratecraft.configuration import load_configuration
from ratecraft.dataset import Dataset
from ratecraft.errors import InputError, suggest
from ratecraft.loading import load_any_data, load_model, of_kind
from ratecraft.plan import target_name
from ratecraft.sheet import Sheet, StrayColumnError
from ratecraft.study import Study

# Headers of columns that tell replicates apart, or nothing.
_BOOKKEEPING = r"(?i)(?:rep|run|well|sample|flask|tube|plate|date|operator|unit|id)s?(?:[ _.].*)?"


class Proposal:
    def __init__(self, model: Path, data: Path, options: dict[str, Any]) -> None:
        self.model_path, self.data_path = model, data
        self.options = dict(options)
        """Those of the data's source."""
        self.model = load_model(model)
        self.keys: dict[str, str] = {}
        """What the configuration needs beside its files."""
        self.notes: list[str] = []
        self.unmatched: list[str] = []
        self.study: Study | None = None
        self.fault: InputError | None = None
        """Why the configuration does not run until it is edited."""
        self.table: Dataset | None = None
        self._known = {name.casefold() for name in self.model.names}
        labels = self._read()
        try:
            if self.table:
                self._leave_out(self.table, labels)
                self._settle_time(self.table)
            given = {"model": self.model, "data": {"path": data, **self.options}, **self.keys}
            self.study = Assembly(load_configuration(given)).study
            self.notes += [*self.study.model.notes, *self.study.dataset.notes]
        except InputError as error:
            self.fault = error

    def _read(self) -> list[str]:
        """Gives the headers of the columns, such as those of text, that it had to leave out."""
        path, labels = self.data_path, list[str]()
        while True:
            options = dict(self.options)
            if labels:
                options["ignore"] = [*options.get("ignore", ()), *labels]
            try:
                data = load_any_data(path, **options)
                break
            except StrayColumnError as error:
                words = re.findall(r"\w+", f"{error.header} {error.header.rpartition('_')[0]}")
                if error.header in labels or self._known.intersection(map(str.casefold, words)):
                    raise
                labels.append(error.header)
        # A column that the model lacks may be the time, under a header that is not known.
        if isinstance(data, Sheet) and all(
            one.name.strip("[]").casefold() in self._known for one in data.columns
        ):
            self.keys["objective"] = "steady-state"
        else:
            self.table = of_kind(Dataset, data, path)
        return labels

    def _leave_out(self, table: Dataset, labels: list[str]) -> None:
        self.unmatched = [
            one.name
            for one in table.observables
            if target_name(one.formula).casefold() not in self._known
        ]
        is_any_matched = len(self.unmatched) < len(table.observables)
        ignored = labels + (self.unmatched if is_any_matched else [])
        # Without such a column, different experiments would pass for replicates of one.
        is_pooled = len(table.experiments) == 1 < len(table.replicates)
        groups = [
            name
            for name in ((*labels, *_levels(table)) if is_pooled else ())
            if name in ignored and not re.fullmatch(_BOOKKEEPING, name)
        ]
        for name in (name for name in ignored if name not in groups):
            self.options["ignore"] = [*self.options.get("ignore", ()), name]
            hint = suggest(name, self.model.names)
            self.notes.append(
                f"Column '{name}' matches nothing in the model, and is left out.{hint}"
            )
        if groups:
            raise InputError(
                f"column '{groups[0]}' may tell experiments apart. Name it `condition` if it does, "
                "or else list it in the data's `ignore`",
                self.data_path,
            )

    def _settle_time(self, table: Dataset) -> None:
        """A fit asks whether a model's seconds are meant. A file can take it at its word."""
        if self.model.time_unit == 1 and table.time_unit:
            self.keys["time_unit"] = "s"
            self.notes.append(
                "The model's unit of time is the second. If its rates are in another, "
                "give that as `time_unit`."
            )


def _levels(table: Dataset) -> Iterator[str]:
    """The columns that have several values, but no more than there are replicates."""
    rows = table.measurements
    for index, column in enumerate(table.observables):
        if 1 < len(np.unique(rows.value[rows.observable == index])) <= len(table.replicates):
            yield column.name
