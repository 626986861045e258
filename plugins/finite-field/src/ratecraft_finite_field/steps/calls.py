"""The step `calls`."""

import numpy as np

from ratecraft.errors import InputError, listing
from ratecraft.result import StepResult, Table
from ratecraft.step import Context
from ratecraft_finite_field.drawing import heat_map
from ratecraft_finite_field.expression.calls import METHODS, call, spelt
from ratecraft_finite_field.expression.courses import Courses
from ratecraft_finite_field.steps import inputs
from ratecraft_finite_field.steps.options import Calls

_SHOWN = 40  # clusters in the heat map
_NAMED = 6  # genes of a cluster in its table


def check(step: Calls, context: Context) -> None:
    if len(inputs.samples(context, step).times) < 2 and step.epsilon is None:
        raise InputError("with one time point, every change is within its own ε: give `epsilon`")


def run(step: Calls, context: Context) -> StepResult:
    genes, controls, times, values, notes = inputs.samples(context, step)
    found = call(values[:, : len(controls)], values[:, len(controls) :], step.epsilon)
    is_consistent, agreed = found.agreed()
    members: dict[str, list[int]] = {}
    patterns = np.where(is_consistent, spelt(agreed), "").tolist()
    for gene in np.flatnonzero(is_consistent).tolist():
        members.setdefault(patterns[gene], []).append(gene)
    members = dict(sorted(members.items(), key=lambda item: (-len(item[1]), item[0])))
    clusters = {pattern: [genes[gene] for gene in group] for pattern, group in members.items()}
    strings = list(map(spelt, found.calls))

    # In brackets, no spreadsheet takes a pattern for a formula or a number.
    marked = [[one and f"[{one}]" for one in column] for column in (*strings, patterns)]
    columns = [genes, *marked, found.control[0].tolist(), found.epsilon[0].tolist()]
    tables = {
        "clusters": Table(
            title="Clusters of consistent genes",
            columns=("pattern", "genes", "members"),
            rows=[
                (f"[{key}]", len(names), listing(names, _NAMED)) for key, names in clusters.items()
            ],
        ),
        "calls": Table(
            title=f"Calls at {', '.join(times)}",
            columns=("gene", *METHODS, "cluster", "control", "epsilon"),
            rows=zip(*columns, strict=True),
        ),
    }
    if shown := list(members.items())[:_SHOWN]:
        title = "The largest clusters, with their sizes"
        rows = [f"{pattern.replace('-', '−')}  ({len(group)})" for pattern, group in shown]
        cells = agreed[[group[0] for _, group in shown]]
    else:
        title, rows, cells = "Calls by the average", list(genes[:_SHOWN]), found.calls[0, :_SHOWN]
    levels = Courses.of(genes, found.pooled.T + 1)
    return StepResult(
        summary={
            "controls": list(controls),
            "times": list(times),
            "consistent": int(is_consistent.sum()),
            "clusters": clusters,
            "calls": {
                method: dict(zip(genes, column, strict=True))
                for method, column in zip(METHODS, strings, strict=True)
            },
        },
        findings=(
            f"{is_consistent.sum():,} of {len(genes):,} genes are consistent, "
            f"in {len(clusters):,} cluster(s).",
            *notes,
        ),
        tables=tables if clusters else {"calls": tables["calls"]},
        figures={"clusters": heat_map(title, cells, "call", times, rows, centre=0)},
        arrays=levels.arrays() | {"field": 3},
    )
