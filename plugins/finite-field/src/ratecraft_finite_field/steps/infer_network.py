"""The step `infer-network`."""

import math
from dataclasses import replace

import numpy as np

from ratecraft.errors import InputError, listing
from ratecraft.result import StepResult
from ratecraft.step import Context
from ratecraft_finite_field.expression.courses import Courses
from ratecraft_finite_field.field import order_for
from ratecraft_finite_field.inference import wirings
from ratecraft_finite_field.inference.search import Search
from ratecraft_finite_field.inference.transitions import Transitions, held_by_name
from ratecraft_finite_field.steps import inputs, outcome
from ratecraft_finite_field.steps.options import Design, InferNetwork

SUPPLIERS = ("calls", "discretise")

_INTERPOLATING = ("laubenbacher-stigler", "lagrange", "probabilistic-lagrange")
_FEW_LEVELS = 9  # whole numbers that span no more are taken for levels, and not for counts
_CONVERTED = 1024  # states, up to which a univariate form is also given gene by gene


def check(step: InferNetwork, context: Context) -> None:
    if not inputs.follows(context, *SUPPLIERS):
        _transitions(step, context)


def run(step: InferNetwork, context: Context) -> StepResult:
    data = _transitions(step, context)
    with inputs.about_data(context):
        if step.method in _INTERPOLATING:
            result = _interpolated(step, data)
        else:
            search = Search(data, step.max_inputs, rng=context.rng, progress=context.progress)
            result = outcome.of_search(_searched(step, search), search, data)
    about = {"field": data.field, "method": step.method, "transitions": len(data)}
    return result.merged(StepResult(summary=about, findings=data.notes))


def _searched(step: InferNetwork, search: Search) -> wirings.Inferred:
    match step.method:
        case "best-fit":
            return wirings.best_fit(search, step.penalty)
        case "reveal":
            return wirings.reveal(search)
        case "minimal-sets":
            return wirings.minimal_sets(search)
        case "probabilistic":
            return wirings.probabilistic(search, step.predictors)
    return wirings.sparsest(search)


def _interpolated(step: InferNetwork, data: Transitions) -> StepResult:
    from ratecraft_finite_field.inference import interpolants
    from ratecraft_finite_field.univariate import mixture

    findings = [
        "An interpolant is one of many networks that give these data, and its links need not be "
        "real. The method sparsest looks for those that the data support."
    ]
    if step.method == "laubenbacher-stigler":
        network = interpolants.laubenbacher_stigler(data, step.term_order)
        return outcome.of_network(network).merged(StepResult(summary={}, findings=tuple(findings)))
    if step.method == "lagrange":
        candidates, correlations = [interpolants.lagrange(data, step.modulus)], np.ones(1)
    else:
        candidates, correlations = interpolants.lagrange_by_series(data, step.modulus)
    weights = correlations.clip(min=0)
    if not weights.any():
        raise InputError("no series gives an interpolant that correlates with the data")
    weights /= weights.sum()
    if left_out := (~interpolants.whole(data)).sum():
        findings.append(f"{left_out} transition(s) with a missing or held gene are left out.")
    result = StepResult(summary={})
    if data.field ** len(data.genes) <= _CONVERTED:
        drawn = [one for one, weight in zip(candidates, weights, strict=True) if weight]
        result = outcome.of_network(mixture(drawn, weights[weights > 0].tolist()))
    else:
        exponent = len(data.genes) * math.log10(data.field)
        findings.append(
            f"There are about 10^{exponent:.0f} states, too many to turn the polynomial into a "
            "rule for each gene, so no regulators are listed."
        )
    return result.merged(outcome.of_univariate(candidates, correlations, weights, findings))


def _transitions(step: InferNetwork, context: Context) -> Transitions:
    supplied = [result for name, result in context.results.items() if name in SUPPLIERS]
    notes: list[str] = []
    if supplied:
        levels, field = Courses.of_arrays(supplied[-1].arrays), int(supplied[-1].arrays["field"])
        if step.field not in (None, field):
            raise InputError(f"`field` is {step.field}, but the step before gave {field} levels")
    else:
        measured, notes = inputs.courses(context, Design())
        with inputs.about_data(context):
            levels, field = _levels(measured, step.field, notes)
    held = held_by_name(levels, field)
    for given, level in ((step.knockouts, 0), (step.overexpressions, field - 1)):
        for condition, genes in given.items():
            held.setdefault(condition, {}).update(dict.fromkeys(genes, level))
    if held:
        cases = [
            f"{gene} at {v} in '{key}'" for key, one in held.items() for gene, v in one.items()
        ]
        notes.append(f"A series says nothing of the rule of a gene held in it: {listing(cases)}.")
    with inputs.about_data(context):
        data = Transitions.of(levels, field, held, step.max_gap)
    return replace(data, notes=(*notes, *data.notes))


def _levels(measured: Courses, field: int | None, notes: list[str]) -> tuple[Courses, int]:
    values = measured.values
    low, high = np.nanmin(values), np.nanmax(values)
    if not (values % 1 > 0).any():
        if high - low < _FEW_LEVELS:
            field = field or order_for(int(high - low) + 1)
        if field and low >= 0 and high < field:
            return measured, field
        if field and high - low == field - 1:
            notes.append(f"The values {low:g} to {high:g} stand for the levels 0 to {field - 1}.")
            return replace(measured, values=values - low), field
        if field and (high - low < _FEW_LEVELS or (measured.are_levels(field)).mean() > 0.5):
            row, gene = np.argwhere((values < 0) | (values >= field))[0]
            time = measured.time[row]
            raise InputError(
                f"'{measured.genes[gene]}' is {values[row, gene]:g} at time {time:g}, "
                f"but the levels of `field: {field}` are 0 to {field - 1}. Correct either, or put "
                "the step `discretise` first"
            )
    field = field or 2
    notes.append(
        f"Each gene's values were cut into {field} levels by k-means. The step `discretise` shows "
        "the thresholds, and has other cuts."
    )
    return measured.discretised(field)[0], field
