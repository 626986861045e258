"""What a report leads with."""

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

import numpy as np
from markupsafe import Markup

from ratecraft.errors import RatecraftError, listing
from ratecraft.problem import Problem
from ratecraft.run_result import RunResult
from ratecraft_report.markup import tag
from ratecraft_report.parts import sentences

_UNFINISHED = {"running": "has not finished", "interrupted": "was interrupted", "failed": "failed"}


def of_run(run: RunResult) -> Iterator[Markup]:
    record = run.record
    if words := _UNFINISHED.get(record.get("status", "")):
        warning = f"This run {words}, so its results are incomplete. {record.get('error', '')}"
        yield tag("p", warning, class_="alert")
    if fit := run.steps.get("fit"):
        with suppress(RatecraftError, KeyError):  # the model's section says why it cannot be read
            estimates = cast(dict[str, float], fit.summary["parameters"])
            yield tag("p", " ".join(_the_fit(run.problem, estimates)), class_="lead")
    groups = {label: step.findings for label, step in run.steps.items()}
    groups["notes"] = tuple(run.summary.get("notes", ()))
    entries = [
        part
        for label, findings in groups.items()
        if findings
        for part in (tag("dt", heading(label)), tag("dd", sentences(findings)))
    ]
    yield tag("dl", entries, class_="findings") if entries else tag("p", "No step had a remark.")


def heading(label: str) -> str:
    return label.replace("-", " ").capitalize()


def _the_fit(problem: Problem, estimates: dict[str, float]) -> Iterator[str]:
    data = problem.study.dataset
    rows, conditions = data.measurements, len(data.experiments)
    source = f" from {_count(len(rows), 'measurement')}" if len(rows) else ""
    setting = f" in {conditions:,} conditions" if conditions > 1 else ""
    yield f"The fit estimated {_count(len(estimates), 'parameter')}{source}{setting}."
    with suppress(RatecraftError):  # an objective need not predict
        predictions = problem.predict([estimates[name] for name in problem.parameter_names])
        shares = {}
        for index, observable in enumerate(data.observables):
            pair = np.array([rows.value, predictions])[:, rows.observable == index]
            with np.errstate(all="ignore"):
                measured, predicted = (
                    pair if observable.transformation == "linear" else np.log(pair)
                )
            if len(measured) > 1 and measured.var() > 0 and np.isfinite(predicted).all():
                shares[observable.name] = 1 - np.mean((measured - predicted) ** 2) / measured.var()
        if shares:
            yield _closeness(shares)


def _closeness(shares: dict[str, float]) -> str:
    """From each observable's coefficient of determination."""
    worst = min(shares, key=shares.__getitem__)
    if failing := [name for name, share in shares.items() if share <= 0]:
        return f"The model is no closer to the data than their mean is for {listing(failing, 5)}."
    least, most = (f"{np.floor(1000 * pick(shares.values())) / 10:g} %" for pick in (min, max))
    if len(shares) == 1:
        return f"The model accounts for {least} of the variance in '{worst}'."
    return f"The model accounts for {least} ('{worst}') to {most} of each observable's variance."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
