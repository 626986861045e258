import math
import re

import numpy as np
import pytest

import ratecraft as rc

LINE = "dA/dt = a + 2*b; A = 0; a = 0.25; b = 0.5; c = 0"
UNIT = {"a": [0, 1], "b": [0, 1]}


def test_designs_with_other_outputs_and_parameters_are_ranked(run_step):
    other = {"model": "dZ/dt = -k*Z; Z = 1", "parameters": {"k": [0, 10]}}
    designs = {
        "line": {},
        "decay": other | {"specification": "eventually[0,1](Z < exp(-4))"},
        "hopeless": {"parameters.b": 0},
    }
    options = {"specification": "eventually[0,1](A > 2)", "max_evaluations": 20_000}
    result = run_step(LINE, UNIT, "compare-designs", designs=designs, **options)
    assert result.summary["ranking"] == ["decay", "line", "hopeless"]
    logs = [result.summary["designs"][name]["log10_fraction"] for name in designs]
    assert logs[:2] == pytest.approx(np.log10([0.25, 0.6]), abs=0.02) and logs[2] is None
    ratio = re.match(r"'decay' is (\S+) times as likely to work as 'line'", result.findings[0])
    assert float(ratio[1]) == pytest.approx(2.4, abs=0.1) and "chance" not in result.findings[0]


def test_sub_boxes_keep_to_their_verdicts(run_step):
    options = {"specification": "eventually[0,1](A > 2)", "boxes": 127, "draws": 1000}
    result = run_step(LINE, UNIT, "synthesis", **options)
    found, draws = result.summary, np.random.default_rng(0).random((2, 5000))
    assert found["holds"] is False
    assert found["counterexample"]["a"] + 2 * found["counterexample"]["b"] <= 2
    assert sum(found["shares"].values()) == pytest.approx(1) and found["shares"]["undecided"] < 0.15
    for verdict, _, a0, a1, b0, b1 in result.tables["boxes"].rows:
        share = np.mean(a0 + (a1 - a0) * draws[0] + 2 * (b0 + (b1 - b0) * draws[1]) > 2)
        assert {"satisfies": share > 0.98, "violates": share < 0.02}.get(verdict, True)


@pytest.mark.parametrize(("radius", "holds"), [(1e-4, False), (-1, True)])
def test_a_rare_counterexample_is_found(radius, holds, run_step):
    formula = f"sqrt((a - 0.3)^2 + (b - 0.6)^2) > {radius}"
    result = run_step(LINE, UNIT, "synthesis", specification=formula, boxes=31)
    assert result.summary["holds"] is holds
    assert result.summary["violating_share_below"] == pytest.approx(3 / 20_000, rel=0.01)
    assert (result.summary["shares"]["satisfies"] == 1) is holds
    assert not any("proof" in text or "prove" in text for text in result.findings)


def test_a_behaviour_is_not_said_to_hold_where_a_corner_blows_up(run_step):
    """A = 1/(1 - a*t) has no value at time 1 if a > 1, which plain draws all but never meet."""
    options = {"specification": "always[0,1](A > 0)", "draws": 500, "boxes": 1}
    result = run_step("dA/dt = a*A^2; A = 1", {"a": [0, 1.000001]}, "synthesis", **options)
    assert result.summary["holds"] is None and result.summary["failed_evaluations"] > 0
    assert "could not be solved" in result.findings[1]


def test_sobol_indices_of_the_ishigami_function(run_step):
    ranges = {name: [-math.pi, math.pi] for name in "abc"}
    output = "sin(a) + 7*sin(b)^2 + 0.1*c^4*sin(a)"
    found = run_step(LINE, ranges, "sensitivity", output=output, time=0).summary["parameters"]
    assert [found[n]["first"] for n in "abc"] == pytest.approx([0.3139, 0.4424, 0], abs=0.02)
    assert [found[n]["total"] for n in "abc"] == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.02)


def test_morris_effects_are_over_the_whole_range(run_step):
    options = {"method": "morris", "output": "-A", "time": 3}
    found = run_step(LINE, UNIT | {"c": [0, 1]}, "sensitivity", **options).summary["parameters"]
    assert list(found) == ["b", "a", "c"]
    assert [one["mu"] for one in found.values()] == pytest.approx([-6, -3, 0])


def test_scans_of_one_and_two_parameters(run_step):
    options = {"output": "A", "time": 1, "points": 3}
    [by_a, by_b] = run_step(LINE, UNIT, "scan", **options).figures["scan"].panels
    assert by_a.series[0].y == pytest.approx([1, 1.5, 2])
    assert by_b.series[0].y == pytest.approx([0.25, 1.25, 2.25])
    given = {"model": LINE, "parameters": UNIT}
    given["steps"] = [{"scan": {"parameters": ["a", "a"], **options}}]
    with pytest.raises(rc.InputError, match="two different"):
        rc.run(given)


def test_a_scan_of_two_has_a_row_for_each_value_of_the_second(tmp_path):
    step = {"scan": {"parameters": ["b", "a"], "output": "A", "time": 1, "points": 2}}
    run = rc.run({"model": LINE, "parameters": UNIT, "steps": [step]}, tmp_path / "run")
    [panel] = run.steps["scan"].figures["scan"].panels
    assert panel.x_label == "b" and panel.heatmap.values == pytest.approx([0, 2, 1, 3])
