from typing import ClassVar

import numpy as np
import pytest

from decay_study import problem
from ratecraft.batches import in_chunks
from ratecraft.errors import InputError, UnsupportedError
from ratecraft.objective import Objective, Score

pytestmark = pytest.mark.filterwarnings("error")

MATRIX = np.array([[4.0, 1.0], [1.0, 3.0]])


class Bowl(Score):
    """A third party's score, which has only values and fails where the first is negative."""

    def __init__(self, matrix):
        self.matrix = matrix

    def value(self, sets, options):
        return np.where(
            sets[:, 0] < 0, np.inf, np.einsum("si,ij,sj->s", sets, self.matrix, sets) / 2
        )


def bowl(matrix=MATRIX):
    class Quadratic(Objective):
        name: ClassVar[str] = "quadratic"

        def bind(self, study, simulator):
            return Bowl(matrix)

    return problem(["A"], ["k", "A0"], objective=Quadratic())


def test_a_score_without_derivatives_gets_them_by_differences():
    sets = np.array([[1.0, 2.0], [3.0, -0.5], [-1.0, 1.0]])
    value, gradient, curvature = bowl().expand(sets)
    assert list(value) == [10, 16.875, np.inf]
    assert gradient[:2] == pytest.approx(sets[:2] @ MATRIX)
    assert curvature[:2] == pytest.approx(np.array([MATRIX, MATRIX]), rel=1e-6)
    assert np.isnan(gradient[2]).all()
    assert np.isnan(curvature[2]).all()
    np.testing.assert_array_equal(bowl().gradient(sets), gradient)


def test_differences_are_one_sided_beside_a_failure():
    assert bowl().gradient([0, 2]) == pytest.approx([2, 6], rel=1e-4)


def test_curvature_by_differences_is_never_negative():
    curvature = bowl(np.diag([4.0, -3.0])).expand([1, 2]).curvature
    assert curvature == pytest.approx(np.diag([4, 0]), abs=1e-6)


def test_one_set_gives_one_result_and_a_batch_an_array():
    fit = bowl()
    assert isinstance(fit.objective([1, 2]), float)
    assert fit.objective([[1, 2]]).shape == (1,)
    assert [part.shape for part in fit.expand([1, 2])] == [(), (2,), (2, 2)]


def test_a_score_need_offer_nothing_else():
    fit = bowl()
    assert fit.reduced() is fit
    assert list(fit.completed([1, 2])) == [1, 2]
    with pytest.raises(UnsupportedError, match="no likelihood"):
        fit.log_likelihood([1, 2])
    with pytest.raises(UnsupportedError, match="no predictions"):
        fit.predict([1, 2])


@pytest.mark.parametrize("x", [[1], [[1, 2, 3]], np.ones((2, 2, 2)), {"k": 1}, ["a", "b"]])
def test_other_shapes_are_refused(x):
    with pytest.raises(InputError, match="expected"):
        bowl().objective(x)


@pytest.mark.parametrize("count", [0, 3, 4, 9])
def test_chunks_cover_each_set_once(count):
    sets, seen = np.arange(2.0 * count).reshape(count, 2), []

    def compute(chunk):
        seen.append(len(chunk))
        return chunk[:, 0], 2 * chunk

    first, doubled = in_chunks(compute, 4, sets)
    assert (list(first), doubled.tolist()) == (list(sets[:, 0]), (2 * sets).tolist())
    assert sum(seen) == count
    assert max(seen) <= 4
