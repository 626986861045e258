import pytest

import ratecraft as rc
from studies import decay, table, write_study


def test_rounds_agree_along_a_valley_of_exact_fits(tmp_path):
    data = table("time,x", lambda t: [2 + decay(t, 8)], range(11))
    study = write_study(tmp_path, "objective: least-squares", "dx/dt = b - k1*k2*x", data, "ode")
    fit = rc.run(study, tmp_path / "run").summary["fit"]
    assert fit["stopped"] == "repeated"
    assert fit["distinct_optima"] < 5
    assert fit["parameters"]["k1"] * fit["parameters"]["k2"] == pytest.approx(0.3)
