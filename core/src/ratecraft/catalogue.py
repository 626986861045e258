"""Which standard package has which component, for messages where it is not installed."""

STANDARD = {
    "authoring": "init schema new-plugin",
    "dask": "dask",
    "engine": "engine",
    "finite-field": "calls discretise infer-network dynamics bnet gfn sbml-qual graphml .bnet .bn "
    ".gfn",
    "functions": "function",
    "identifiability": "intervals profile structure predict design bootstrap compare",
    "kinfer": "increments ranges",
    "likelihood": "gaussian least-squares",
    "metabolic": "steady-state control perturbation",
    "optimizers": "fit hopping multistart ga pso sa scatter cmaes de scipy trust-region",
    "petab": "petab",
    "report": "png report",
    "robustness": "temporal-logic oscillation settling fold-change adaptation target-curve "
    "output robustness compare-designs synthesis sensitivity scan",
    "samplers": "sample mixture metropolis adaptive-metropolis tempering hmc emcee",
    "sbml": "combine sbml .omex .sedx .sbex .zip .xml .sbml",
    "tables": "csv excel .csv .tsv .txt .xlsx .xlsm .xls",
    "tellurium": "antimony roadrunner .ant",
    "text": "kin ode .kin .ode",
    "workbench": "ui",
}
"""By plugin: the names of its components, and the suffixes of the files that it reads."""


def owner(name: str) -> str | None:
    return next((plugin for plugin, names in STANDARD.items() if name in names.split()), None)


def advice(name: str) -> str:
    """A sentence, with a leading space, that names the package. Empty if none is known."""
    plugin = owner(name)
    return f" The package ratecraft-{plugin} supplies it, as does `ratecraft`." if plugin else ""
