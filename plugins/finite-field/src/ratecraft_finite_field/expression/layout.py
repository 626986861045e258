"""Genes by conditions by replicates, from a table in any of the usual layouts."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.dataset import Dataset
from ratecraft.errors import InputError, listing
from ratecraft.record import Document
from ratecraft.sheet import Column, Sheet
from ratecraft_finite_field.expression.conditions import is_known, split_replicates
from ratecraft_finite_field.expression.courses import Courses

H = TypeVar("H", bound=Hashable)
Axis = tuple[tuple[str, ...], Ints]
"""Names, and an index into them that broadcasts to the cells of a sheet."""

MAX_CELLS = 10**8

_CONDITION = ("condition", "group", "treatment", "timepoint", "time point", "stage", "sample")
_REPLICATE = ("replicate", "rep", "repetition")
_GENE = re.compile(r"(?i).*(gene(?!ration)|symbol|probe|transcript|feature|locus).*|orf|id_ref")
_COPY = re.compile(r"(?i)(r|rep|replicate)?[ _.-]?[0-9]{1,2}")
_ANNOTATION = re.compile(
    r"(?i)start|end|strand|(gene|effective|transcript)?[ _.]?(length|width)|basemean|aveexpr"
    r"|log2?[ _.]?(fc|foldchange|cpm)|lfcse|(adj[ _.]?)?[pq][ _.-]?(val(ue)?|adj)|fdr"
)


class Expression(NamedTuple):
    genes: tuple[str, ...]
    conditions: tuple[str, ...]
    values: Floats
    """As (genes, conditions, replicates), with NaN where none was measured."""
    notes: tuple[str, ...] = ()


def expression_of(data: Document, samples: Mapping[str, str]) -> Expression:
    """`samples` gives the condition of any sample whose name does not tell it."""
    if isinstance(data, Dataset):
        return _of_dataset(data)
    if not isinstance(data, Sheet):
        raise InputError(f"the data's kind is '{data.kind}', but a table is needed")
    others = [header for header in data.labels if header.casefold() not in _CONDITION + _REPLICATE]
    genes = next((data.labels[header] for header in others if _GENE.fullmatch(header)), None)
    keys, conditions = data.labels[others[0]] if others else None, data.label(*_CONDITION)
    if not (conditions or genes) and keys and _are_samples(keys, data, samples):
        conditions, keys = keys, None
    if conditions is None:
        return _by_gene(data, genes or keys, samples)
    return _by_sample(
        data, conditions, genes or (keys if len(data.columns) == 1 else None), samples
    )


def _by_gene(sheet: Sheet, genes: Sequence[str] | None, samples: Mapping[str, str]) -> Expression:
    """A column is a condition or a sample. A row is a gene, or one replicate of it."""
    left_out = [one.name for one in sheet.columns if _ANNOTATION.fullmatch(one.name)]
    columns = [one for one in sheet.columns if one.name not in left_out]
    if not columns:
        raise InputError("the table has no column of expression values")
    conditions, copies = split_replicates([one.name for one in columns], samples)
    replicates = sheet.label(*_REPLICATE)
    if replicates is None and len(set(copies)) > 1:  # so two rows are two probes
        genes = _numbered(genes or [f"line {line}" for line in sheet.lines])
    genes = genes or [sheet.name or "gene"] * len(sheet.lines)
    rows = _indexed(replicates or _occurrences(genes))[1]
    copy = rows[:, None] * len(set(copies)) + _indexed(copies)[1]
    table = _filled(sheet, columns, _down(sheet, genes), _indexed(conditions), copy)
    notes = (f"These columns are no samples: {listing(left_out)}.",)
    return table._replace(notes=notes if left_out else ())


def _by_sample(
    sheet: Sheet, labels: Sequence[str], genes: Sequence[str] | None, samples: Mapping[str, str]
) -> Expression:
    """A row is a sample, with a column for each gene or with the name of one."""
    distinct, index = _indexed(labels)
    stems, marks = (np.array(part)[index].tolist() for part in split_replicates(distinct, samples))
    repeats = _occurrences(zip(labels, genes or labels, strict=True))
    rows = _indexed(zip(marks, sheet.label(*_REPLICATE) or repeats, strict=True))[1]
    headers = [one.name for one in sheet.columns]
    if genes and len(set(headers)) > 1 and not all(map(_COPY.fullmatch, headers)):
        raise InputError(
            f"each row is one gene in one condition, but has several values ({listing(headers)}): "
            "name all but one under the data's `ignore`"
        )
    columns = np.array(_occurrences([""] * len(headers) if genes else headers))
    copy = rows[:, None] * (columns.max() + 1) + columns
    named = _down(sheet, genes) if genes else _indexed(headers)
    return _filled(sheet, sheet.columns, named, _down(sheet, stems), copy)


def _down(sheet: Sheet, labels: Sequence[str]) -> Axis:
    if "" in labels:
        line = int(sheet.lines[labels.index("")])
        raise InputError("this row has no gene or condition: give it in every row", line=line)
    names, index = _indexed(labels)
    return names, index[:, None]


def _filled(
    sheet: Sheet, columns: Sequence[Column], genes: Axis, conditions: Axis, replicate: Ints
) -> Expression:
    shape = len(genes[0]), len(conditions[0]), int(replicate.max()) + 1
    if np.prod(shape) > MAX_CELLS:
        size = "{:,} genes by {:,} conditions by {:,} replicates".format(*shape)
        raise InputError(f"{size} are more than the limit of {MAX_CELLS:,} values")
    place = np.ravel_multi_index((genes[1], conditions[1], replicate), shape)
    for cell in np.flatnonzero(np.bincount(place.ravel()) > 1)[:1]:
        line = int(sheet.lines[np.nonzero(place == cell)[0][-1]])
        raise InputError("this row repeats a gene's condition and replicate", line=line)
    values = np.full(shape, np.nan)
    values.flat[place] = np.column_stack([one.values for one in columns])
    return Expression(genes[0], conditions[0], values)


def _of_dataset(data: Dataset) -> Expression:
    """Each time of each condition is a column, named as `treated 3`."""
    courses = Courses.of_dataset(data)
    names = [
        f"{courses.conditions[series]} {time:g}".strip()
        for series, time in zip(courses.series, courses.time, strict=True)
    ]
    conditions, state = _indexed(names)
    copy = np.array(_occurrences(courses.conditions))[courses.series]
    cube = np.full((len(courses.genes), len(conditions), copy.max() + 1), np.nan)
    cube[:, state, copy] = courses.values.T
    return Expression(courses.genes, conditions, cube)


def _are_samples(names: Sequence[str], sheet: Sheet, samples: Mapping[str, str]) -> bool:
    """Whether the labels of the rows read more like samples than the headers do."""

    def share(labels: Sequence[str]) -> float:
        return float(np.mean(list(map(is_known, split_replicates(labels[:200], samples)[0]))))

    return share(names) > max(share([one.name for one in sheet.columns]), 0.5)


def _indexed(keys: Iterable[H]) -> tuple[tuple[H, ...], Ints]:
    """The distinct keys in order of appearance, and the place of each key among them."""
    places: dict[H, int] = {}
    index = [places.setdefault(key, len(places)) for key in keys]
    return tuple(places), np.array(index)


def _occurrences(keys: Iterable[Hashable]) -> list[int]:
    """How often each key has been seen before."""
    seen, counts = Counter[Hashable](), []
    for key in keys:
        counts.append(seen[key])
        seen[key] += 1
    return counts


def _numbered(names: Sequence[str]) -> list[str]:
    """Several probes of one gene stay apart."""
    pairs = zip(names, _occurrences(names), strict=True)
    return [f"{name} ({count + 1})" if count else name for name, count in pairs]
