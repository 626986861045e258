"""An inferred network as a step's result."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.errors import InputError, listing
from ratecraft.result import StepResult, Table
from ratecraft_finite_field import drawing
from ratecraft_finite_field.formats.components import WRITERS
from ratecraft_finite_field.inference.experiments import propose
from ratecraft_finite_field.inference.search import Search
from ratecraft_finite_field.inference.transitions import UNKNOWN, Transitions, distinct
from ratecraft_finite_field.inference.wirings import Inferred
from ratecraft_finite_field.network import Network

if TYPE_CHECKING:
    from ratecraft_finite_field.univariate import Univariate

_RULE_WIDTH = 60
# A rule is poor if its errors exceed these shares of a constant's and of all transitions.
_OF_CONSTANT, _OF_ALL = 0.5, 0.15


def of_network(network: Network) -> StepResult:
    regulators: dict[str, Any] = {gene: [] for gene in network.genes}
    for link in network.links:
        regulators[link.target].append(link.regulator)
    rows = [
        (gene, listing(regulators[gene]), str(one.formula), one.probability)
        for gene, predictors in network.rules.items()
        for one in predictors
    ]
    width = 4 if network.is_probabilistic else 3
    short = [(*row[:2], _shortened(row[2]), row[3])[:width] for row in rows]
    files: dict[str, str | bytes] = {}
    for writer in WRITERS:
        with suppress(InputError):  # no format but the first holds every network
            files[f"network{writer.suffixes[0]}"] = writer().write(network)
    columns = ("gene", "regulators", "rule", "probability")[:width]
    return StepResult(
        summary={"regulators": regulators},
        tables={
            "rules": Table(title=f"Rules over GF({network.field})", columns=columns, rows=short)
        },
        figures=drawing.wiring(network),
        arrays={"network": network.model_dump_json()},
        files=files,
    )


def of_search(inferred: Inferred, search: Search, read: Transitions) -> StepResult:
    result, data = of_network(inferred.network), search.data
    findings = [f"{len(inferred.network.links):,} link(s) among {len(data.genes):,} genes."]
    if inferred.wirings:
        result = result.merged(_fit(inferred, search)).merged(_ambiguity(inferred, data))
    notes = _blind_spots(read)
    states = len(distinct(read.before)[0])
    if 2 * states < min(len(read), data.field ** len(data.genes)):
        notes.append(
            f"The {len(read):,} transitions begin in only {states:,} different states, so a link "
            "that matters in none of them does not show. Series from other starts would tell more."
        )
    if changed := np.count_nonzero(data.before != read.before):
        notes.append(
            f"{changed:,} level(s) look misread, given the states before them, and were corrected "
            "where they serve as inputs."
        )
    if search.complete < search.reached and not search.is_exact:
        notes.append(
            f"Sets of more than {search.complete} input(s) were too many to score them all, so "
            "they were screened. The method best-fit scores every one."
        )
    return result.replace(findings=(*findings, *result.findings, *notes))


def of_univariate(
    candidates: Sequence["Univariate"], correlations: Floats, weights: Floats, findings: list[str]
) -> StepResult:
    coefficients = [one.coefficients for one in candidates]
    space = candidates[0].space
    is_exact = space.field.order ** len(space.genes) <= 2**53  # for every reader of JSON
    polynomials: list[Any] = [
        {
            "coefficients": numbers if is_exact else list(map(hex, numbers)),
            "correlation": correlation,
            "probability": weight,
        }
        for numbers, correlation, weight in zip(coefficients, correlations, weights, strict=True)
    ]
    rows = [
        (at + 1, max(len(numbers) - 1, 0), correlations[at], weights[at])
        for at, numbers in enumerate(coefficients)
    ]
    table = Table(
        title=f"Polynomials over GF({space.field.prime}^{space.context.degree()})",
        columns=("candidate", "degree", "correlation", "probability"),
        rows=rows,
    )
    return StepResult(
        summary={"modulus": list(space.modulus), "polynomials": polynomials},
        findings=tuple(findings),
        tables={"polynomials": table},
    )


def _fit(inferred: Inferred, search: Search) -> StepResult:
    data, rows, poor, partial = search.data, [], [], []
    for target, (gene, (best, *_)) in enumerate(zip(data.genes, inferred.wirings, strict=True)):
        patterns, counts = data.tally(best.inputs, target)
        unseen = data.field ** len(best.inputs) - len(patterns)
        rows.append((gene, int(counts.sum()), best.errors, unseen, best.probability))
        baseline = counts.sum() - counts.sum(axis=0).max()
        poor += [gene] if best.errors > max(_OF_CONSTANT * baseline, _OF_ALL * counts.sum()) else []
        partial += [gene] if unseen and len(patterns) else []
    errors, total = sum(row[2] for row in rows), sum(row[1] for row in rows)
    findings = [
        f"The rules miss {errors:,} of {total:,} values ({errors / total:.1%})."
        if errors
        else "The rules give every transition exactly."
    ]
    if poor:
        findings.append(
            f"No set of up to {search.reached} inputs explains {listing(poor)} well. They may need "
            "more transitions, a higher `max_inputs`, or a gene that was not measured."
        )
    if partial:
        findings.append(
            f"The data lack some patterns of the inputs of {listing(partial)}, so those parts of "
            "their rules are guesses."
        )
    columns = ("gene", "transitions", "errors", "unseen patterns", "probability of the wiring")
    return StepResult(
        summary={"errors": {row[0]: row[2] for row in rows}},
        findings=tuple(findings),
        tables={"fit": Table(title="How well the rules fit", columns=columns, rows=rows)},
    )


def _ambiguity(inferred: Inferred, data: Transitions) -> StepResult:
    genes = data.genes
    rivals = {gene: one for gene, one in zip(genes, inferred.wirings, strict=True) if len(one) > 1}
    named: dict[str, Any] = {
        gene: [[genes[at] for at in one.inputs] for one in wirings]
        for gene, wirings in rivals.items()
    }
    if not rivals:
        return StepResult(summary={"alternatives": {}, "experiment": None})
    rows = [
        (gene, ", ".join(names), one.errors, one.probability)
        for gene, wirings in rivals.items()
        for names, one in zip(named[gene], wirings, strict=True)
    ]
    columns = ("gene", "regulators", "errors", "probability")
    tables = {"alternatives": Table(title="Wirings left open", columns=columns, rows=rows)}
    findings = [f"The data leave several wirings open for {listing(list(rivals))}."]
    experiment: Any = None
    if proposals := propose(data, inferred.wirings):
        gene, level, state, bits, separates = proposals[0]
        start = {name: v for name, v in zip(genes, state.tolist(), strict=True) if v != UNKNOWN}
        experiment = {"gene": gene, "level": level, "state": start, "bits": bits}
        experiment["separates"] = separates
        where = (
            f"the state {drawing.spelt(state)}" if len(genes) <= 12 else "the state of the table"
        )
        findings.append(
            f"To tell them apart, {'overexpress' if level else 'knock out'} {gene} in {where}, and "
            f"measure {listing(separates)} one step later."
        )
        tables["experiments"] = Table(
            title="The most informative experiments",
            columns=("gene", "held at", "bits", "tells about", "from the state"),
            rows=[
                (one.gene, one.level, one.bits, listing(one.separates), drawing.spelt(one.state))
                for one in proposals
            ],
        )
    summary = {"alternatives": named, "experiment": experiment}
    return StepResult(summary=summary, findings=tuple(findings), tables=tables)


def _blind_spots(data: Transitions) -> list[str]:
    genes = np.array(data.genes)
    constant = np.setdiff1d(np.flatnonzero(~data.is_sparse), data.candidates)
    unseen = (data.after == UNKNOWN).all(axis=0)
    kinds = {
        "One state has two successors, so no deterministic rule gives all of": data.contradicted,
        "These never change, so the data cannot show what they regulate:": genes[constant],
        "These are mostly missing, and were not tried as regulators:": genes[data.is_sparse],
        "Nothing shows the rules of these, so they are taken as constant:": genes[unseen],
    }
    return [f"{text} {listing(list(names))}." for text, names in kinds.items() if len(names)]


def _shortened(rule: str) -> str:
    if len(rule) <= _RULE_WIDTH:
        return rule
    whole_terms = rule[:_RULE_WIDTH].rpartition(" + ")[0]
    return f"{whole_terms} + …" if whole_terms else f"{rule[:_RULE_WIDTH]}…"
