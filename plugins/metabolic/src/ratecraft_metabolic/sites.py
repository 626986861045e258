"""Which enzymes differ between two posteriors, and what the perturbation step reports of it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import listing
from ratecraft.result import Figure, Panel, Series, StepResult, Table
from ratecraft_metabolic.control_result import cell, forest
from ratecraft_metabolic.inference import Condition

_PAIRS = 100_000
_CALLS = ("increased", "decreased")
_VERDICTS = (*_CALLS, "undetermined", "unchanged")


class Change(NamedTuple):
    probability: float
    """Of a change beyond the margin, in the likelier direction."""
    fold: float
    lower: float
    upper: float
    probability_higher: float
    score: float | None
    verdict: str


class Comparison:
    """`changes` is ranked: by probability, and then by the least change that is credible."""

    def __init__(
        self,
        normal: Condition,
        perturbed: Condition,
        enzymes: Mapping[str, str],
        rng: np.random.Generator,
        margin: float,
        threshold: float,
        level: float,
    ) -> None:
        self.name, self._margin = perturbed.name, margin
        before, after = normal.draws.pooled, perturbed.draws.pooled
        pairs = rng.integers(len(before), size=_PAIRS), rng.integers(len(after), size=_PAIRS)
        with np.errstate(all="ignore"):
            shifts = np.log(perturbed.means / normal.means)
        changes = {}
        for enzyme, parameter in enzymes.items():
            at = normal.draws.names.index(parameter)
            folds = after[pairs[1], at] / before[pairs[0], at]
            up, down = float(np.mean(folds > margin)), float(np.mean(folds < 1 / margin))
            fold, lower, upper = np.quantile(
                folds, [0.5, (1 - level) / 2, (1 + level) / 2]
            ).tolist()
            verdict = "unchanged" if 1 / margin <= lower <= upper <= margin else "undetermined"
            changes[enzyme] = Change(
                *(max(up, down), fold, lower, upper, float(np.mean(folds > 1))),
                score(normal.responses[at], shifts),
                _CALLS[down > up] if max(up, down) >= threshold else verdict,
            )

        def rank(enzyme: str) -> tuple[float, float]:
            change = changes[enzyme]
            return change.probability, max(change.lower, 1 / change.upper)

        self.changes = {one: changes[one] for one in sorted(changes, key=rank, reverse=True)}
        self.sites = [one for one, change in self.changes.items() if change.verdict in _CALLS]

    def findings(self) -> Iterator[str]:
        sites = [f"{one} (×{self.changes[one].fold:.3g})" for one in self.sites]
        if sites:
            yield f"In '{self.name}' the data point to a change of {listing(sites)}."
        else:
            yield f"In '{self.name}' no enzyme is shown to have changed {self._margin:g}-fold."
        if hidden := [one for one, own in self.changes.items() if own.verdict == "undetermined"]:
            yield f"The data cannot tell whether {listing(hidden, 20)} changed in '{self.name}'."

    def panels(self) -> tuple[Panel, Panel]:
        names, changes = list(self.changes), list(self.changes.values())
        ranges = np.transpose([(one.fold, one.lower, one.upper) for one in changes])
        verdicts = np.array([one.verdict for one in changes])
        groups = {one: np.where(verdicts == one, ranges, np.nan) for one in _VERDICTS}
        folds = forest(self.name, "fold change", names, groups, (1 / self._margin, self._margin))
        scores = [one.score or 0.0 for one in changes[::-1]]
        bars = Series(label="", x=scores, y=np.arange(len(names)), style="bars")
        return folds.replace(x_scale="log"), Panel(
            title=self.name, x_label="control-analysis score", y_ticks=folds.y_ticks, series=(bars,)
        )


def score(responses: Floats, shifts: Floats) -> float | None:
    """The cosine between what a small rise of the enzyme would do, and what was seen."""
    usable = np.isfinite(responses) & np.isfinite(shifts)
    expected, seen = np.linalg.norm(responses[usable]), np.linalg.norm(shifts[usable])
    if expected < 1e-9 or seen == 0:
        return None
    return float(responses[usable] @ shifts[usable] / (expected * seen))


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


def report(
    conditions: Sequence[Condition],
    comparisons: Sequence[Comparison],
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
            for one in comparisons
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
            for one in comparisons
            for enzyme, change in one.changes.items()
        ),
    )
    panels = tuple(panel for one in comparisons for panel in one.panels())
    columns = [conditions[0].draws.names.index(parameter) for parameter in enzymes.values()]
    pooled = [one.draws.pooled for one in conditions]
    kept = min(map(len, pooled))
    draws = np.array([one[np.arange(kept) * len(one) // kept] for one in pooled])
    return StepResult(
        summary=summary | dict(rules),
        findings=tuple(chain(*map(_doubts, conditions), *(one.findings() for one in comparisons))),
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
