"""What the steps take from the configuration's data and from each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.dataset import Dataset
from ratecraft.errors import InputError, suggest
from ratecraft.loading import reading
from ratecraft.step import Context
from ratecraft_finite_field.expression.calls import mean, size_factors
from ratecraft_finite_field.expression.conditions import roles
from ratecraft_finite_field.expression.courses import Courses
from ratecraft_finite_field.expression.layout import expression_of
from ratecraft_finite_field.steps.options import Design

_FEW_GENES = 100  # too few to tell a sample's depth from their expression
_UNEVEN_DEPTH = 1.1


class Samples(NamedTuple):
    """A table of genes by conditions, as its design reads it."""

    genes: tuple[str, ...]
    controls: list[str]
    times: list[str]
    values: Floats
    """As (genes, controls and then times, replicates)."""
    notes: list[str]


def follows(context: Context, *steps: str) -> bool:
    """Whether the configuration has one of these steps before this one."""
    names = [one.name for one in context.assembly.configuration.steps]
    # The last step of a name has that name as its label, and an earlier one has `NAME-PLACE`.
    places = {name: at for at, name in enumerate(names)}
    places |= {f"{name}-{at + 1}": at for at, name in enumerate(names)}
    return any(name in steps for name in names[: places.get(context.label)])


@contextmanager
def about_data(context: Context) -> Iterator[None]:
    """Gives a fault in the block the data's file, if they have one."""
    path: Path | None = getattr(context.assembly.configuration.data, "path", None)
    if path is None:
        yield
    else:
        with reading(path):
            yield


def samples(context: Context, design: Design) -> Samples:
    data = context.assembly.data_document
    with about_data(context):
        genes, conditions, values, notes = expression_of(data, design.samples)
        for name in set(design.samples.values()).difference(conditions):
            sample = next(key for key, value in design.samples.items() if value == name)
            raise InputError(f"the table has no sample '{sample}'.{suggest(sample, conditions)}")
        controls, times = roles(conditions, design.controls, design.times)
        values = values[:, [conditions.index(name) for name in controls + times]]
        if (design.log or design.normalise) and (values < 0).any():
            raise InputError("`log` and `normalise` need values of 0 or more")
    counts = (~np.isnan(values)).any(axis=0).sum(axis=1)
    listed = [f"{name} ({count})" for name, count in zip(controls + times, counts, strict=True)]
    said = [
        f"The controls, with their replicates, are {', '.join(listed[: len(controls)])}. "
        f"The time points are {', '.join(listed[len(controls) :])}.",
        *notes,
    ]
    are_counts = len(genes) >= _FEW_GENES and not ((values < 0) | (values % 1 > 0)).any()
    if design.normalise or (design.normalise is None and are_counts):
        depths = size_factors(values)
        if design.normalise or depths.max() > _UNEVEN_DEPTH * depths.min():
            values = values / depths
            said.append(
                f"Each sample was divided by its depth, from {depths.min():.2f} to "
                f"{depths.max():.2f}. `normalise: false` takes the values as they are."
            )
    return Samples(genes, controls, times, np.log2(1 + values) if design.log else values, said)


def courses(context: Context, design: Design) -> tuple[Courses, list[str]]:
    """The data as series. In a table of genes by conditions, each replicate is one."""
    data = context.assembly.data_document
    if isinstance(data, Dataset):
        if design.controls or design.times or design.samples or design.normalise or design.log:
            raise InputError(
                "`controls`, `times`, `samples`, `normalise` and `log` are for a table of genes by "
                "conditions, and this one has a column of times"
            )
        with about_data(context):
            return Courses.of_dataset(data), []
    genes, controls, _, values, notes = samples(context, design)
    start = mean(values[:, : len(controls)], 1)
    return Courses.of(genes, np.concatenate([start, values[:, len(controls) :]], axis=1).T), notes
