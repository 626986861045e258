"""What the control step reports: its summary, findings, tables and figures."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import listing
from ratecraft.result import Figure, Heatmap, Panel, StepResult, Table
from ratecraft_metabolic.coefficients import Coefficients
from ratecraft_metabolic.display import cell, forest

_AGREEMENT = 0.9  # the share of draws that must name one enzyme as the most controlling
_MOST_PANELS = 12
_MATRICES = {  # a title, and what the rows and the columns are
    "flux_control": ("Flux control", "flux", "reaction"),
    "concentration_control": ("Concentration control", "species", "reaction"),
    "elasticities": ("Elasticities", "reaction", "species"),
}


class _Matrix(NamedTuple):
    title: str
    axes: tuple[str, str]
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    draws: Floats


class ControlOutcome:
    def __init__(self, found: Coefficients, basis: str, level: float) -> None:
        self.found, self.basis, self.level = found, basis, level
        self.is_spread, solved = basis == "posterior", ~found.failed
        reactions, species = found.reactions, found.species
        self.labels = {"flux": reactions, "reaction": reactions, "species": species}
        self.matrices = {
            key: _Matrix(
                title=title,
                axes=(down, across),
                rows=self.labels[down],
                columns=self.labels[across],
                draws=getattr(found, key)[solved],
            )
            for key, (title, down, across) in _MATRICES.items()
        }
        self.quantiles = {key: self._quantiles(one.draws) for key, one in self.matrices.items()}
        sizes = np.abs(self.matrices["flux_control"].draws)
        # Equal coefficients go to the first reaction, whatever the rounding.
        leaders = (sizes >= sizes.max(axis=2, keepdims=True) * (1 - 1e-6)).argmax(axis=2)
        self.shares = {
            flux: np.bincount(leaders[defined, row], minlength=len(reactions)) / defined.sum()
            for row, flux in enumerate(reactions)
            if (defined := np.isfinite(sizes[:, row]).all(axis=1)).any()
        }

    def result(self, doubts: Sequence[str]) -> StepResult:
        found, solved = self.found, ~self.found.failed
        summary: dict[str, Any] = {"basis": self.basis, "evaluations": len(solved)}
        for key, names in (("fluxes", found.reactions), ("states", found.species)):
            medians = np.median(getattr(found, key)[solved], axis=0)
            summary[key] = dict(zip(names, map(cell, medians), strict=True))
        summary |= self._by_name(0)
        if self.is_spread:
            summary |= {"lower": self._by_name(1), "upper": self._by_name(2), "level": self.level}
        summary["most_controlling"] = {flux: dict(self._leaders(flux)) for flux in self.shares}
        heat = tuple(self._heat_map(key) for key, one in self.matrices.items() if one.draws.size)
        return StepResult(
            summary=summary,
            findings=(*doubts, *self._findings()),
            tables=self._tables(),
            figures={"coefficients": Figure(title="Control coefficients", panels=heat)}
            | ({"intervals": self._intervals()} if self.is_spread and self.shares else {}),
            arrays={key: one.draws for key, one in self.matrices.items()}
            | {axis: np.array(names, dtype=str) for axis, names in self.labels.items()},
            axes={key: ("draw", *one.axes) for key, one in self.matrices.items()},
        )

    def _quantiles(self, draws: Floats) -> Floats:
        """The median, and the ends of the interval."""
        shares = [0.5, (1 - self.level) / 2, (1 + self.level) / 2]
        if len(draws) == 1 or not draws.size:
            return draws[[0, 0, 0]]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all NaN
            return np.nanquantile(draws, shares, axis=0)

    def _by_name(self, which: int) -> dict[str, Any]:
        return {
            key: {
                row: dict(zip(one.columns, map(cell, values), strict=True))
                for row, values in zip(one.rows, self.quantiles[key][which], strict=True)
            }
            for key, one in self.matrices.items()
        }

    def _leaders(self, flux: str) -> list[tuple[str, float]]:
        shares = self.shares[flux]
        order = np.argsort(-shares, kind="stable")
        return [(self.found.reactions[at], float(shares[at])) for at in order if shares[at]]

    def _findings(self) -> Iterator[str]:
        disputes: dict[str, list[str]] = {}
        for flux in self.shares:
            if (leaders := self._leaders(flux))[0][1] < _AGREEMENT:
                rivals = ", ".join(f"{name} in {share:.0%}" for name, share in leaders[:3])
                disputes.setdefault(rivals, []).append(flux)
        for rivals, fluxes in disputes.items():
            yield (
                "Parameter sets that fit the data disagree about what most controls the flux "
                f"through {listing(fluxes)}: {rivals} of the draws."
            )
        if (failed := self.found.failed).any():
            yield f"Left out, with no steady state: {failed.sum():,} of {len(failed):,} draws."
        if still := [flux for flux in self.found.reactions if flux not in self.shares]:
            yield f"No flux passes {listing(still)}, so it has no relative control coefficients."

    def _tables(self) -> dict[str, Table]:
        reactions, rows = self.found.reactions, []
        for flux in self.shares:
            leader, share = self._leaders(flux)[0]
            values = self.quantiles["flux_control"][
                :, reactions.index(flux), reactions.index(leader)
            ]
            rows.append((flux, leader, *map(cell, values), share))
        columns = ("flux", "enzyme", "coefficient", "lower", "upper", "share of draws")
        width = len(columns) if self.is_spread else 3
        tables = {
            "most_controlling": Table(
                title="The enzyme with the most control of each flux",
                columns=columns[:width],
                rows=tuple(row[:width] for row in rows),
            )
        }
        for key, one in self.matrices.items():
            values = self.quantiles[key]
            tables[key] = Table(
                title=one.title,
                columns=(one.axes[0], *one.columns),
                rows=tuple((row, *map(cell, values[0, at])) for at, row in enumerate(one.rows)),
            )
            if self.is_spread:
                tables[f"{key}_intervals"] = Table(
                    title=f"{one.title}, with {100 * self.level:g} % credible intervals",
                    columns=(*one.axes, "median", "lower", "upper"),
                    rows=tuple(
                        (one.rows[row], one.columns[column], *map(cell, values[:, row, column]))
                        for row, column in np.argwhere(np.nan_to_num(values).any(axis=0))
                    ),
                )
        return tables

    def _heat_map(self, key: str) -> Panel:
        one, values = self.matrices[key], self.quantiles[key][0, ::-1]
        label = "coefficient"
        if key == "elasticities":  # those of reactions near equilibrium would hide all others
            label, values = "coefficient, cut off at ±3", np.clip(values, -3, 3)
        x, y = np.arange(len(one.columns)), np.arange(len(one.rows))
        return Panel(
            title=one.title,
            x_label=one.axes[1],
            y_label=one.axes[0],
            x_ticks=one.columns,
            y_ticks=one.rows[::-1],
            heatmap=Heatmap(label=label, x=x, y=y, values=values.ravel(), centre=0),
        )

    def _intervals(self) -> Figure:
        """Fluxes that are in a fixed ratio have the same coefficients, and share a panel."""
        reactions, values = self.found.reactions, self.quantiles["flux_control"]
        alike: dict[bytes, list[str]] = {}
        for flux in self.shares:
            key = (values[:, reactions.index(flux)].round(5) + 0.0).tobytes()
            alike.setdefault(key, []).append(flux)
        panels = tuple(
            forest(
                f"Flux through {listing(fluxes, 3)}",
                "control coefficient",
                reactions,
                {"posterior": values[:, reactions.index(fluxes[0])]},
                guides=(0.0,),
            )
            for fluxes in list(alike.values())[:_MOST_PANELS]
        )
        return Figure(title="Flux control over the posterior", panels=panels)
