"""A small problem whose likelihood is known in closed form.

In a cell of size 2, dA/dt = supply - k A, with supply = 2 dose and A = a0 at the start.
"""

import pytest

import ratecraft as rc
from ratecraft import registry
from ratecraft.formats import ModelWriter, ProblemSource
from ratecraft.objective import Objective
from ratecraft.problem import Problem

MODEL = rc.Model(
    compartments=[{"name": "cell", "size": 2}],
    species=[{"name": "A", "compartment": "cell", "initial": "a0"}],
    parameters=[
        {"name": name, "value": value}
        for name, value in {"k": 0.5, "dose": 1, "supply": "2*dose", "a0": 3}.items()
    ],
    reactions=[
        {"name": "make", "products": [{"species": "A"}], "rate": "cell*supply"},
        {"name": "lose", "reactants": [{"species": "A"}], "rate": "cell*k*A"},
    ],
)
OBSERVABLES = "observableId|observableFormula|noiseFormula\ny|A|0.5"
TABLES = {
    1: {
        "parameter": "parameterId|parameterScale|lowerBound|upperBound|nominalValue|estimate\n"
        "k|log10|0.01|10|0.5|1",
        "observable": OBSERVABLES,
        "measurement": "observableId|simulationConditionId|time|measurement\ny|c|1|3.5",
        "condition": "conditionId\nc",
    },
    2: {
        "parameter": "parameterId|lowerBound|upperBound|nominalValue|estimate\nk|0.01|10|0.5|true",
        "observable": OBSERVABLES,
        "measurement": "observableId|experimentId|time|measurement\ny||1|3.5",
    },
}


@pytest.fixture
def model():
    return MODEL


@pytest.fixture
def write(tmp_path):
    """Writes the problem with some tables replaced. `|` stands for a tab, and a list for files."""

    def write(version=1, model=MODEL, **tables):
        sbml = (
            model if isinstance(model, str) else registry.create(ModelWriter, "sbml").write(model)
        )
        (tmp_path / "model.xml").write_text(sbml)
        lists = {}
        for kind, texts in (TABLES[version] | tables).items():
            texts = texts if isinstance(texts, list) else [texts]
            lists[kind] = [f"{kind}{index or ''}.tsv" for index in range(len(texts))]
            for name, text in zip(lists[kind], texts, strict=True):
                (tmp_path / name).write_bytes(text.replace("|", "\t").encode())
        if version == 1:
            head = f"parameter_file: {lists.pop('parameter')}\nproblems:\n- sbml_files: [model.xml]"
        else:
            head = "model_files:\n  m: {location: model.xml, language: sbml}"
        body = "".join(f"{'  ' * (version == 1)}{k}_files: {files}\n" for k, files in lists.items())
        (tmp_path / "problem.yaml").write_text(f"format_version: {version}\n{head}\n{body}")
        return tmp_path / "problem.yaml"

    return write


@pytest.fixture
def read():
    """Without the library's validation, which takes seconds."""
    return registry.create(ProblemSource, "petab", {"lint": False}).read


@pytest.fixture
def bind():
    objective = registry.create(Objective, "gaussian")
    return lambda study: Problem(study, objective, registry.create(rc.Simulator, "engine"))
