"""Parameters for the noise that a study does not describe."""

import numpy as np

from ratecraft.arrays import Ints
from ratecraft.dataset import Dataset
from ratecraft.expression import symbol
from ratecraft.naming import resembling, unused
from ratecraft.parameters import EstimatedParameter
from ratecraft.study import Study
from ratecraft_likelihood.roles import Roles

FLOOR, TYPICAL, CEILING = 1e-6, 0.1, 100.0
"""Of an estimated level, relative to the data's size. The floor lies above a solver's error."""


def data_size(dataset: Dataset, rows: Ints) -> float:
    """The largest of these values, or of all if these are zeros. A logarithm's size is 1."""
    data = dataset.measurements
    is_logged = np.array([one.transformation != "linear" for one in dataset.observables])
    sizes = np.where(is_logged[data.observable], 1.0, np.abs(data.value))
    return float(sizes[rows].max(initial=0) or sizes.max() or 1.0)


def with_noise_levels(study: Study) -> Study:
    """Gives `sigma_NAME` as noise to each observable with rows that have none.

    If the study estimates that name and uses it nowhere, that is the level, with its own bounds.
    """
    dataset, data = study.dataset, study.dataset.measurements
    lacking = np.unique(data.observable[dataset.lacks_noise]).tolist()
    if not lacking:
        return study
    taken = Roles(study).used | set(study.model.names).difference(study.parameter_names)
    taken |= {observable.name for observable in dataset.observables}
    taken |= {name for given in dataset.placeholders for name in given}
    observables, parameters = list(dataset.observables), list(study.parameters)
    for index in lacking:
        name = unused("sigma_" + resembling(observables[index].name).strip("_"), taken)
        taken.add(name)
        observables[index] = observables[index].replace(noise=symbol(name))
        if name not in study.parameter_names:
            size = data_size(dataset, np.flatnonzero(data.observable == index))
            lower, nominal, upper = FLOOR * size, TYPICAL * size, CEILING * size
            parameters.append(
                EstimatedParameter(
                    name=name, lower=lower, upper=upper, scale="log", nominal=nominal
                )
            )
    return study.replace(dataset=dataset.replace(observables=observables), parameters=parameters)
