import math

import pytest

import ratecraft as rc


@pytest.fixture
def problem(tmp_path):
    def problem(header, seconds, **keys):
        (tmp_path / "data.csv").write_text(f"{header},A\n2,{math.exp(-1.2)}")
        model = rc.load_model("A -> : k\nA = 1").replace(time_unit=seconds)
        given = {"model": model, "data": tmp_path / "data.csv", "objective": "least-squares"}
        return rc.load_problem(given | keys)

    return problem


@pytest.mark.parametrize(
    ("header", "seconds", "told", "time", "note"),
    [
        ("Time (h)", 60, None, 120, "converted from h to min"),
        ("Days", 3600, None, 48, "converted from Days to h"),
        ("time_min", None, "s", 120, "converted from min to s"),
        ("Time (min)", 1, "seconds", 120, "converted from min to s"),
        ("Time (min)", 1, "min", 2, "Times are in min"),
        ("Time [Minutes]", 60, None, 2, "as the model's are"),
        ("Time (h)", None, None, 2, "taken as the model's unit"),
        ("Time (cycles)", 60, "cycles", 2, "taken as the model's unit"),
    ],
)
def test_times_are_brought_to_the_unit_of_the_model(problem, header, seconds, told, time, note):
    found = problem(header, seconds, time_unit=told)
    assert found.objective([1.2 / time]) == pytest.approx(0, abs=1e-10)
    assert note in " ".join(found.study.dataset.notes)


@pytest.mark.parametrize(
    ("header", "seconds", "told", "cause"),
    [
        ("Time (min)", 1, None, "data.csv: times are in min, but the model's are in s"),
        ("Time (Stunden)", 60, None, "times are in Stunden, but the model's are in min"),
        ("Time (h)", None, "mn", "time_unit: 'mn' is none of"),
    ],
)
def test_a_doubtful_unit_is_refused(problem, header, seconds, told, cause):
    with pytest.raises(rc.InputError, match=cause):
        problem(header, seconds, time_unit=told)


def test_a_converted_time_does_not_slip_before_an_event(tmp_path):
    (tmp_path / "data.csv").write_text("Time (h),A\n4.1,1\ninf,0")
    given = {"model": "A -> : k\nA = 1", "data": tmp_path / "data.csv", "time_unit": "min"}
    assert rc.load_problem(given).study.dataset.measurements.time.tolist() == [246, math.inf]
