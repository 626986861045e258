"""An analysis. Its result is data, which the terminal, the report and the workbench show."""

from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from ratecraft.errors import InputError
from ratecraft.result import Figure, Panel, Series, StepResult, Table
from ratecraft.step import Context, Step


class Example(Step):
    """How far the objective rises when each estimate in turn is scaled."""

    name: ClassVar[str] = "example"

    factor: PositiveFloat = 1.1
    """What each estimate is multiplied by."""

    def check(self, context: Context) -> None:
        if not context.problem.parameters:
            raise InputError("no parameter is estimated")

    def run(self, context: Context) -> StepResult:
        best, problem = context.estimates(), context.problem
        names = tuple(problem.parameter_names)
        rises = problem.objective(best * self.factor ** np.eye(len(best))) - problem.objective(best)
        rows = tuple(zip(names, rises.tolist(), strict=True))
        bars = Series(label="", x=np.arange(len(names), dtype=float), y=rises, style="bars")
        panel = Panel(y_label="rise of the objective", x_ticks=names, series=(bars,))
        return StepResult(
            summary={"rises": dict(rows)},
            findings=(f"The fit is most sensitive to '{names[rises.argmax()]}'.",),
            tables={"rises": Table(title="Rises", columns=("parameter", "rise"), rows=rows)},
            figures={"rises": Figure(title="Rises", panels=(panel,))},
        )
