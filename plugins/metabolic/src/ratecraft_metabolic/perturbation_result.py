"""What the perturbation step reports: its summary, findings, table and figure."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ratecraft.errors import listing
from ratecraft.result import Figure, Panel, Series, StepResult, Table
from ratecraft_metabolic.display import cell, forest
from ratecraft_metabolic.inference import Condition
from ratecraft_metabolic.sites import VERDICTS, Change, Contrast


def report(
    conditions: Sequence[Condition],
    contrasts: Sequence[Contrast],
    enzymes: Mapping[str, str],
    rules: Mapping[str, Any],
) -> StepResult:
    summary: dict[str, Any] = {
        "normal": conditions[0].name,
        "conditions": {
            one.name: {
                "sites": one.sites,
                "enzymes": {enzyme: change._asdict() for enzyme, change in one.changes.items()},
            }
            for one in contrasts
        },
        "misfits": {one.name: one.misfits for one in conditions if one.misfits},
        "converged": all(one.draws.converged and not one.has_rival for one in conditions),
        "r_hat": cell(np.max([one.draws.r_hat for one in conditions])),
        "ess": cell(np.min([(one.draws.ess_bulk, one.draws.ess_tail) for one in conditions])),
        "evaluations": sum(one.evaluations for one in conditions),
    }
    table = Table(
        title=f"Enzymes, by their probability of differing from '{conditions[0].name}'",
        columns=("condition", "enzyme", *(one.replace("_", " ") for one in Change._fields)),
        rows=tuple(
            (one.name, enzyme, *change)
            for one in contrasts
            for enzyme, change in one.changes.items()
        ),
    )
    panels = tuple(panel for one in contrasts for panel in _panels(one))
    columns = [conditions[0].draws.names.index(parameter) for parameter in enzymes.values()]
    pooled = [one.draws.pooled for one in conditions]
    kept = min(map(len, pooled))
    draws = np.array([one[np.arange(kept) * len(one) // kept] for one in pooled])
    return StepResult(
        summary=summary | dict(rules),
        findings=tuple(chain(*map(_doubts, conditions), *(_findings(one) for one in contrasts))),
        tables={"sites": table},
        figures={"sites": Figure(title="Sites of perturbation", panels=panels, columns=2)},
        arrays={
            "activities": draws[:, :, columns],
            "draws": draws,
            "parameter": np.array(conditions[0].draws.names),
            "condition": np.array([one.name for one in conditions]),
            "enzyme": np.array(list(enzymes)),
        },
        axes={
            "activities": ("condition", "draw", "enzyme"),
            "draws": ("condition", "draw", "parameter"),
        },
    )


def _doubts(condition: Condition) -> Iterator[str]:
    name = condition.name
    if condition.misfits:
        yield (
            f"No activities were found that reproduce {listing(condition.misfits)} in '{name}'. "
            "The model may lack what changed, and then the calls cannot be trusted."
        )
    if condition.has_rival:
        yield (
            f"Other activities fit '{name}' about as well, and the chains never came to them, so "
            "the calls cannot be trusted. Give the step `sample: {sampler: tempering}`."
        )
    if not condition.draws.converged:
        yield from (f"In '{name}': {text}" for text in condition.draws.findings)


def _findings(contrast: Contrast) -> Iterator[str]:
    sites = [f"{one} (×{contrast.changes[one].fold:.3g})" for one in contrast.sites]
    if sites:
        yield f"In '{contrast.name}' the data point to a change of {listing(sites)}."
    else:
        yield f"In '{contrast.name}' no enzyme is shown to have changed {contrast.margin:g}-fold."
    if hidden := [one for one, own in contrast.changes.items() if own.verdict == "undetermined"]:
        yield f"The data cannot tell whether {listing(hidden, 20)} changed in '{contrast.name}'."


def _panels(contrast: Contrast) -> tuple[Panel, Panel]:
    names, changes = list(contrast.changes), list(contrast.changes.values())
    ranges = np.transpose([(one.fold, one.lower, one.upper) for one in changes])
    verdicts = np.array([one.verdict for one in changes])
    groups = {one: np.where(verdicts == one, ranges, np.nan) for one in VERDICTS}
    folds = forest(
        contrast.name, "fold change", names, groups, (1 / contrast.margin, contrast.margin)
    )
    scores = [one.score or 0.0 for one in changes[::-1]]
    bars = Series(label="", x=scores, y=np.arange(len(names)), style="bars")
    return folds.replace(x_scale="log"), Panel(
        title=contrast.name, x_label="control-analysis score", y_ticks=folds.y_ticks, series=(bars,)
    )
