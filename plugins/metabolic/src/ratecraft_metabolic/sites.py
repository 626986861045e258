"""Which enzymes differ between two posteriors."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft_metabolic.inference import Condition

_PAIRS = 100_000
_CALLS = ("increased", "decreased")
VERDICTS = (*_CALLS, "undetermined", "unchanged")


class Change(NamedTuple):
    probability: float
    """Of a change beyond the margin, in the likelier direction."""
    fold: float
    lower: float
    upper: float
    probability_higher: float
    score: float | None
    verdict: str


class Contrast:
    """`changes` is ranked: by probability, and then by the least change that is credible."""

    def __init__(
        self,
        normal: Condition,
        perturbed: Condition,
        enzymes: Mapping[str, str],
        rng: np.random.Generator,
        margin: float,
        threshold: float,
        level: float,
    ) -> None:
        self.name, self.margin = perturbed.name, margin
        before, after = normal.draws.pooled, perturbed.draws.pooled
        pairs = rng.integers(len(before), size=_PAIRS), rng.integers(len(after), size=_PAIRS)
        with np.errstate(all="ignore"):
            shifts = np.log(perturbed.means / normal.means)
        changes = {}
        for enzyme, parameter in enzymes.items():
            at = normal.draws.names.index(parameter)
            folds = after[pairs[1], at] / before[pairs[0], at]
            up, down = float(np.mean(folds > margin)), float(np.mean(folds < 1 / margin))
            fold, lower, upper = np.quantile(
                folds, [0.5, (1 - level) / 2, (1 + level) / 2]
            ).tolist()
            verdict = "unchanged" if 1 / margin <= lower <= upper <= margin else "undetermined"
            changes[enzyme] = Change(
                probability=max(up, down),
                fold=fold,
                lower=lower,
                upper=upper,
                probability_higher=float(np.mean(folds > 1)),
                score=score(normal.responses[at], shifts),
                verdict=_CALLS[down > up] if max(up, down) >= threshold else verdict,
            )

        def rank(enzyme: str) -> tuple[float, float]:
            change = changes[enzyme]
            return change.probability, max(change.lower, 1 / change.upper)

        self.changes = {one: changes[one] for one in sorted(changes, key=rank, reverse=True)}
        self.sites = [one for one, change in self.changes.items() if change.verdict in _CALLS]


def score(responses: Floats, shifts: Floats) -> float | None:
    """The cosine between what a small rise of the enzyme would do, and what was seen."""
    usable = np.isfinite(responses) & np.isfinite(shifts)
    expected, seen = np.linalg.norm(responses[usable]), np.linalg.norm(shifts[usable])
    if expected < 1e-9 or seen == 0:
        return None
    return float(responses[usable] @ shifts[usable] / (expected * seen))
