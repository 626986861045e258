"""The PEtab tables that a fit leaves: its estimates and its simulation."""

import json
from collections.abc import Mapping
from pathlib import Path

from ratecraft.errors import InputError
from ratecraft.problem import Problem
from ratecraft.result import StepResult
from ratecraft.study import Study
from ratecraft_petab.cells import Cells, fixed_cells, number_text, parameter_cells
from ratecraft_petab.layout import Layout
from ratecraft_petab.standard import TABLES
from ratecraft_petab.table import Table, to_text

_UPDATED = ("nominalValue", "estimate", "lowerBound", "upperBound")


def fit_tables(problem: Problem, estimates: Mapping[str, float]) -> StepResult:
    study = problem.study
    fitted = study.replace(
        parameters=[one.replace(nominal=estimates[one.name]) for one in study.parameters]
    )
    try:
        predictions = problem.predict([estimates[name] for name in study.parameter_names])
        parameters, measurements = _own_rows(fitted) or _exported_rows(fitted)
    except InputError as error:
        return StepResult(summary={}, findings=(f"No PEtab tables are written: {error.cause}.",))
    values = map(number_text, predictions.tolist())
    simulations = [
        {"simulation" if column == "measurement" else column: cell for column, cell in row.items()}
        | {"simulation": next(values) if row["measurement"] else ""}
        for row in measurements
    ]
    tables = {"petab_parameters.tsv": parameters, "petab_simulations.tsv": simulations}
    return StepResult(
        summary={},
        files={
            name: to_text(rows, dict.fromkeys(column for row in rows for column in row))
            for name, rows in tables.items()
        },
    )


def _exported_rows(study: Study) -> tuple[list[Cells], list[Cells]]:
    rows = Layout(study).rows
    return rows["parameter"], rows["measurement"]


def _own_rows(study: Study) -> tuple[list[Cells], list[Cells]] | None:
    """The rows of the PEtab problem that the study was read from, if it was."""
    source = study.dataset.source
    if source is None or source.format not in ("petab-v1", "petab-v2"):
        return None
    version, own = int(source.format[-1]), {}
    for kind, texts in json.loads(source.text).items():
        files = {Path(str(index)): text for index, text in enumerate(texts)}
        table = Table.parse(files, TABLES[version][kind], study.model.names)
        own[kind] = [dict.fromkeys(table.columns, "") | row for row in table.rows]
    if sum(bool(row["measurement"]) for row in own["measurement"]) != len(
        study.dataset.measurements
    ):
        return None

    # A configuration may have fixed, freed or bounded parameters since they were read.
    parameters, values = {row["parameterId"]: row for row in own["parameter"]}, study.model.starts
    fixed = parameters.keys() - study.parameter_names
    for cells in (
        *(fixed_cells(name, str(values[name]), version) for name in fixed),
        *(parameter_cells(one, version) for one in study.parameters),
    ):
        row = parameters.setdefault(cells["parameterId"], cells)
        row |= {column: cells[column] for column in _UPDATED if column in cells}
    return list(parameters.values()), own["measurement"]
