"""How well a fit of increments follows the data, and how far it can be trusted."""

from collections import defaultdict
from typing import cast

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.problem import Problem
from ratecraft.result import Figure, Panel, Series, StepResult
from ratecraft_kinfer.rules import cubic
from ratecraft_kinfer.score import TrackScore

_MOST_PANELS = 9


def appraisal(problem: Problem, fit: StepResult, rule: str) -> StepResult:
    score = cast(TrackScore, problem.score)
    by_name = cast(dict[str, float], fit.summary["parameters"])
    estimates = np.array([by_name[name] for name in problem.parameter_names])
    findings = [
        "Estimates from increments are approximate and come with no confidence intervals. "
        "The default objective solves the model in full, and gives them."
    ]
    if bias := _quadrature_bias(score, estimates):
        worst = max(bias, key=lambda name: abs(bias[name]))
        findings.append(
            f"At this sampling, the rule '{rule}' alone shifts '{worst}' by about "
            f"{100 * bias[worst]:+.2g} %, the most of any estimate. Noise adds a bias of its own."
        )
    return StepResult(
        summary={"quadrature_bias": dict(bias)},
        findings=tuple(findings),
        figures={"fit": _figure(score, estimates)},
    )


def _quadrature_bias(score: TrackScore, estimates: Floats) -> dict[str, float]:
    """The share by which a rule of higher order would lower each rate, to first order."""
    study, in_rates = score.study, score.in_rates[:-1]
    model = TrackScore(study, [block.track for block in score.blocks], cubic).around(estimates)
    rates = estimates[in_rates]
    better = model.solve(*np.transpose([one.range for one in study.parameters])[:, in_rates])
    shares = (rates - better) / np.maximum(np.maximum(abs(rates), abs(better)), 1e-300)
    is_known, names = np.isfinite(model.spreads() + shares), np.array(study.parameter_names)
    return dict(zip(names[in_rates][is_known].tolist(), shares[is_known].tolist(), strict=True))


def _figure(score: TrackScore, estimates: Floats) -> Figure:
    """Of many columns, those that are followed worst for their range."""
    dataset, data = score.study.dataset, score.study.dataset.measurements
    series: dict[str, list[Series]] = defaultdict(list)
    misses: dict[str, float] = defaultdict(float)
    for block in score.blocks:
        track, name = block.track, block.track.name
        label = dataset.experiments[data.experiment[track.rows[0]]].name or name
        times = data.time[track.rows]
        errors = block.row_residuals(estimates[None])[0] / track.weights
        order = times.argsort()
        series[name] += [
            Series(label=label, x=times, y=track.values, style="points"),
            Series(label=label, x=times[order], y=(track.values - errors)[order]),
        ]
        misses[name] = max(misses[name], errors.std() / (np.ptp(track.values) or 1))
    shown = sorted(misses, key=misses.__getitem__)[-_MOST_PANELS:]
    panels = (
        Panel(title=name, x_label="time", y_label=name, series=tuple(own))
        for name, own in series.items()
        if name in shown
    )
    which = (
        "" if len(shown) == len(series) else f": the {len(shown)} worst of {len(series)} columns"
    )
    return Figure(title=f"Data and integrated rates{which}", panels=tuple(panels))
