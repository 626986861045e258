"""The report of a run, and its parts for a notebook."""

import base64
import functools
import hashlib
import json
import shlex
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from ratecraft.describing import describe_any_model, describe_model
from ratecraft.errors import RatecraftError
from ratecraft.provenance import with_paths
from ratecraft.result import Figure, StepResult, Table
from ratecraft.run_result import RunResult
from ratecraft_report import findings, parts
from ratecraft_report.markup import tag, together

COMPARISONS = ("fit", "residuals")
"""The fit's figures that have a section of their own."""
HINT = "Point at a figure for its values, drag to zoom, and double-click to zoom out."


def document(run: RunResult) -> str:
    """A whole page. Its policy allows no request, and no script but its own."""
    sections, record, script = _sections(run), run.record, _asset("explore.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; script-src"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=f"{policy} 'sha256-{digest}'"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", f"{run.folder.name}: Ratecraft report"),
        tag("style", _asset("parts.css"), _asset("page.css")),
    ]
    links = (tag("a", title, href=f"#part-{index}") for index, (title, _) in enumerate(sections))
    started = record.get("started", "")[:16].replace("T", " at ")
    header = tag("h1", run.folder.name), tag("p", f"Ratecraft run of {started} UTC", class_="aside")
    main = tag("main", header, _joined(sections))
    body = tag("body", tag("nav", links), main, tag("script", script), class_="rc")
    return f"<!DOCTYPE html>\n{tag('html', tag('head', head), body, lang='en')}\n"


def fragment(result: object) -> str | None:
    """A style sheet, a script and the content, as three elements."""
    match result:
        case RunResult():
            content = _joined(_sections(result))
        case StepResult():
            content = together(parts.sentences(result.findings), parts.of_step(result, "step"))
        case Table():
            content = parts.of_table(result, result.title)
        case Figure():
            content = parts.of_figure(result, result.title)
        case _:
            return None
    assets = tag("style", _asset("parts.css")), tag("script", _asset("explore.js"))
    return str(together(assets, tag("div", content, class_="rc")))


@functools.cache
def _asset(name: str) -> Markup:
    return Markup(files("ratecraft_report").joinpath("assets", name).read_text("utf-8"))


def _joined(sections: list[tuple[str, Markup]]) -> Markup:
    return together(
        tag("section", tag("h2", title), content, id=f"part-{index}")
        for index, (title, content) in enumerate(sections)
    )


def _sections(run: RunResult) -> list[tuple[str, Markup]]:
    drawn = run.steps["fit"].figures if "fit" in run.steps else {}
    compared = [parts.of_figure(drawn[name], name) for name in COMPARISONS if name in drawn]
    sections: list[tuple[str, Iterable[Markup]]] = [
        ("Findings", findings.of_run(run)),
        ("Model", _model(run)),
        ("Fit to the data", [tag("p", HINT, class_="aside"), *compared] if compared else []),
        *(
            (findings.heading(label), parts.of_step(step, label, COMPARISONS * (label == "fit")))
            for label, step in run.steps.items()
        ),
        ("Repeating the run", _repeating(run)),
    ]
    return [(title, content) for title, pieces in sections if (content := together(pieces))]


def _model(run: RunResult) -> Iterator[Markup]:
    try:
        assembly = run.assembly
        if assembly.has_problem:
            study = assembly.study
            observed = [f"  {one.name} = {one.formula}" for one in study.dataset.observables]
            lines = [
                *describe_model(study.model),
                *(["", "Observables", *observed] if observed else []),
            ]
        else:
            lines = [*describe_any_model(assembly)] if assembly.configuration.model else []
    except RatecraftError as error:
        yield tag("p", f"The model cannot be shown: {error}", class_="alert")
        return
    for index, block in enumerate(filter(None, "\n".join(lines).strip().split("\n\n"))):
        title, *entries = block.split("\n  ")
        text = tag("pre", "\n".join(entries) or title)
        yield tag(
            "details",
            tag("summary", title if entries else "Rules"),
            text,
            open=None if index else "",
        )


def _repeating(run: RunResult) -> Iterator[Markup]:
    """Files are named as the run folder has them, so the report shows no path of this machine."""
    record = run.record
    inputs = record.get("inputs", {})
    settings = with_paths(
        run.configuration, lambda path: inputs[path]["copy"] if path in inputs else Path(path).name
    )
    yield tag(
        "p",
        "The run folder holds the configuration, with every default, and a copy of each input. "
        "While the versions and the original inputs stay as they are listed here, this command "
        "gives the same results, unless a time limit ended a step. Give it beside the run folder:",
    )
    yield tag("pre", f"ratecraft run {shlex.quote(f'{run.folder.name}/configuration.json')}")
    yield parts.facts({"seed": record.get("seed")} | record.get("versions", {}))
    text = json.dumps(settings, indent=2, ensure_ascii=False)
    yield tag("details", tag("summary", "Configuration"), tag("pre", text))
    if inputs:
        rows = tuple((one["copy"], one["sha256"]) for one in inputs.values())
        yield parts.of_table(
            Table(title="Inputs", columns=("file", "SHA-256"), rows=rows), "inputs"
        )
