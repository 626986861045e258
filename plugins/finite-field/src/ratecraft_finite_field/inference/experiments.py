"""The knockout or overexpression that best tells open wirings apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft_finite_field.field import Levels, encode
from ratecraft_finite_field.inference.evidence import Wiring
from ratecraft_finite_field.inference.transitions import UNKNOWN, Transitions, distinct

_STATES, _RIVALS, _PATTERNS = 64, 12, 4096


class Proposal(NamedTuple):
    gene: str
    level: int
    state: Levels
    """One that was observed, in which the gene is to be set to the level."""
    bits: float
    """What the next state is expected to tell about the wirings."""
    separates: list[str]
    """The genes whose wirings predict different outcomes."""


def propose(
    data: Transitions, wirings: Sequence[Sequence[Wiring]], most: int = 5
) -> list[Proposal]:
    """From the most informative. A wiring predicts nothing for a pattern that it has not seen."""
    states = distinct(data.before)[0]
    states = states[np.argsort((states == UNKNOWN).sum(axis=1), kind="stable")[:_STATES]]
    extremes = np.array([0, data.field - 1])
    gains: dict[int, dict[int, Floats]] = {}  # by the gene that is set, and then by target
    for target, listed in enumerate(wirings):
        rivals = [one for one in listed[:_RIVALS] if data.field ** len(one.inputs) <= _PATTERNS]
        if len(rivals) < 2:
            continue
        moved = sorted({gene for one in rivals for gene in one.inputs} - {target})
        shares = np.array([one.probability for one in rivals]).clip(min=1e-3)
        forecasts = []
        for one in rivals:  # as (moved genes, extremes, states, levels)
            is_set = np.equal.outer(moved, one.inputs)[:, None, None]
            seen = np.where(is_set, extremes[:, None, None], states[:, list(one.inputs)])
            patterns, counts = data.tally(one.inputs, target)
            radices = [data.field] * len(one.inputs)
            table = np.full((data.field ** len(radices) + 1, data.field), 1 / data.field)
            table[encode(patterns, radices)] = np.eye(data.field)[counts.argmax(axis=1)]
            forecasts.append(
                table[np.where((seen == UNKNOWN).any(axis=-1), -1, encode(seen, radices))]
            )
        mixed = np.average(forecasts, axis=0, weights=shares)
        bits = _entropy(mixed) - np.average(_entropy(np.array(forecasts)), axis=0, weights=shares)
        for gene, gain in zip(moved, bits, strict=True):
            gains.setdefault(gene, {})[target] = gain * (states[:, gene] != extremes[:, None])
    proposals = []
    for gene, by_target in gains.items():
        for side, total in enumerate(np.sum(list(by_target.values()), axis=0)):
            at = total.argmax()
            told = [data.genes[one] for one, gain in by_target.items() if gain[side, at] > 1e-6]
            if told:
                level = int(extremes[side])
                proposals.append(Proposal(data.genes[gene], level, states[at], total[at], told))
    return sorted(proposals, key=lambda one: -round(one.bits, 9))[:most]


def _entropy(chances: Floats) -> Floats:
    return np.asarray(-(chances * np.log2(chances.clip(min=1e-300))).sum(axis=-1))
