"""Calls of up, down or unchanged by four methods, and the genes on which those agree."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ratecraft.arrays import Bools, Floats

METHODS = ("average", "consensus", "averaged-control", "pruned")

_ROUNDING = 1e-13  # of the values' size: what is on a boundary in decimals stays on it in binary


class Calls(NamedTuple):
    """A call is -1, 0 or 1, or NaN where it is open."""

    calls: Floats
    """As (methods, genes, times)."""
    own: Floats
    """Each replicate against its own control, as (genes, times, replicates)."""
    pooled: Floats
    """Each replicate against the mean control."""
    control: Floats
    """As (2, genes): of all values, and of the pruned ones."""
    epsilon: Floats

    def agreed(self) -> tuple[Bools, Floats]:
        """Whether each gene is consistent, and the calls of those that are."""
        is_zero = self.calls == 0
        runs = is_zero[..., 0] + (is_zero[..., 1:] & ~is_zero[..., :-1]).sum(axis=-1)
        is_regular = (is_zero[..., 0] | is_zero[..., -1]) & (runs == 1)
        counts = np.zeros(is_regular.shape, dtype=bool)
        for first, second in combinations(range(len(METHODS)), 2):
            counts[first] |= (self.calls[first] == self.calls[second]).all(axis=-1)
        counts &= is_regular
        methods, genes = counts.argmax(axis=0), np.arange(counts.shape[1])
        return np.asarray(counts.any(axis=0)), self.calls[methods, genes]


def call(controls: Floats, treated: Floats, epsilon: float | None = None) -> Calls:
    """Both are (genes, conditions, replicates). The time points are in order."""
    size = np.fmax.reduce(np.abs(np.concatenate([controls, treated], axis=1)), axis=(1, 2))
    slack = _ROUNDING * size[:, None, None]

    def of_means(controls: Floats, treated: Floats) -> tuple[Floats, Floats, Floats]:
        control = mean(mean(controls, 2), 1)
        change = mean(treated, 2) - control
        margin = np.minimum(np.abs(change[:, :1]), np.abs(change[:, -1:]))
        margin = margin if epsilon is None else np.full_like(margin, epsilon)
        return signs(change, margin)[..., 0], control, margin

    def signs(change: Floats, margin: Floats) -> Floats:
        return np.asarray(np.sign(change) * np.sign((np.abs(change) - margin - slack).clip(min=0)))

    average, control, margin = of_means(controls, treated)
    pruned, *after = of_means(_pruned(controls, slack), _pruned(treated, slack))
    own, pooled = signs(treated - mean(controls, 1), margin), signs(treated - control, margin)
    calls = np.stack([average, _majority(own), _majority(pooled), pruned])
    both = np.stack([[control, margin], after], axis=1)[..., 0, 0]
    return Calls(calls, own, pooled, *both)


def spelt(calls: Floats) -> list[str]:
    """Each row as text, such as `++?0`."""
    marks = np.array(list("-0+?"))[np.nan_to_num(calls + 1, nan=3).astype(int)]
    return list(np.ascontiguousarray(marks).view(f"U{calls.shape[-1]}").ravel().tolist())


def size_factors(counts: Floats) -> Floats:
    """Each sample's depth, as its median ratio to the genes' geometric means."""
    samples = counts.reshape(len(counts), -1)
    exists = ~np.isnan(samples).all(axis=0)
    logs = np.log(samples[(samples[:, exists] > 0).all(axis=1)][:, exists])
    factors = np.ones(samples.shape[1])
    if len(logs):
        factors[exists] = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    return factors.reshape(counts.shape[1:])


def mean(values: Floats, axis: int) -> Floats:
    """Of those that are known. The axis stays."""
    count = (~np.isnan(values)).sum(axis=axis, keepdims=True)
    return np.asarray(np.nansum(values, axis=axis, keepdims=True) / np.where(count, count, np.nan))


def _majority(votes: Floats) -> Floats:
    half = (~np.isnan(votes)).sum(axis=-1) / 2
    return np.select([(votes == one).sum(axis=-1) > half for one in (-1, 0, 1)], [-1, 0, 1], np.nan)


def _pruned(values: Floats, slack: Floats) -> Floats:
    """Twice without the value farthest from the mean. Where both ends are as far, none goes."""
    values = values.copy()
    for _ in range(2):
        offsets = np.nan_to_num(values - mean(values, 2))
        is_clear = np.abs(offsets.max(axis=2) + offsets.min(axis=2)) > slack[..., 0]
        values[*np.nonzero(is_clear), np.abs(offsets).argmax(axis=2)[is_clear]] = np.nan
    return values
