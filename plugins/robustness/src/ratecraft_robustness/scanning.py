"""The step that varies one or two parameters over a grid."""

import math
from typing import ClassVar, cast

import numpy as np
from pydantic import Field, field_validator

from ratecraft.arrays import Floats
from ratecraft.errors import InputError, suggest
from ratecraft.result import Figure, Heatmap, Panel, StepResult, Table
from ratecraft.step import Context, Step
from ratecraft_robustness import figures
from ratecraft_robustness.design import Design, Quantity


class Scan(Step, Quantity):
    """An output, or a behaviour's features, over the range of one parameter or of two."""

    name: ClassVar[str] = "scan"

    parameters: tuple[str, ...] = Field((), max_length=2)
    """One name or two. By default each parameter is scanned by itself."""
    points: int = Field(60, ge=2, le=1000)
    """Along each parameter, evenly on its scale."""

    @field_validator("parameters", mode="before")
    @classmethod
    def _allow_one_name(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given

    def check(self, context: Context) -> None:
        names = Design(context, self).names
        for name in set(self.parameters).difference(names):
            raise InputError(f"'{name}' has no range under `parameters`.{suggest(name, names)}")
        if len(set(self.parameters)) < len(self.parameters):
            raise InputError("a scan of two parameters needs two different ones")

    def run(self, context: Context) -> StepResult:
        design = Design(context, self)
        around, origin = _around(design)
        ticks = design.box.natural(np.linspace(0, 1, self.points)[:, None])
        scans = [self.parameters] if self.parameters else [(name,) for name in design.names]
        measures = design.measures[1:] or design.measures
        tables: dict[str, Table] = {}
        panels = []
        for names in scans:
            columns = list(map(design.names.index, names))
            grid = np.column_stack([axis.ravel() for axis in np.meshgrid(*ticks.T[columns])])
            sets = np.tile(around, (len(grid), 1))
            sets[:, columns] = grid
            found = design.measure(sets)
            found[np.isinf(found)] = math.nan
            values = found[:, -len(measures) :]
            panels += [
                _panel(design, columns, ticks, *one) for one in zip(measures, values.T, strict=True)
            ]
            tables[f"scan-{len(tables) + 1}"] = Table(
                title=f"Scan of {' and '.join(names)}",
                columns=(*names, *design.measures),
                rows=tuple(map(tuple, np.hstack([grid, found]).tolist())),
            )
        if (failures := design.failures) == design.evaluations:
            raise design.unsolved(around)
        held = Table(
            title=f"Where a parameter is not scanned, it is at {origin}",
            columns=("parameter", "value"),
            rows=tuple(design.named(around).items()),
        )
        return StepResult(
            summary={"around": dict(design.named(around)), **design.counts()},
            findings=(f"{failures:,} sets have no value, and are left blank.",) if failures else (),
            tables={"around": held} | tables,
            figures={"scan": Figure(title="Parameter scan", panels=tuple(panels))},
        )


def _around(design: Design) -> tuple[Floats, str]:
    values, origin = design.named(design.problem.nominal), "the model's value or its range's middle"
    sources = {"robustness": ("centre", "the region's centre"), "fit": ("parameters", "the fit")}
    for step, (key, words) in sources.items():
        if (result := design.context.results.get(step)) and key in result.summary:
            values, origin = values | cast(dict[str, float], result.summary[key]), words
    return np.array([values[name] for name in design.names]), origin


def _panel(design: Design, columns: list[int], ticks: Floats, label: str, values: Floats) -> Panel:
    across, up = design.parameters[columns[0]], design.parameters[columns[-1]]
    x, y = ticks[:, columns[0]], ticks[:, columns[-1]]
    if across is up:
        return figures.curve(across, x, values, label)
    heatmap = Heatmap(label=label, x=x, y=y, values=values, centre=0 if label == "margin" else None)
    return figures.plane(across, up, heatmap=heatmap)
