import pytest

from ratecraft.dataset import Dataset, Measurements

ROW = {"observable": [0], "time": [1], "value": [2]}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sd": [0]}, "needs a positive sd, not 0"),
        ({"sd": [-1]}, "needs a positive sd, not -1"),
        ({"sd": [float("inf")]}, "needs a positive sd, not inf"),
        ({"observable": [0.5]}, "whole numbers"),
    ],
)
def test_faulty_measurements_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        Measurements(**ROW | columns)


def test_two_observables_cannot_share_a_name():
    with pytest.raises(ValueError, match="more than one observable is named 'y'"):
        Dataset(observables=[{"name": "y", "formula": "A"}] * 2, measurements=ROW)
