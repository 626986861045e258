"""The starts that neither the model nor the configuration gives."""

import math

from ratecraft.dataset import Dataset
from ratecraft.errors import listing
from ratecraft.experiment import Experiment
from ratecraft.expression import ZERO, Expr, symbol
from ratecraft.model import Model
from ratecraft.naming import resembling, unused
from ratecraft.parameters import EstimatedParameter
from ratecraft.plan import target_name
from ratecraft.study import Study
from ratecraft_likelihood.matching.columns import Course, courses


def variables(model: Model) -> list[str]:
    """Species, and whatever else a rate rule moves, unless a formula or an input gives it."""
    kinds = {rule.target: rule.kind for rule in model.rules}
    names = dict.fromkeys([*(species.name for species in model.species), *kinds])
    driven = {signal.name for signal in model.inputs}
    return [name for name in names if kinds.get(name, "rate") == "rate" and name not in driven]


def with_starts(model: Model, dataset: Dataset, listed: set[str], taken: set[str]) -> Study:
    """A study that estimates the missing starts of measured variables, but for `listed` ones.

    A reading of exactly 0 at the start time records that none was added, and is taken as known.
    """
    given, rows = model.starts, dataset.measurements
    missing = [name for name in variables(model) if given[name] is None and name not in listed]
    measured: dict[tuple[str, int], tuple[Expr, Course]] = {}
    for index, column in enumerate(dataset.observables):
        form = column.formula
        if form.op in ("symbol", "amount", "concentration") and target_name(form) in missing:
            for number, course in courses(dataset, index).items():
                measured.setdefault((target_name(form), number), (form, course))

    parameters, experiments = [], []
    unmeasured: dict[str, list[str]] = {}
    absent: dict[str, list[str]] = {}
    signed = {rule.target for rule in model.rules}
    for number, experiment in enumerate(dataset.experiments):
        initial = dict(experiment.initial)
        settled = {*map(target_name, initial), *(signal.name for signal in experiment.inputs)}
        reset = {target_name(target) for one in experiment.periods for target in one.changes}
        for name in (name for name in missing if name not in settled):
            if (name, number) not in measured or name in reset:
                unmeasured.setdefault(name, []).append(experiment.name)
                continue
            form, course = measured[name, number]
            if course.times[0] == experiment.periods[0].start and course.values[0] == 0:
                absent.setdefault(name, []).append(experiment.name)
                continue
            own = name
            if len(dataset.experiments) > 1 or not form.name:
                own = unused(resembling(f"{name}_start_{experiment.name}").rstrip("_"), taken)
                taken.add(own)
                initial[form] = symbol(own)
            size = abs(course.values).max() or abs(rows.value).max() or 1.0
            parameters.append(_start(own, course, size, experiment, name in signed))
        experiments.append(experiment.replace(initial=initial))

    count = len(experiments)
    notes = [
        *_note("With no given or measured start, so starting at 0", unmeasured, count),
        *_note("Measured as exactly 0 at the start time, so starting at 0", absent, count),
        *_note("Starts estimated, since none was given", {one.name: [] for one in parameters}, 0),
    ]
    at_zero = (unmeasured | absent).keys() - {species.name for species in model.species}
    return Study(
        model=model.with_values(dict.fromkeys(at_zero, ZERO)) if at_zero else model,
        dataset=dataset.replace(experiments=experiments).noting(*notes),
        parameters=tuple(parameters),
    )


def _start(
    name: str, course: Course, size: float, experiment: Experiment, is_signed: bool
) -> EstimatedParameter:
    first = float(course.values[0])
    lower, upper = -10 * size if is_signed and course.values.min() < 0 else 0.0, 10 * size
    is_late = experiment.periods[0].start < course.times[0] < math.inf
    if is_late and first > size / 2:  # it may have fallen a long way before it was first measured
        lower, upper = lower * 100 or size / 1e6, size * 1e3
    first = max(first, lower)
    return EstimatedParameter(
        name=name,
        lower=lower,
        upper=upper,
        scale="log" if lower > 0 else "linear",
        nominal=first,
        start=first,
    )


def _note(text: str, cases: dict[str, list[str]], experiments: int) -> list[str]:
    names = [
        name if len(where) == experiments else f"{name} (in {listing(where, 3)})"
        for name, where in cases.items()
    ]
    return [f"{text}: {listing(names)}."] if names else []
