"""Gillespie runs beside libRoadRunner's, on one core. Both are exact, so the means must agree."""

import numpy as np
import roadrunner

import ratecraft as rc
from case_studies import GOUTSIAS
from measure import duration, fastest, geometric_mean, header, row
from ratecraft import registry
from ratecraft.formats import ModelWriter

RUNS, POINTS = 256, 51
_RING = "\n".join(f"X{at} -> X{(at + 1) % 50} : 1 + {at % 3}\nX{at} = 20" for at in range(50))
# Propensities are written out, since libRoadRunner takes a rate law as it stands.
MODELS = {
    "birth-death": ("X -> 2 X : 1\nX -> : 1.1\nX = 1000", 20),
    "dimerisation": ("2 P -> D : law(0.001*P*(P - 1)/2)\nD -> 2 P : 0.1\nP = 1000", 100),
    "lotka-volterra": ("A -> 2 A : 10\nA + B -> 2 B : 0.01\nB -> : 10\nA = 1000, B = 1000", 1),
    "goutsias": (GOUTSIAS.model.read_text().replace(": k7", ": law(k7*M*(M - 1))"), 1000),
    "ring-of-50": (_RING, 3),
}


def compare(name):
    text, end = MODELS[name]
    model, times = rc.load_model(text, "kin"), np.linspace(0, end, POINTS)
    model = model.with_values(GOUTSIAS.rates) if name == "goutsias" else model
    peer = roadrunner.RoadRunner(registry.create(ModelWriter, "sbml").write(model))
    peer.setIntegrator("gillespie")
    peer.integrator.variable_step_size, peer.integrator.seed = False, 1
    peer.timeCourseSelections = [one.name for one in model.species]

    def ours(runs=RUNS):
        return rc.simulate(model, times, stochastic=True, runs=runs, seed=1, workers=1).values

    def theirs(runs=RUNS // 8):
        return np.array(
            [peer.reset() or np.array(peer.simulate(0, end, POINTS)) for _ in range(runs)]
        )

    own, other = ours()[:, -1], theirs(RUNS)[:, -1]
    gap = abs(own.mean(0) - other.mean(0)) / np.sqrt((own.var(0) + other.var(0)) / RUNS + 1e-30)
    batch, rival = fastest(ours) / RUNS, fastest(theirs) / (RUNS // 8)
    single = fastest(lambda: ours(1))
    ratios = f"{rival / batch:.1f}", f"{rival / single:.1f}", f"{gap.max():.1f}"
    row(name, len(model.reactions), *map(duration, (rival, batch, single)), *ratios)
    return rival / batch


def main(words=()):
    header(
        f"One stochastic run, alone and in a batch of {RUNS}",
        *("model", "reactions", "libRoadRunner", "in a batch", "alone"),
        *("speed-up in a batch", "speed-up alone", "largest gap of the means, in errors"),
    )
    print(f"\nGeometric mean in a batch: {geometric_mean(map(compare, words or MODELS)):.1f}")
