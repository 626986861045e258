"""Metropolis-Hastings moves that are guided by a mixture which resembles the posterior.

Most proposals leave the mixture itself unchanged, so they are accepted by the ratio of posterior
to mixture. A jump is a fresh draw from the mixture. The other moves pick a component that the
point may have come from, and renew a part of the point's offset from its mean (Crank-Nicolson).
Those all pull towards what the mixture knows. A random walk in the component's shape does not.
"""

import numpy as np

from ratecraft.arrays import Floats, Ints
from ratecraft.sampling import Posterior, State
from ratecraft_samplers.mixture import Mixture, log_sum
from ratecraft_samplers.moves import accept, bounded, log_stretch, unbounded

_RENEWED = np.array([1, 1, 0.6, 0.3, 0.12, 0.04, 0.01, 0, 0, 0, 0, 0])
"""How much of the whole offset each kind of move renews. The first is the jump."""
_REDRAWN = np.array([0, 0, 0, 0, 0, 0, 0, 1, 3, 8, 0, 0])
"""How many coordinates it draws afresh, given the others."""
_STRIDES = np.array([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 1])
"""The length of its random walk, in standard deviations of the component."""
_LEAST_ODDS = np.array([0.1, *[0.015] * 9, 0.04, 0.04])
_LOOSE = 0.4  # the share of a coordinate's spread that is left when the others are known


def learn(state: State, points: Floats) -> None:
    """Fits the guide to points, and favours the moves that have served the slowest coordinates."""
    size = points.shape[1]
    if "odds" in state:
        last = _guide(state)
        gains = state["gains"] / (state["tries"][:, None] + 1) + 1e-300
        speeds = state["odds"] @ gains
        slowness = points.var(axis=0) / speeds
        merits = (gains / speeds) @ (slowness / slowness.max())
        odds = (merits / merits.max()) ** 2
    else:
        last, odds = Mixture.of(points, np.ones((len(points), 1))), np.ones(len(_RENEWED))
    # Normal scores round off the bounds, but would bend a straight ridge.
    inflation = np.linalg.norm(last.roots, axis=2) * np.linalg.norm(last.whiteners, axis=1)
    state["scored"] = last.shares @ np.log(inflation) < -np.log(_LOOSE)
    state |= Mixture.fit(unbounded(points, state["scored"]))._asdict()
    state["odds"] = _LEAST_ODDS + (1 - _LEAST_ODDS.sum()) * odds / odds.sum()
    state["gains"], state["tries"] = np.zeros((len(odds), size)), np.zeros(len(odds))


def widen(state: State, points: Floats, share: float) -> None:
    """Gives that share of the guide to components that cover these points."""
    state |= _guide(state).blended(Mixture.fit(unbounded(points, state["scored"])), share)._asdict()


def inflate(state: State, factor: float) -> None:
    state |= {"roots": state["roots"] * factor, "whiteners": state["whiteners"] / factor}


def log_weights(state: State, points: Floats, densities: Floats) -> Floats:
    """Of the posterior against the guide."""
    scores = unbounded(points, state["scored"])
    return densities + log_stretch(scores, state["scored"]) - _guide(state).log_density(scores)


def move(posterior: Posterior, state: State, coldness: float = 1.0) -> None:
    """One step of each chain, on the posterior raised to that power."""
    rng, guide, points, scored = posterior.rng, _guide(state), state["points"], state["scored"]
    count, size = points.shape
    kinds = np.asarray(rng.choice(len(_RENEWED), count, p=state["odds"]))
    is_local, renewed = kinds > 0, _RENEWED[kinds, None]

    scores = unbounded(points, scored)
    distances, joint = guide.judge(scores)
    chances = np.where(is_local[:, None], joint, np.log(guide.shares))
    chosen = (chances + rng.gumbel(size=joint.shape)).argmax(axis=1)
    # A t is a normal of random width. A local move draws the width given the point.
    distance = is_local * distances[np.arange(count), chosen]
    width = np.sqrt((guide.freedom + distance) / rng.chisquare(guide.freedom + is_local * size))
    mean, strides = guide.means[chosen], _STRIDES[kinds] / np.sqrt(size)
    fresh = np.einsum(
        "nij,nj->ni", guide.roots[chosen], rng.normal(0, width[:, None], scores.shape)
    )
    new = mean + np.sqrt(1 - renewed**2) * (scores - mean) + renewed * fresh
    new += _projected(rng, mean + fresh - scores, guide.whiteners[chosen], _REDRAWN[kinds])
    new += (strides / width)[:, None] * fresh

    proposed = bounded(new, scored)
    density = posterior.log_density(proposed, rough=coldness < 1)
    log_ratio = coldness * (density - state["log_density"])
    new_joint = guide.judge(new)[1]
    # A walk is symmetric, but for the chance of picking the same component on the way back.
    log_ratio += np.where(strides, (new_joint - joint)[np.arange(count), chosen], 0)
    log_ratio += log_stretch(new, scored) - log_sum(new_joint)
    log_ratio -= log_stretch(scores, scored) - log_sum(joint)
    np.add.at(state["tries"], kinds, 1)
    chance = np.exp(np.minimum(log_ratio, 0))
    np.add.at(state["gains"], kinds, np.nan_to_num(chance[:, None] * (proposed - points) ** 2))
    accept(rng, log_ratio, state, points=proposed, log_density=density)


def _projected(rng: np.random.Generator, jumps: Floats, whiteners: Floats, counts: Ints) -> Floats:
    """The nearest to each jump that changes only so many coordinates, chosen at random."""
    columns = rng.random(jumps.shape).argsort(axis=1)[:, : _REDRAWN.max()]
    rows, is_free = np.arange(len(jumps))[:, None], np.arange(columns.shape[1]) < counts[:, None]
    axes = whiteners[rows, :, columns] * is_free[..., None]
    gram = axes @ axes.mT + np.eye(columns.shape[1]) * ~is_free[..., None]
    shifts = np.zeros(jumps.shape)
    shifts[rows, columns] = np.linalg.solve(gram, axes @ (whiteners @ jumps[..., None]))[..., 0]
    return shifts


def _guide(state: State) -> Mixture:
    return Mixture(*(state[name] for name in Mixture._fields))
