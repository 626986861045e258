"""A table with a row for each steady-state sample, matched to a model."""

import copy
import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ratecraft import registry
from ratecraft.assembly import Assembly
from ratecraft.dataset import Dataset, Measurements, Observable
from ratecraft.editing import applied
from ratecraft.errors import InputError
from ratecraft.experiment import Experiment
from ratecraft.expression import QUANTITIES, Expr, number, parse, symbol
from ratecraft.model import Model
from ratecraft.plan import target_name
from ratecraft.sheet import Sheet
from ratecraft.study import Study

_CONDITIONS = ("condition", "conditions", "group", "treatment", "strain")
_REMARKS = re.compile(r"|(sample|replicate|note|comment|remark)s?|.*id", re.IGNORECASE)
_QUANTITY = re.compile(r"\[ ?\w+ ?\]|amount\( ?\w+ ?\)")


def as_dataset(sheet: Sheet) -> Dataset:
    """Each row is a replicate at time `inf`. Columns that repeat a name hold further samples."""
    header = next((one for one in sheet.labels if one.casefold() in _CONDITIONS), None)
    conditions = sheet.labels[header] if header else ("",) * len(sheet.lines)
    for other, cells in sheet.labels.items():
        if other != header and not _REMARKS.fullmatch(other) and len(set(cells)) < len(cells):
            raise InputError(
                f"column '{other}' puts the samples in groups. Name it `condition` if those are "
                "conditions, or else list it in the data's `ignore`"
            )
    if any(conditions) and not all(conditions):
        raise InputError(
            "this sample has no condition", line=int(sheet.lines[conditions.index("")])
        )
    names = list(dict.fromkeys(conditions))
    experiment = np.array([*map({name: at for at, name in enumerate(names)}.get, conditions)])
    measured = [one for one in sheet.columns if not np.isnan(one.values).all()]
    if not measured:
        raise InputError("the table holds no measurements")
    columns = list(dict.fromkeys(one.name for one in measured))
    seen: Counter[str] = Counter()
    parts = []
    for one in measured:
        rows = np.flatnonzero(~np.isnan(one.values))
        sd = np.nan if one.sd is None else one.sd[rows]
        sample = seen[one.name] * len(conditions) + rows
        row = (columns.index(one.name), math.inf, one.values[rows], experiment[rows], sd, sample)
        parts.append(np.broadcast_arrays(*row))
        seen[one.name] += 1
    keys = ("observable", "time", "value", "experiment", "sd", "replicate")
    values = dict(zip(keys, map(np.concatenate, zip(*parts, strict=True)), strict=True))
    return Dataset(
        name=sheet.name,
        observables=tuple(
            Observable(
                name=name, formula=parse(name) if _QUANTITY.fullmatch(name) else symbol(name)
            )
            for name in columns
        ),
        measurements=Measurements(**values),
        experiments=tuple(Experiment(name=name) for name in names),
        replicates=tuple(map(str, range(1, max(seen.values()) * len(conditions) + 1))),
        notes=(*sheet.notes, "Each row is read as one sample at its steady state."),
    )


def matched(assembly: Assembly, table: Dataset, is_compared: bool) -> tuple[Study, Sequence[str]]:
    """By the rules for any table. Where conditions are compared, the model's values stand."""
    inner = copy.copy(assembly)
    inner.data_document = inner.table = table
    inner.model = _started(assembly.model, table, set(assembly.configuration.parameters))
    manager = registry.plugin_manager()
    others = manager.subset_hook_caller("ratecraft_match_data", [manager.get_plugin("metabolic")])
    if (answer := others(assembly=inner)) is None:
        raise InputError("no installed plugin matches a table to a model: add ratecraft-likelihood")
    study, unasked = answer
    if is_compared:
        unasked = [name for name in unasked if study.model.starts.get(name) is None]
        notes = [note for note in study.dataset.notes if not note.startswith("Nothing sets")]
        study = study.replace(dataset=study.dataset.replace(notes=notes))
    return study, unasked


def _started(model: Model, table: Dataset, listed: set[str]) -> Model:
    """A measured species with no start gets its mean, since only its pool's size is estimable."""
    lacking = {one.name for one in model.species if one.initial is None}
    lacking -= {*listed, *model.definitions, *(signal.name for signal in model.inputs)}
    rows = table.measurements
    starts: dict[Expr, Expr] = {}
    for index, column in enumerate(table.observables):
        if column.formula.op in QUANTITIES and target_name(column.formula) in lacking:
            starts[column.formula] = number(abs(rows.value[rows.observable == index].mean()))
    return applied(model, starts)
