"""The table that the command `simulate` prints."""

import math
from typing import Any

import numpy as np

from ratecraft.cli.flags import parse_number, parse_pairs
from ratecraft.errors import InputError, SimulationError
from ratecraft.model import Model
from ratecraft.run_folder import csv_text
from ratecraft.simulating import STEPS_TO_REST, simulate


def time_grid(start: float, end: float | None, points: int, times: str | None) -> list[float]:
    """With neither an end nor times, the steady state."""
    _require_finite({"--start": start, "--end": end or 0})
    if times is not None:
        return [parse_number(one, "--times") for one in times.split(",")]
    if end is None:
        return [math.inf]
    return [float(f"{time:.15g}") for time in np.linspace(start, end, points)]


def named_values(settings: list[str] | None, flag: str) -> dict[str, float]:
    values = {name: parse_number(text, f"{flag} {name}") for name, text in parse_pairs(settings)}
    _require_finite(values)
    return values


def noise_levels(given: list[str] | None, flag: str) -> float | dict[str, float]:
    """One number for all outputs, or `NAME=VALUE` for each that has any."""
    if given and len(given) == 1 and "=" not in given[0]:
        return parse_number(given[0], flag)
    if any("=" not in one for one in given or ()):
        raise InputError(f"{flag} takes one number, or NAME=VALUE for each output")
    return named_values(given, flag)


def table(model: Model, times: list[float], is_timed: bool, **options: Any) -> str:
    """As `fit` reads it. Several runs are told apart by a column `replicate`."""
    course = simulate(model, times, max_steps=None if is_timed else STEPS_TO_REST, **options)
    for run in np.flatnonzero(course.failed)[:1]:
        raise SimulationError(f"in run {run + 1}, {course.explain(int(run))}")
    is_repeated = course.values.ndim == 3
    header = [*["time"] * is_timed, *["replicate"] * is_repeated, *course.names]
    runs = course.values.reshape(-1, *course.shape[-2:]).tolist()
    rows = (
        [*[time] * is_timed, *[number] * is_repeated, *values]
        for number, run in enumerate(runs, 1)
        for time, values in zip(times, run, strict=True)
    )
    return csv_text(header, rows)


def _require_finite(values: dict[str, float]) -> None:
    for name, value in values.items():
        if not math.isfinite(value):
            raise InputError(f"{name} must be finite, not {value}")
