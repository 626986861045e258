"""The step that ranks parameters by their effect over the whole prior, through SALib."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ratecraft.arrays import Floats
from ratecraft.errors import InputError, RunError, suggest
from ratecraft.result import Figure, StepResult, Table
from ratecraft.step import Context, Step
from ratecraft_robustness import figures
from ratecraft_robustness.design import Design, Quantity

_LEVELS = 8
_SAMPLES = {"sobol": 4096, "morris": 200}
_INDICES = {  # by our name: SALib's, and a label
    "sobol": {"total": ("ST", "total index"), "first": ("S1", "first-order index")},
    "morris": {
        "mu_star": ("mu_star", "mean absolute effect"),
        "sigma": ("sigma", "standard deviation of the effects"),
        "mu": ("mu", "mean effect"),
    },
}


class Sensitivity(Step, Quantity):
    """Global sensitivity of an output or a feature: Sobol's indices or Morris's screening."""

    name: ClassVar[str] = "sensitivity"

    method: Literal["sobol", "morris"] = "sobol"
    """Shares of the variance, or a cheaper screening by elementary effects."""
    of: str | None = None
    """A feature of the behaviour, such as `period`. By default its first, if it has any."""
    samples: int | None = Field(None, ge=8, le=1 << 20)
    """Sobol's base points (4,096; raised to a power of 2), or Morris's paths (200)."""

    def check(self, context: Context) -> None:
        self._column(Design(context, self))

    def _column(self, design: Design) -> int:
        known = design.measures
        if self.of and self.of not in known:
            hint = suggest(self.of, known) or f" There are: {', '.join(known)}."
            raise InputError(f"there is no feature '{self.of}'.{hint}")
        return known.index(self.of) if self.of else min(len(known) - 1, 1)

    def run(self, context: Context) -> StepResult:
        design = Design(context, self)
        size, column, seed = len(design.names), self._column(design), context.rng.integers(1, 2**31)
        space = {"num_vars": size, "names": design.names, "bounds": [[0, 1]] * size}
        groups = self._groups(space, int(seed))
        sets = design.quantiles(groups.reshape(-1, size))
        values = design.measure(sets)[:, column].reshape(groups.shape[:2])
        is_whole, subject = np.isfinite(values).all(axis=1), design.measures[column]
        if is_whole.mean() < 0.5:
            raise RunError(
                f"'{subject}' has no value in {np.mean(~np.isfinite(values)):.0%} of the prior, "
                "which is too much for a sensitivity: narrow the ranges"
            )
        indices = self._indices(space, groups[is_whole], values[is_whole], int(seed))
        labels = _INDICES[self.method]
        order = np.argsort(-next(iter(indices.values())), kind="stable")
        names = [design.names[at] for at in order]
        ranked = {key: one[order] for key, one in indices.items()}
        rows = np.transpose(list(ranked.values())).tolist()

        def ends(key: str) -> Floats | None:
            error = ranked.get(f"{key}_error")
            return None if error is None else ranked[key] + np.outer([-1, 1], error)

        return StepResult(
            summary={
                "of": subject,
                "parameters": {
                    name: dict(zip(ranked, row, strict=True))
                    for name, row in zip(names, rows, strict=True)
                },
                **design.counts(),
            },
            findings=tuple(_findings(subject, names[0], rows[0][0], float(is_whole.mean()))),
            tables={
                "indices": Table(
                    title=f"Sensitivity of {subject}",
                    columns=("parameter", *ranked),
                    rows=tuple((name, *row) for name, row in zip(names, rows, strict=True)),
                )
            },
            figures={
                "indices": Figure(
                    title=f"Sensitivity of {subject}",
                    panels=tuple(
                        figures.bars(names, ranked[key], label, ends(key))
                        for key, (_, label) in labels.items()
                    ),
                )
            },
        )

    def _groups(self, space: dict[str, Any], seed: int) -> Floats:
        """Quantiles as (groups, points, parameters). An estimate needs a group whole."""
        from SALib.sample import morris, sobol

        count = self.samples or _SAMPLES[self.method]
        if self.method == "sobol":
            count = 1 << (count - 1).bit_length()
            shares = sobol.sample(space, count, calc_second_order=False, seed=seed)
        else:  # at the middles of the levels, since a prior's far ends are not typical of it
            shares = (
                morris.sample(space, count, _LEVELS, seed=seed) * (_LEVELS - 1) + 0.5
            ) / _LEVELS
        return np.reshape(shares, (count, -1, space["num_vars"]))

    def _indices(
        self, space: dict[str, Any], groups: Floats, values: Floats, seed: int
    ) -> dict[str, Floats]:
        """Each with the half-width of its 95 % interval, where SALib gives one."""
        from SALib.analyze import morris, sobol

        keys = {ours: theirs for ours, (theirs, _) in _INDICES[self.method].items()}
        if not np.ptp(values):
            return dict.fromkeys(keys, np.zeros(space["num_vars"]))
        with warnings.catch_warnings(action="ignore"):
            if self.method == "sobol":
                found = sobol.analyze(space, values.ravel(), calc_second_order=False, seed=seed)
            else:
                shares = groups.reshape(values.size, -1)
                found = morris.analyze(space, shares, values.ravel(), num_levels=_LEVELS, seed=seed)
        # SALib's Morris step spans the levels' middles, which are this much of the prior.
        unit = 1 if self.method == "sobol" else _LEVELS / (_LEVELS - 1)
        return {
            ours + suffix: unit * np.asarray(found[theirs + their_suffix], dtype=float)
            for ours, theirs in keys.items()
            for suffix, their_suffix in (("", ""), ("_error", "_conf"))
            if theirs + their_suffix in found
        }


def _findings(subject: str, leader: str, index: float, used: float) -> Iterator[str]:
    yield (
        f"'{leader}' has the most effect on {subject}." if index else f"Nothing changes {subject}."
    )
    if used < 1:
        yield (
            f"{1 - used:.1%} of the samples were left out because {subject} has no value there, "
            "so the indices describe the rest of the prior, and only roughly."
        )
