"""`rc.simulate` beside libRoadRunner, on the same parameter sets at equal achieved error."""

import contextlib

import numpy as np
import roadrunner

import ratecraft as rc
from measure import duration, fastest, geometric_mean, header, row
from public_data import DATA
from ratecraft.expression import symbols

# Each with the end of a time course that shows its behaviour.
MODELS = {
    3: 100, 79: 100, 12: 1000, 10: 5000, 591: 240, 232: 100, 17: 10, 7: 400, 140: 360,
    172: 10, 64: 10, 70: 100, 161: 1000, 56: 300, 19: 60, 88: 1000, 205: 3000,
}  # fmt: skip
SETS, CHECKED, POINTS, VARIED = 256, 16, 101, 8
PEER_RTOL = 1e-8
_PARTS = roadrunner.SelectionRecord
RESET = _PARTS.TIME | _PARTS.RATE | _PARTS.FLOATING | _PARTS.BOUNDARY | _PARTS.GLOBAL_PARAMETER


def path_of(number):
    return DATA / "biomodels" / f"BIOMD{number:010}.xml"


class Case:
    """A model with up to eight rate constants varied by about 20 %."""

    def __init__(self, number):
        self.model = model = rc.load_model(path_of(number))
        self.times = np.linspace(0, MODELS[number], POINTS)
        roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
        self.peer = roadrunner.RoadRunner(_with_global_parameters(path_of(number)))
        self.select = [f"[{name}]" for name in self.peer.model.getFloatingSpeciesIds()]
        self.peer.timeCourseSelections = self.select
        self.peer.integrator.maximum_num_steps = 1_000_000

        rates = [reaction.rate for reaction in model.reactions]
        starts = [start for start in model.starts.values() if start]
        used = set(symbols(*rates)) - set(symbols(*starts))
        used -= {rule.target for rule in model.rules}
        used -= {target for event in model.events for target in event.assignments}
        used &= set(self.peer.model.getGlobalParameterIds())
        constants = [one for one in model.parameters if one.name in used and one.value.value]
        rng = np.random.default_rng(number)
        chosen = rng.choice(len(constants), min(VARIED, len(constants)), replace=False)
        self.sets = {
            constants[at].name: constants[at].value.value * rng.lognormal(0, 0.2, SETS)
            for at in chosen
        }
        amounts = np.abs(self.peer.model.getFloatingSpeciesAmounts())
        self.peer_scale = np.median(amounts[amounts > 0]) if amounts.any() else 1.0

    def ours(self, rtol, count=SETS, workers=1):
        sets = {name: values[:count] for name, values in self.sets.items()}
        return rc.simulate(self.model, self.times, sets, None, self.select, rtol, workers=workers)

    def theirs(self, rtol, count=CHECKED):
        self.peer.integrator.relative_tolerance = rtol
        self.peer.integrator.absolute_tolerance = rtol * 1e-4 * min(self.peer_scale, 1)
        known = self.peer.model.getGlobalParameterIds()
        indices = np.array([known.index(name) for name in self.sets], dtype=np.int32)
        courses = []
        for values in np.column_stack(list(self.sets.values()))[:count]:
            self.peer.reset(RESET)
            self.peer.model.setGlobalParameterValues(indices, values)
            courses.append(self.peer.simulate(0, self.times[-1], POINTS))
        return np.array(courses)


def _with_global_parameters(path):
    return roadrunner.RoadRunner().getParamPromotedSBML(path.read_text("utf-8"))


def error(courses, truth):
    """The largest error of a set as a share of each species' peak; the median over sets."""
    peak = np.abs(truth).max(axis=1, keepdims=True)
    peak = np.maximum(peak, 1e-9 * peak.max())
    return np.median((np.abs(np.asarray(courses) - truth) / peak).max(axis=(1, 2)))


def reference(case):
    """The peer's own solution, at the tightest tolerance that it can meet."""
    for rtol in (1e-12, 1e-11):
        with contextlib.suppress(RuntimeError):
            return case.theirs(rtol)
    return case.theirs(1e-10)


def matched_tolerance(case):
    """Our loosest tolerance whose error is no larger than the peer's, and both errors."""
    truth = reference(case)
    allowed = error(case.theirs(PEER_RTOL), truth)
    for rtol in 10 ** np.arange(-4, -11, -0.25):
        if (achieved := error(case.ours(rtol, CHECKED), truth)) <= allowed:
            return rtol, achieved, allowed
    raise AssertionError(f"no tolerance reaches the peer's error of {allowed:.1e}")


def main(numbers=MODELS):
    header(
        "Simulation: time for one trajectory on one core",
        *("model", "species", "libRoadRunner", "error", "in a batch", "error", "ratio"),
        *("alone", "ratio", "two cores"),
    )
    ratios = [compare(int(number)) for number in numbers]
    batch, alone, cores = (f"{geometric_mean(column):.1f}x" for column in zip(*ratios, strict=True))
    row("geometric mean", *[""] * 5, batch, "", alone, cores)


def compare(number):
    case = Case(number)
    rtol, achieved, allowed = matched_tolerance(case)
    theirs = fastest(lambda: case.theirs(PEER_RTOL)) / CHECKED
    batch = fastest(lambda: case.ours(rtol)) / SETS
    both = fastest(lambda: case.ours(rtol, workers=2)) / SETS
    singles = [{name: values[at] for name, values in case.sets.items()} for at in range(CHECKED)]
    alone = fastest(
        lambda: [
            rc.simulate(case.model, case.times, one, None, case.select, rtol) for one in singles
        ]
    )
    ratios = theirs / batch, theirs * CHECKED / alone, batch / both
    row(
        *(f"BIOMD{number}", len(case.model.species), duration(theirs), f"{allowed:.0e}"),
        *(duration(batch), f"{achieved:.0e}", f"{ratios[0]:.1f}x"),
        *(duration(alone / CHECKED), f"{ratios[1]:.1f}x", f"{ratios[2]:.2f}x"),
    )
    return ratios
