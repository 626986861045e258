"""Error and coverage of the workable share, at default settings, on regions of known volume.

A word that is a number sets the runs for each region, and any other chooses regions by name.
"""

import numpy as np

from known_regions import band, corner, ellipsoid, islands
from measure import header, row
from ratecraft.assembly import Assembly
from ratecraft.configuration import load_configuration
from ratecraft.step import Context
from ratecraft_robustness.robustness import Robustness
from ratecraft_robustness.survey import Survey

REGIONS = [
    ("ellipsoid", ellipsoid(2, 0.3, thinness=2)),
    ("ellipsoid", ellipsoid(3, 1e-3)),
    ("ellipsoid", ellipsoid(5, 1e-6)),
    ("ellipsoid", ellipsoid(10, 1e-6)),
    ("ellipsoid", ellipsoid(8, 1e-6, idle=12)),
    ("band", band(2, 1e-2)),
    ("band", band(2, 1e-6)),
    ("band", band(5, 1e-6)),
    ("band", band(10, 1e-6, idle=10)),
    ("islands", islands(2, 1e-6)),
    ("islands", islands(5, 1e-6)),
    ("islands", islands(8, 1e-6, idle=12)),
    ("corner", corner(2, 1.4e-3)),
    ("corner", corner(20, 4.2)),
]


def main(words=()):
    runs = next((int(word) for word in words if word.isdecimal()), 5)
    names = [word for word in words if not word.isdecimal()]
    columns = ("parameters", "share", "estimate / truth", "covered", "evaluations", "thin axis")
    header("Regions of known volume", "region", *columns)
    covered = []
    for name, region in REGIONS:
        if name in (names or [name]):
            hits, cells = results(region, runs)
            covered += hits
            row(name, region.size, f"{region.share:.0e}", *cells)
    print(f"\nThe 95 % interval covers the truth in {sum(covered)} of {len(covered)} runs.")


def results(region, runs):
    step, shares, evaluations = Robustness(specification=region.formula), [], 0
    for seed in range(runs):
        given = load_configuration(region.configuration() | {"seed": seed, "workers": 1})
        context = Context(Assembly(given), "robustness", {})
        survey = Survey(context, step, step)
        shares.append(survey.share[:3])
        evaluations += survey.design.evaluations
    ratio, lower, upper = np.transpose(shares) / region.share
    angle = ""
    if region.thin_axis is not None:
        weights = step.run(context).summary["directions"][0]["weights"].values()
        angle = f"{np.degrees(np.arccos(abs(region.thin_axis @ list(weights)))):.1f}° off"
    hits = ((lower <= 1) & (upper >= 1)).tolist()
    return hits, (
        f"{ratio.min():.2f} to {ratio.max():.2f}",
        f"{sum(hits)} of {runs}",
        f"{round(evaluations // runs, -3):,}",
        angle,
    )
