"""Which parameters a study estimates, and within which bounds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ratecraft import registry
from ratecraft.assembly.bounds import covering, guess_bounds
from ratecraft.assembly.formulas import Reader
from ratecraft.assembly.starts import variables, with_starts
from ratecraft.configuration import Configuration
from ratecraft.dataset import Dataset
from ratecraft.editing import constants, start_values, values_set
from ratecraft.errors import InputError, listing, suggest
from ratecraft.expression import Expr, symbols
from ratecraft.model import Model
from ratecraft.objective import Objective
from ratecraft.parameters import EstimatedParameter
from ratecraft.plan import target_name
from ratecraft.settings import ParameterSettings
from ratecraft.study import Study


def unknowns(
    model: Model, dataset: Dataset, configuration: Configuration, as_read: Model
) -> tuple[Study, list[str]]:
    """The study with its unknown starts, and the other names that it must estimate unasked.

    `as_read` is the model before the configuration changed it.
    """
    used = symbols(*(formula for _, formula in model.formulas()), *_formulas(dataset))
    known, columns = set(model.names), {column.name for column in dataset.observables}
    for name in (columns - known).intersection(symbols(*(o.formula for o in dataset.observables))):
        with configuration.at("observables"):
            raise InputError(f"a formula cannot use the column '{name}': write its formula out")
    known = known.union(columns, *dataset.placeholders)
    new = [name for name in used if name not in known]

    settled = _set_everywhere(dataset) | {*variables(model), *(one.name for one in model.inputs)}
    settled |= {rule.target for rule in model.rules}
    given = {name: value for name, value in model.starts.items() if name not in settled}
    names = [name for name in used if name in given and given[name] is None]
    listed = configuration.parameters
    if set(names).isdisjoint(as_read.names) and all(o.fixed is not None for o in listed.values()):
        free = given.keys() - configuration.initial.keys()
        names = [*(name for name in _rate_parameters(model) if name in free), *names]
    return with_starts(model, dataset, set(listed), {*known, *new, *listed}), names + new


def _formulas(dataset: Dataset) -> Iterator[Expr]:
    for column in dataset.observables:
        yield from filter(None, (column.formula, column.noise))
    for placeholders in dataset.placeholders:
        yield from placeholders.values()
    for one in dataset.experiments:
        yield from (value for _, value in values_set(one))
        yield from (value for signal in one.inputs for value in signal.values)


def _set_everywhere(dataset: Dataset) -> set[str]:
    return set.intersection(
        *(
            {*map(target_name, one.initial), *(signal.name for signal in one.inputs)}
            for one in dataset.experiments
        )
    )


def _rate_parameters(model: Model) -> list[str]:
    """The constants with a number as value that a rate depends on, directly or through formulas."""
    fixed = constants(model)
    formulas = fixed | model.definitions
    front = [reaction.rate for reaction in model.reactions]
    front += [rule.formula for rule in model.rules if rule.kind != "assignment"]
    reached: set[str] = set()
    while front:
        found = set(symbols(*front)) - reached
        reached |= found
        front = [formula for name in found if (formula := formulas.get(name))]
    return [
        one.name
        for one in model.parameters
        if one.name in reached and one.name in fixed and one.value and not symbols(one.value)
    ]


def estimating(
    study: Study, unasked: Sequence[str], configuration: Configuration, objective: Objective
) -> Study:
    """The completed study under the section `parameters`, which also estimates `unasked`."""
    listed, reader = configuration.parameters, Reader(configuration, study.model)
    overridden = _set_everywhere(study.dataset)
    for name in listed.keys() & reader.names:
        with configuration.at("parameters", name):
            reader.require_settable(name)
            if name in overridden:
                raise InputError(f"every condition sets '{name}', so this would have no effect")
    present = set(study.parameter_names)
    wanted = [*(name for name in listed if name in reader.names or name in unasked), *unasked]
    added = [name for name in dict.fromkeys(wanted) if name not in present]
    values = start_values(study.model)
    hints = values | {name: one.start for name, one in listed.items() if one.start is not None}
    unbounded = [
        n for n in added if n not in listed or not (listed[n].bounds or listed[n].fixed is not None)
    ]
    guessed = guess_bounds(study, unbounded, hints)
    for name in guessed.keys() & listed.keys():
        if prior := listed[name].prior:
            guessed[name] = covering(prior, *guessed[name])
    parameters = [
        _bounded(
            {"name": name, "nominal": values.get(name), "start": values.get(name)},
            guessed.get(name, (-math.inf, math.inf)),  # the settings follow
        )
        for name in added
    ]
    study = objective.complete(study.replace(parameters=(*parameters, *study.parameters)))
    for name in listed.keys() - {*present, *added, *study.parameter_names}:
        with configuration.at("parameters", name):
            hint = suggest(name, {*reader.settable, *study.parameter_names})
            raise InputError(f"there is no '{name}' in the model or in any formula.{hint}")
    study = _with_settings(study, listed, configuration)
    return _with_proposals(study, [n for n in study.parameter_names if n in guessed], configuration)


def _bounded(fields: Mapping[str, Any], bounds: Sequence[float]) -> EstimatedParameter:
    """A parameter with new bounds, on the scale that suits them. A start outside is dropped."""
    lower, upper = bounds
    changes = {"lower": lower, "upper": upper, "scale": "log" if lower > 0 else "linear"}
    is_outside = fields["start"] is not None and not lower <= fields["start"] <= upper
    return EstimatedParameter(**{**fields, **changes} | ({"start": None} if is_outside else {}))


def _with_settings(
    study: Study, listed: Mapping[str, ParameterSettings], configuration: Configuration
) -> Study:
    parameters = []
    for parameter in study.parameters:
        if (given := listed.get(parameter.name)) is None:
            parameters.append(parameter)
        elif given.fixed is None:
            with configuration.at("parameters", parameter.name):
                parameters.append(_set(parameter, given))
    fixed = {name: one.fixed for name, one in listed.items() if one.fixed is not None}
    return study.replace(
        model=study.model.with_values(fixed) if fixed else study.model, parameters=parameters
    )


def _set(parameter: EstimatedParameter, given: ParameterSettings) -> EstimatedParameter:
    if given.bounds:
        parameter = _bounded(dict(parameter), given.bounds)
    changes = {key: getattr(given, key) for key in ("scale", "start", "prior")}
    changes["nominal"] = given.start if parameter.nominal is None else None
    return parameter.replace(**{key: one for key, one in changes.items() if one is not None})


def _with_proposals(study: Study, names: list[str], configuration: Configuration) -> Study:
    """Lets plugins improve on guessed bounds, and notes which bounds were not the user's."""
    if not names:
        return study
    answers = registry.plugin_manager().hook.ratecraft_propose_bounds(study=study, names=names)
    proposed = {name: one[name] for one in reversed(answers) for name in names if name in one}
    parameters = [
        _bounded(dict(one), proposed[one.name]) if one.name in proposed else one
        for one in study.parameters
    ]
    note = f"Estimated within bounds that Ratecraft chose: {listing(names)}."
    dataset = study.dataset.replace(notes=(*study.dataset.notes, note))
    own = {name: one for name, one in configuration.parameters.items() if name in proposed}
    return _with_settings(study.replace(dataset=dataset, parameters=parameters), own, configuration)
