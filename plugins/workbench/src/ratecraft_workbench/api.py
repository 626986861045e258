"""What the page can ask for. Each answer is a few calls of Ratecraft's public API."""

import inspect
import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Request
from pydantic import PositiveFloat, PydanticInvalidForJsonSchema

from ratecraft import load_result, registry
from ratecraft.assembly import Assembly
from ratecraft.configuration import load_configuration
from ratecraft.describing import describe_any_model, describe_model
from ratecraft.errors import InputError
from ratecraft.files import permitted, write_atomically
from ratecraft.formats import DataSource, ModelSource, ProblemSource, Source
from ratecraft.yaml_text import parse_yaml
from ratecraft_workbench.data_plot import plot_data
from ratecraft_workbench.drafts import Draft, Part, for_the_page
from ratecraft_workbench.running import Runner
from ratecraft_workbench.sliders import Sliders

MOST_FILES = 20_000
PANELS_A_PAGE = 12
SLIDERS_KEPT = 8  # several pages may be open at once
Json = dict[str, Any]
Text = Annotated[str, Body(embed=True)]


def routes(runner: Runner) -> APIRouter:
    api = APIRouter()
    prepared: dict[int, Sliders] = {}
    tickets = itertools.count()
    written: dict[Path, bytes] = {}

    api.get("/components")(components)
    api.get("/files")(files)
    api.post("/open")(open_file)
    api.post("/upload")(upload)
    api.post("/equations")(equations)
    api.post("/measurements")(measurements)
    api.post("/value")(value)
    api.post("/results")(results)

    @api.post("/sliders")
    def sliders(draft: Draft, end: Annotated[PositiveFloat, Body()]) -> Json:
        with draft.assembled() as assembly:
            made = prepared[ticket := next(tickets)] = Sliders(assembly, end)
        prepared.pop(ticket - SLIDERS_KEPT, None)
        return {"ticket": ticket, "rows": made.rows, "notes": made.notes, "has_data": made.has_data}

    @api.post("/curves")
    def curves(
        ticket: Annotated[int, Body()], values: dict[str, float], page: Annotated[int, Body()] = 0
    ) -> Json:
        if ticket not in prepared:
            raise InputError("these sliders are out of date: open the tab again")
        figure, verdict = prepared[ticket].figure(values)
        shown = figure.model_copy(
            update={"panels": figure.panels[page * PANELS_A_PAGE :][:PANELS_A_PAGE]}
        )
        pages = math.ceil(len(figure.panels) / PANELS_A_PAGE)
        return {"html": _html(shown), "verdict": verdict, "pages": pages}

    @api.post("/save")
    def save(draft: Draft, replace: list[str]) -> Json:
        """Writes nothing until every file that the workbench did not write may be replaced."""
        texts = draft.files()
        foreign = [p for p in texts if p.exists() and p.read_bytes() != written.get(p.resolve())]
        if unasked := [path.as_posix() for path in foreign if path.as_posix() not in replace]:
            return {"existing": unasked}
        for path, text in texts.items():
            write_atomically(path.resolve(), text)
            written[path.resolve()] = text.encode()
        return {"existing": []}

    @api.post("/run")
    def run(path: Text) -> None:
        runner.start(permitted(Path(path)))

    api.post("/cancel")(runner.cancel)
    api.get("/progress")(lambda: runner.state)
    return api


def components() -> Json:
    """The JSON Schema of each one's options, by kind and name."""
    found: dict[str, Json] = {}
    for one in itertools.chain.from_iterable(registry.supplied().values()):
        try:
            schema = one.model_json_schema()
        except PydanticInvalidForJsonSchema:  # each of its options is then typed as YAML
            schema = {"properties": {name: {} for name in one.model_fields}}
        summary = inspect.cleandoc(one.__doc__ or "").partition("\n\n")[0]
        found.setdefault(one.kind, {})[one.name] = schema | {"description": summary}
    return found


def files() -> Json:
    """Those that might be opened, by role."""

    def suffixes(interface: type[Source]) -> set[str]:
        return {
            suffix for one in registry.components(interface).values() for suffix in one.suffixes
        }

    known = {
        "model": suffixes(ModelSource),
        "data": suffixes(DataSource),
        "study": suffixes(ProblemSource) | {".yaml", ".yml"},
    }
    paths = list(itertools.islice(_walk(), MOST_FILES))
    found = {
        role: [path.as_posix() for path in paths if path.suffix.lower() in endings]
        for role, endings in known.items()
    }
    runs = sorted(
        (path for path in paths if path.name == "run.json" and path.is_file()), key=os.path.getmtime
    )
    folders = [path.parent.as_posix() for path in reversed(runs)]
    return found | {"runs": folders, "suffixes": sorted(known["model"]), "folder": Path.cwd().name}


def _walk() -> Iterator[Path]:
    """Of a run folder, only its record."""
    for folder, inner, names in os.walk("."):
        is_run = "run.json" in names and folder != "."
        inner[:] = [] if is_run else sorted(name for name in inner if not name.startswith("."))
        yield from (Path(folder, name) for name in (["run.json"] if is_run else sorted(names)))


def open_file(path: Text, role: Annotated[Literal["model", "data", "study"], Body()]) -> Json:
    """The parts of a draft that it replaces."""
    if role == "study":
        return Draft.opened(Path(path)).model_dump()
    return {role: Part.opened(Path(path)), "problem": None}


async def upload(name: str, request: Request) -> None:
    path, content = permitted(Path(name)), await request.body()
    if not path.exists():
        write_atomically(path, content)
    elif path.read_bytes() != content:
        raise InputError("the folder has another file of this name: rename one of them", path)


def equations(draft: Draft) -> Json:
    if draft.model:
        assembly = Assembly(load_configuration({"model": draft.model.as_model()}))
        lines, notes = [*describe_any_model(assembly)], assembly.model_document.notes
    else:
        with draft.assembled() as assembly:
            lines, notes = [*describe_model(assembly.model)], assembly.model.notes
    return {"text": "\n".join(lines).strip(), "notes": notes}


def measurements(draft: Draft) -> Json:
    with (draft if draft.problem else Draft(data=draft.data)).assembled() as assembly:
        data = assembly.study.dataset if draft.problem else assembly.data_document
    return {"html": _html(plot_data(data)), "notes": data.notes}


def value(text: Text) -> Json:
    """Of an option that has no simpler field than YAML."""
    return {"value": for_the_page(parse_yaml(text, "").data)}


def results(path: Text) -> Json:
    for file in permitted(Path(path)).rglob("*"):  # any of them might be a link
        permitted(file)
    return {"html": _html(load_result(path))}


def _html(result: object) -> str:
    html: str | None = registry.plugin_manager().hook.ratecraft_html(result=result)
    if html is None:
        raise InputError("no installed plugin shows results, as ratecraft-report does")
    return html
