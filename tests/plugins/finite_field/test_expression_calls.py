import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from public_data import DATA, needs_data
from ratecraft_finite_field.expression.calls import METHODS, Calls, call, spelt
from ratecraft_finite_field.expression.conditions import roles, split_replicates
from ratecraft_finite_field.expression.courses import cuts

seeds = st.integers(0, 2**32 - 1)
A01A = DATA / "small" / "a01a.csv"
CONDITIONS = ["Pre", "Sal", "1h", "3h", "6h", "24h"]
GENES = ["NA", "Calca", "7"]
VALUES = np.random.default_rng(0).normal(size=(3, 6, 5)).round(3)
SAMPLES = list(itertools.product(range(6), range(5)))


def calls(tmp_path, data, **options):
    if isinstance(data, list):
        (tmp_path / "table.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in data))
        data = tmp_path / "table.csv"
    return rc.run({"data": data, "steps": [{"calls": options}]}, tmp_path / "run").summary["calls"]


@needs_data
def test_the_whole_a01a_table():
    values = np.loadtxt(A01A, delimiter=",", skiprows=1)[:, 1:].T[None]
    found = call(values[:, :2], values[:, 2:])
    assert spelt(found.calls[:, 0]) == ["++00", "++?+", "++?+", "+0+0"]
    assert spelt(found.own[0].T) == ["+0-0", "---+", "++++", "++++", "++0-"]
    assert spelt(found.pooled[0].T) == ["++-+", "000+", "+++0", "++++", "+0--"]
    assert found.control[:, 0] == pytest.approx([0.1134, 0.08567], abs=5e-6)
    assert found.epsilon[:, 0] == pytest.approx([0.0218, 0.06333], abs=5e-6)
    assert not found.agreed()[0][0]


@needs_data
def test_the_step_on_a01a(tmp_path):
    summary = calls(tmp_path, A01A)
    assert [summary["calls"][one]["a01a"] for one in METHODS] == ["++00", "++?+", "++?+", "+0+0"]
    assert (summary["controls"], summary["consistent"]) == (["Pre", "Sal"], 0)


@pytest.mark.parametrize(
    ("strings", "expected"),
    [
        ("000+ ++?+ 000+ +0+0", "000+"),
        ("++++ ++++ +-00 +-00", "+-00"),
        ("0000 0000 0000 0000", "0000"),
        ("0++0 0++0 0++0 0++0", None),
        ("+00+ +00+ +00+ +00+", None),
        ("00?+ 00?+ 000+ 00++", None),
    ],
)
def test_the_rules_of_consistency(strings, expected):
    values = {"+": 1, "-": -1, "0": 0, "?": np.nan}
    given = np.array([[[values[mark] for mark in one]] for one in strings.split()], float)
    is_consistent, agreed = Calls(given, *[None] * 4).agreed()
    assert (spelt(agreed)[0] if is_consistent[0] else None) == expected


@given(seeds)
def test_calls_do_not_depend_on_units_or_the_order_of_replicates(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 12, (20, 5, rng.integers(1, 7))).astype(float)
    values[rng.random(values.shape) < 0.05] = np.nan
    changed = rng.permutation(values * 0.1 + 7.3, axis=2)
    first, second = (call(one[:, :2], one[:, 2:]).calls for one in (values, changed))
    assert np.array_equal(first, second, equal_nan=True)


def wide(name, corner="gene", samples=SAMPLES):
    headers = [name(CONDITIONS[c], r + 1) for c, r in samples]
    rows = [[gene, *(VALUES[at][one] for one in samples)] for at, gene in enumerate(GENES)]
    return [[corner, *headers], *rows]


LAYOUTS = {
    "underscores": wide("{}_{}".format),
    "marks": wide("{}_rep{}".format, "Gene ID"),
    "letters": wide(lambda c, r: f"{c}-{'ABCDE'[r - 1]}", "probe"),
    "repeated": wide(lambda c, r: c, ""),
    "as R repeats": wide(lambda c, r: "X" * c[0].isdigit() + c + f".{r - 1}" * (r > 1)),
    "shuffled": wide("{} {}".format, samples=SAMPLES[::-1][::2] + SAMPLES[::2]),
    "annotated": [
        [row[0], *(["description", "Length"] if at == 0 else ["a kinase", 900 + at]), *row[1:]]
        for at, row in enumerate(wide("{}.{}".format))
    ],
    "replicate rows": [["gene", "replicate", *CONDITIONS]]
    + [[gene, r + 1, *VALUES[at, :, r]] for r in range(5) for at, gene in enumerate(GENES)],
    "sample rows": [["condition", "replicate", *GENES]]
    + [[CONDITIONS[c], r + 1, *VALUES[:, c, r]] for c, r in SAMPLES],
    "named samples": [["sample", *GENES]]
    + [[f"{CONDITIONS[c]}_{r + 1}", *VALUES[:, c, r]] for c, r in SAMPLES],
    "replicate columns": [["gene", "condition", *(f"rep{r + 1}" for r in range(5))]]
    + [[g, CONDITIONS[c], *VALUES[at, c]] for at, g in enumerate(GENES) for c in range(6)],
    "unnamed samples": [["", *GENES]]
    + [[f"{CONDITIONS[c]}_{r + 1}", *VALUES[:, c, r]] for c, r in SAMPLES],
    "long": [["gene", "condition", "replicate", "value"]]
    + [[g, CONDITIONS[c], r, VALUES[at, c, r]] for at, g in enumerate(GENES) for c, r in SAMPLES],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_calls(tmp_path, layout):
    expected = call(VALUES[:, :2], VALUES[:, 2:]).calls
    assert calls(tmp_path, LAYOUTS[layout])["calls"] == {
        method: dict(zip(GENES, spelt(one), strict=True))
        for method, one in zip(METHODS, expected, strict=True)
    }


@pytest.mark.parametrize(
    ("headers", "controls", "times"),
    [
        ("day_0 day_2 day_1", "day_0", "day_1 day_2"),
        ("T0 T1 T2", "T0", "T1 T2"),
        ("0 0.5 1 1.5 2", "0", "0.5 1 1.5 2"),
        ("2h ctrl1 ctrl2 30min 1d", "ctrl", "30min 2h 1d"),
        ("t0_1 t0_2 t1_1 t1_2", "t0", "t1"),
        ("mock_0h LPS_6h LPS_1h", "mock_0h", "LPS_1h LPS_6h"),
        ("control dose_1 dose_2 dose_5", "control", "dose_1 dose_2 dose_5"),
        ("WT_1 WT_2 heat_1 heat_2 cold_1 cold_2", "WT", "heat cold"),
    ],
)
def test_headers_tell_controls_and_times(headers, controls, times):
    conditions = list(dict.fromkeys(split_replicates(headers.split(), {})[0]))
    assert roles(conditions, (), ()) == (controls.split(), times.split())


@pytest.mark.parametrize(
    ("headers", "options", "message"),
    [
        ("GSM11 GSM12 GSM13", {}, "none of the conditions"),
        ("ctrl score 1h 2h", {}, "'score' is named like neither"),
        ("ctrl heat_1h cold_1h", {}, "several time courses"),
        ("ctrl 1h 2h", {"controls": "ctl"}, "Did you mean 'ctrl'"),
        ("WT_ctrl WT_1h KO_ctrl KO_1h", {}, "several time courses"),
        ("ctrl 1h", {}, "give `epsilon`"),
    ],
)
def test_what_cannot_be_told_is_asked_for(tmp_path, headers, options, message):
    rows = [["gene", *headers.split()], ["a", *range(len(headers.split()))]]
    with pytest.raises(rc.InputError, match=message):
        calls(tmp_path, rows, **options)


def test_two_kinds_of_value_are_not_taken_for_genes(tmp_path):
    rows = [["gene", "condition", "count", "tpm"], ["a", "ctrl", 5, 0.1], ["a", "1h", 7, 0.2]]
    with pytest.raises(rc.InputError, match=r"several values \(count, tpm\)"):
        calls(tmp_path, rows)


def test_a_sample_sheet_and_clusters(tmp_path):
    rows = [["ID_REF", "GSM3", "GSM5", "GSM9"], ["a", 1, 1, 5], ["b", 2, 2, 3], ["c", 4, 0, 4]]
    summary = calls(tmp_path, rows, samples={"GSM3": "ctrl", "GSM5": "1h", "GSM9": "2h"})
    assert summary["clusters"] == {"0+": ["a", "b"], "-0": ["c"]}


def test_counts_are_freed_of_their_depth(tmp_path):
    counts = np.arange(1, 201)[:, None] * [10, 10, 30]
    counts[0, 2] *= 2
    rows = [["gene", "ctrl", "1h", "2h"], *([f"g{at}", *row] for at, row in enumerate(counts))]
    assert calls(tmp_path, rows)["clusters"]["0+"] == ["g0"]


def test_calls_feed_the_inference(tmp_path):
    rows = [["gene", "ctrl", "1h", "2h", "3h", "4h", "5h"]]
    rows += [["a", 5, 9, 5, 1, 5, 5], ["b", 5, 5, 9, 5, 1, 5]]
    (path := tmp_path / "table.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    steps = [{"calls": {"epsilon": 1}}, "infer-network"]
    summary = rc.run({"data": path, "steps": steps}, tmp_path / "run").summary["infer-network"]
    assert (summary["field"], summary["regulators"]["b"]) == (3, ["a"])


@given(st.integers(2, 4), seeds)
def test_k_means_leaves_the_least_variance(count, seed):
    values = np.sort(np.random.default_rng(seed).lognormal(size=9))

    def scatter(thresholds):
        levels = np.searchsorted(thresholds, values)
        return sum(values[levels == one].var() * (levels == one).sum() for one in set(levels))

    least = min(map(scatter, itertools.combinations(values[:-1], count - 1)))
    assert scatter(cuts(values, count, "k-means")) == pytest.approx(least)


def test_the_other_cuts():
    values = np.array([0, 1, 2, 3, 4, 9.0])
    assert np.searchsorted(cuts(values, 3, "quantile"), values).tolist() == [0, 0, 1, 1, 2, 2]
    assert cuts(values, 3, "interval").tolist() == [3, 6]
    assert not len(cuts(1 + 1e-9 * values, 2, "k-means"))
