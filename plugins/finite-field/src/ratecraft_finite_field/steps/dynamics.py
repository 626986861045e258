"""The step `dynamics`."""

from functools import reduce
from typing import Any

import numpy as np

from ratecraft.errors import InputError, listing
from ratecraft.loading import of_kind
from ratecraft.result import Figure, Panel, Series, StepResult, Table
from ratecraft.step import Context
from ratecraft_finite_field import drawing
from ratecraft_finite_field.drawing import spelt
from ratecraft_finite_field.dynamics.attractors import attractors
from ratecraft_finite_field.dynamics.sat import fixed_points, violated
from ratecraft_finite_field.network import Network
from ratecraft_finite_field.steps import inputs
from ratecraft_finite_field.steps.options import Dynamics

_SHOWN = 40  # states in a figure
_LISTED = 1000  # states of a distribution


def check(step: Dynamics, context: Context) -> None:
    if not inputs.follows(context, "infer-network"):
        _network(step, context)


def run(step: Dynamics, context: Context) -> StepResult:
    network = _network(step, context)
    parts = [(_stationary if network.is_probabilistic else _attractors)(step, context, network)]
    if step.state is not None:
        parts.append(_consistency(network, step.state))
    if step.start is not None or network.initial.keys() - step.hold:
        parts.append(_trajectory(step, context, network))
    about = StepResult(summary={"genes": list(network.genes)}, figures=drawing.wiring(network))
    return reduce(StepResult.merged, [*parts, about])


def _network(step: Dynamics, context: Context) -> Network:
    if inferred := context.results.get("infer-network"):
        if "network" not in inferred.arrays:
            raise InputError("the inferred polynomial has too many states to give its dynamics")
        network = Network.model_validate_json(str(inferred.arrays["network"]))
    else:
        path = getattr(context.assembly.configuration.model, "path", None)
        network = of_kind(Network, context.assembly.model_document, path)
    network.require_levels(step.state or {})
    network.require_levels(step.start or {})
    if step.order or step.update == "sequential":
        network = network.in_order(step.order)
    elif step.update == "synchronous":
        network = network.replace(sequential=False)
    return network.clamped(step.hold) if step.hold else network


def _attractors(step: Dynamics, context: Context, network: Network) -> StepResult:
    most = step.max_attractors
    found, is_complete, samples = attractors(
        network, context.rng, most, step.max_steps, context.progress
    )
    points = [one.states[0].tolist() for one in found if len(one.states) == 1]
    findings = [f"Found {len(points):,} fixed point(s) and {len(found) - len(points):,} cycle(s)."]
    if not is_complete:
        cause = (
            f"Only {most:,} attractors are listed: raise `max_attractors` for more."
            if len(found) >= most
            else "Every fixed point is listed, but other cycles may exist: some runs take "
            "over `max_steps` to repeat, or the solver could not rule them out."
        )
        findings.append(cause)
    if samples:
        findings.append(f"The basins are estimates, from {samples:,} random starts.")
    rows = [
        (at + 1, len(one.states), one.basin, spelt(one.states[0])) for at, one in enumerate(found)
    ]
    columns = ("attractor", "length", "basin", f"first state ({listing(network.genes, 8)})")
    figures = drawing.state_graph(network)
    if found:
        names = [f"{at + 1}" for at, one in enumerate(found) for _ in one.states][:_SHOWN]
        states = np.concatenate([one.states for one in found])[:_SHOWN]
        figures["attractors"] = drawing.heat_map(
            "States of the attractors", states.T, "level", names, network.genes, x_label="attractor"
        )
    listed: list[Any] = [{"states": one.states.tolist(), "basin": one.basin} for one in found]
    return StepResult(
        summary={"fixed_points": points, "attractors": listed, "complete": is_complete},
        findings=tuple(findings),
        tables={"attractors": Table(title="Attractors", columns=columns, rows=rows)},
        figures=figures,
    )


def _stationary(step: Dynamics, context: Context, network: Network) -> StepResult:
    from ratecraft_finite_field.dynamics.markov import stationary

    points = fixed_points(network, step.max_attractors).tolist()
    findings = [f"{len(points):,} state(s) are fixed under every predictor."]
    try:
        states, chances, classes = stationary(network)
    except InputError as error:
        if step.start is None and step.state is None:
            error.cause += ". A trajectory from a `start` has no such limit"
            raise
        findings.append(f"Not computed: {error.cause}.")
        return StepResult(summary={"fixed_points": points}, findings=tuple(findings))
    order = np.argsort(-chances, kind="stable")[: min(np.count_nonzero(chances), _LISTED)]
    rows = [(spelt(states[at]), chances[at]) for at in order]
    findings.append(f"The long run visits {np.count_nonzero(chances):,} of {len(states):,} states.")
    if classes > 1:
        findings.append(
            f"The long run depends on the start, since {classes:,} sets of states are never left. "
            "The distribution is that from a uniformly random start."
        )
    shown = rows[:_SHOWN][::-1]
    bars = Series(label="", x=[row[1] for row in shown], y=np.arange(len(shown)), style="bars")
    panel = Panel(x_label="probability", y_ticks=tuple(row[0] for row in shown), series=(bars,))
    columns = (f"state ({listing(network.genes, 8)})", "probability")
    summary: dict[str, Any] = {
        "fixed_points": points,
        "stationary": [{"state": states[at].tolist(), "probability": chances[at]} for at in order],
        "mean_levels": dict(zip(network.genes, (chances @ states).tolist(), strict=True)),
    }
    return StepResult(
        summary=summary,
        findings=tuple(findings),
        tables={"stationary": Table(title="Stationary distribution", columns=columns, rows=rows)},
        figures={"stationary": Figure(title="The most probable states", panels=(panel,))},
        arrays={"states": states, "probabilities": chances},
    )


def _consistency(network: Network, state: dict[str, int]) -> StepResult:
    completions = fixed_points(network, 1, state).tolist()
    broken = violated(network, state) if len(state) == len(network.genes) else []
    finding = (
        "The given state is consistent with the rules: some fixed point has its levels."
        if completions
        else "The given state is not consistent with the rules: "
        + (f"they change {listing(broken)}." if broken else "no fixed point has its levels.")
    )
    verdict: dict[str, Any] = {"consistent": bool(completions), "violated": broken}
    verdict["completion"] = next(iter(completions), None)
    return StepResult(summary={"state": verdict}, findings=(finding,))


def _trajectory(step: Dynamics, context: Context, network: Network) -> StepResult:
    levels = network.initial | (step.start or {}) | step.hold
    start = [levels.get(gene, 0) for gene in network.genes]
    states = network.trajectory(start, step.steps, context.rng)
    rows = [(at, *state) for at, state in enumerate(states.tolist())]
    figure = drawing.heat_map("Trajectory", states.T, "level", rows=network.genes, x_label="step")
    return StepResult(
        summary={"trajectory": states.tolist()},
        tables={
            "trajectory": Table(title="Trajectory", columns=("time", *network.genes), rows=rows)
        },
        figures={"trajectory": figure},
    )
