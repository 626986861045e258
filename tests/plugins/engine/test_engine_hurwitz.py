import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from pathways import text_model
from ratecraft_engine.hurwitz import is_hurwitz


@given(st.integers(1, 20), st.floats(0, 4), st.integers(0, 1000))
def test_it_passes_most_stable_matrices_and_no_other(size, stiffness, seed):
    rng = np.random.default_rng(seed)
    matrices = rng.normal(size=(40, size, size)) * (rng.random((40, size, size)) < 0.4)
    matrices = (matrices - np.diag(rng.random(size))) * rng.lognormal(0, stiffness, (40, 1, size))
    matrices /= np.abs(matrices).max(axis=(1, 2), keepdims=True)
    growth = rng.choice([-1, 1], 40) * 10 ** rng.uniform(-8, 0, 40)
    shifts = growth - np.linalg.eigvals(matrices).real.max(axis=1)
    passed = is_hurwitz((matrices + shifts[:, None, None] * np.eye(size)).T)
    assert not passed[growth > 0].any() and passed[growth < 0].mean() > 0.9


def test_a_batch_that_starts_on_its_roots_parts_at_the_hopf_point():
    model = text_model("X' = 1 - (b + 1)*X + X^2*Y\nY' = b*X - X^2*Y\nX = 1; Y = b; b = 1")
    b = np.arange(1.5, 2.5, 1 / 512) + 1 / 1024
    assert (rc.steady_state(model, {"b": b}).failed == (b > 2)).all()
