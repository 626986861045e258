import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecraft.search import BatchFunction
from ratecraft.search.local import minimize

SHAPE = np.array([[3.0, 1, 0.5], [1, 2, -0.5], [0.5, -0.5, 1]])
BOWL = BatchFunction(lambda x: np.vecdot(x, x @ SHAPE), [(-10, 10)] * 3)


@given(st.integers(0, 10**6))
def test_each_row_keeps_its_own_parameters_fixed(seed):
    rng = np.random.default_rng(seed)
    starts, fixed = rng.uniform(-2, 2, (5, 3)), rng.random((5, 3)) < 0.5
    found = minimize(BOWL, starts, fixed, tolerance=1e-10)
    assert found.converged.all()
    for start, held, point in zip(starts, fixed, found.points, strict=True):
        free = np.linalg.solve(SHAPE[~held][:, ~held], -SHAPE[~held][:, held] @ start[held])
        assert (point[held] == start[held]).all()
        assert point[~held] == pytest.approx(free, abs=1e-3)


def test_a_row_goes_on_for_as_long_as_it_is_given_starts():
    def follow(row, end):
        return end.point + np.array([1, 0, 0]) if end.point[0] < row else None

    found = minimize(BOWL, np.zeros((4, 3)), [True, False, False], follow=follow)
    assert found.points[:, 0].tolist() == [0, 1, 2, 3]
    assert found.values == pytest.approx(np.arange(4) ** 2 / np.linalg.inv(SHAPE)[0, 0], abs=1e-3)


def test_a_row_that_cannot_be_solved_harms_no_other():
    holed = BatchFunction(lambda x: np.where(x[:, 0] > 1, np.nan, x[:, 0] ** 2), [(-10, 10)])
    found = minimize(holed, [[5], [-5]])
    assert found.values == pytest.approx([np.inf, 0], abs=1e-4)
    assert found.converged.tolist() == [False, True]
