"""The times at which a course is read."""

from contextlib import suppress

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.editing import start_values
from ratecraft.errors import InputError
from ratecraft.expression import TIME, evaluate, postorder, symbol
from ratecraft.expression.operations import COMPARISONS
from ratecraft.study import Study

_MOST_SWITCHES = 32


def graded(end: float, cells: int) -> Floats:
    """An even grid from 0, whose first cells are graded down to follow a fast first response."""
    first = cells // 16
    early = np.geomspace(1e-6, first / cells, 6 * first, endpoint=False)
    shares: Floats = np.concatenate([[0], early, np.arange(first, cells + 1) / cells])
    return end * shares


def switch_times(study: Study) -> Floats:
    """The first times after the start at which the model, at its own values, is set to switch."""
    model, first = study.model, study.dataset.experiments[0]
    values = {symbol(name): value for name, value in start_values(model).items()}
    times = [period.start for period in first.periods]
    times += [time for signal in (*model.inputs, *first.inputs) for time, _, _ in signal.segments()]
    for node in postorder(formula for _, formula in model.formulas()):
        if node.op in COMPARISONS and TIME in node.args:
            with suppress(InputError):  # it has no value beforehand
                times.append(float(evaluate(node.args[node.args[0] is TIME], values)))
    since = np.unique(times) - first.start
    return since[since > 0][:_MOST_SWITCHES]
