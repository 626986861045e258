"""Studies whose intervals are known, for the tests of identifiability."""

import numpy as np
from scipy import stats

import ratecraft as rc

TIMES = np.arange(1.0, 9)
DESIGN = np.column_stack([np.ones(8), TIMES, TIMES**2 / 2])
NOISY = DESIGN @ [5, 2, 1] + np.random.default_rng(3).normal(0, 0.3, 8)
PARABOLA = "dx/dt = b + c*t\nx(0) = a"
LINEAR = {name: {"bounds": [-100, 100]} for name in "abc"}


def configure(folder, model, columns=None, suffix="ode", **settings):
    """`columns` are the data, by header."""
    (folder / f"model.{suffix}").write_text(model)
    if columns:
        rows = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
        (folder / "data.csv").write_text("\n".join([",".join(columns), *rows]))
        settings["data"] = folder / "data.csv"
    return {"model": folder / f"model.{suffix}", **settings}


def run(folder, *arguments, quick=True, **settings):
    """These problems are easy, so a few starts stand in for the default fit."""
    steps = [step for step in settings.get("steps", []) if step != "fit"]
    if quick and len(arguments) > 1:
        settings["steps"] = [{"fit": {"optimizer": "multistart", "starts": 6}}, *steps]
    return rc.run(configure(folder, *arguments, **settings), folder / "out")


def parabola(folder, sd=None, **settings):
    columns = {"time": TIMES, "x": NOISY} | ({"x_sd": [sd] * 8} if sd else {})
    return run(folder, PARABOLA, columns, **{"parameters": LINEAR} | settings)


def regression(rows=None, sd=None, level=0.95, count=1):
    """The textbook estimates and half-widths of `rows @ coefficients`, for the parabola."""
    rows = np.eye(3) if rows is None else rows
    estimates, [squares], *_ = np.linalg.lstsq(DESIGN, NOISY)
    shape = np.einsum("ri,ij,rj->r", rows, np.linalg.inv(DESIGN.T @ DESIGN), rows)
    if sd:
        return rows @ estimates, sd * np.sqrt(shape * stats.chi2.ppf(level, count))
    return rows @ estimates, np.sqrt(shape * squares / 5 * count * stats.f.ppf(level, count, 5))


def half_widths(entries, centres, names="abc"):
    """As (below, above)."""
    ends = np.array([[entries[name][end] for name in names] for end in ("lower", "upper")])
    return abs(ends - centres)
