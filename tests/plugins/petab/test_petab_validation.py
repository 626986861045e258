import subprocess
import sys

import pytest

import ratecraft as rc
from ratecraft_petab.components import PetabSource

PARAMETERS = "parameterId|parameterScale|lowerBound|upperBound|nominalValue|estimate\n"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RATECRAFT_CACHE", str(tmp_path / "cache"))


def test_a_pass_is_silent_and_remembered_until_a_file_changes(write, monkeypatch, capfd):
    observable = "observableId|observableFormula|noiseFormula\ny|A**2 + log(A, 3)|0.5"
    path = write(observable=observable)
    PetabSource().read(path)
    assert capfd.readouterr() == ("", "")

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        PetabSource().read(path)

    write(observable=observable, parameter=f"{PARAMETERS}k|lin|0|1|1|1\nkk|lin|0|1|1|1")
    with pytest.raises(rc.InputError, match=r"problem.yaml: the petab library .*kk"):
        PetabSource().read(path)
    assert capfd.readouterr() == ("", "")


def test_a_parameter_of_rows_with_no_value_is_no_fault(write):
    path = write(
        parameter=f"{PARAMETERS}sd|lin|0|1|1|1",
        observable="observableId|observableFormula|noiseFormula\ny|A|noiseParameter1_y",
        measurement="observableId|simulationConditionId|time|measurement|noiseParameters\n"
        "y|c|1|3|0.1\ny|c|2||sd",
    )
    assert len(PetabSource().read(path).dataset.measurements) == 1


def test_noise_may_name_its_observable(write):
    path = write(observable="observableId|observableFormula|noiseFormula\ny|A|0.1 + 0.2*y")
    assert str(PetabSource().read(path).dataset.observables[0].noise) == "0.1 + 0.2*y"


def test_unnamed_row_numbers_are_no_fault(write):
    path = write(measurement="|observableId|simulationConditionId|time|measurement\n0|y|c|1|3.5")
    assert PetabSource().read(path).dataset.measurements.value.tolist() == [3.5]


def test_version_2_is_validated_too(write):
    path = write(
        2,
        condition="conditionId|targetId|targetValue\nc|A|2*A",
        experiment="experimentId|time|conditionId\ne|0|c",
    )
    with pytest.raises(rc.InputError, match=r"the petab library .*start of experiment e"):
        PetabSource().read(path)


def test_our_own_message_comes_first(write):
    with pytest.raises(rc.InputError, match=r"parameter.tsv, line 2"):
        PetabSource().read(write(parameter=f"{PARAMETERS}k|lin|x|1|1|1"))


def test_reading_imports_no_heavy_library(write):
    program = (
        "import sys, pathlib, ratecraft_petab.fitted, ratecraft_petab.components as petab;"
        "petab.PetabSource(lint=False).read(pathlib.Path(sys.argv[1]));"
        "assert not {'petab', 'pandas', 'sympy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, write()], check=True)
