"""Brings a table's times to the model's unit."""

import math

import numpy as np

from ratecraft.configuration import Configuration
from ratecraft.dataset import Dataset
from ratecraft.errors import InputError
from ratecraft.model import Model
from ratecraft.time_units import UNITS, name_of, seconds_in


def in_model_time(table: Dataset, model: Model, configuration: Configuration) -> Dataset:
    unit, told = table.time_unit, configuration.time_unit
    if unit is None:
        return table
    table = table.model_copy(update={"time_unit": None})
    if unit == told or (told is None and model.time_unit is None):
        return table.noting(f"Times are in {unit}, which is taken as the model's unit of time.")
    size, wanted = seconds_in(unit), seconds_in(told) if told else model.time_unit
    if wanted is None:
        with configuration.at("time_unit"):
            raise InputError(f"'{told}' is none of {', '.join(UNITS)}, nor the data's '{unit}'")
    name = name_of(wanted)
    if size and math.isclose(size, wanted):
        return table.noting(f"Times are in {unit}, as the model's are.")
    # SBML Level 2 and most editors say seconds unless told otherwise, so that proves little.
    if size is None or (wanted == 1 and not told):
        converting = f"`time_unit: {name}` to convert them, or " if size else ""
        raise InputError(
            f"times are in {unit}, but the model's are in {name}. Set {converting}"
            f"`time_unit: {unit}` if that is the unit of the model's rates",
            getattr(configuration.data, "path", None),
        )
    rows = table.measurements
    # In floating point 4.1 h falls just short of 246 min, and so before an event at that time.
    times, index = np.unique(rows.time * size / wanted, return_inverse=True)
    times = np.array([float(f"{one:.15g}") for one in times.tolist()])
    converted = table.replace(measurements=rows.replace(time=times[index]))
    return converted.noting(f"Times were converted from {unit} to {name}, the model's unit.")
