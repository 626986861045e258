"""The commands and their flags. Each imports what it needs, which keeps `--help` quick."""

import atexit
import gc
import json
import math
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from ratecraft.cli.flags import parse_number, parse_overrides, parse_pairs
from ratecraft.errors import InputError, RatecraftError

if TYPE_CHECKING:
    from ratecraft.assembly import Assembly
    from ratecraft.model import Model

app = Typer(
    help="Fit biochemical network models to measurements.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Folder = Annotated[
    Path | None,
    Option("--output", "-o", metavar="DIR", help="A new or empty run folder [default: in runs/]."),
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="The seed of every step.")]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Threads [default: every core].")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key, as in steps.fit.optimizer=pso."),
]
AsJson = Annotated[bool, Option("--json", help="Print the summary alone on standard output.")]
Data = Annotated[Path | None, Argument(help="The measurements, after a model.")]
Force = Annotated[bool, Option("--force", help="Replace files that exist.")]


@app.command()
def run(
    config: Annotated[Path, Argument(help="A configuration.")],
    output: Folder = None,
    seed: Seed = None,
    workers: Workers = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Run the steps of a configuration."""
    _run(config, parse_overrides(settings, {"seed": seed, "workers": workers}), output, as_json)


@app.command()
def fit(
    model: Annotated[Path, Argument(help="A model, or a PEtab problem.")],
    data: Data = None,
    optimizer: Annotated[str | None, Option(metavar="NAME", help="Such as pso or ga.")] = None,
    time_limit: Annotated[float | None, Option(metavar="S", help="Stop after so long.")] = None,
    target: Annotated[float | None, Option(metavar="VALUE", help="Stop at this objective.")] = None,
    output: Folder = None,
    seed: Seed = None,
    workers: Workers = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to measurements, or fit a PEtab problem."""
    options = {"optimizer": optimizer, "time_limit": time_limit, "target": target}
    flags = {f"steps.fit.{key}": value for key, value in options.items()}
    overrides = parse_overrides(settings, flags | {"seed": seed, "workers": workers})
    if data is None and _is_model(model):
        raise InputError("a model needs measurements too: ratecraft fit MODEL DATA", model)
    _run({"model": model, "data": data} if data else model, overrides, output, as_json)


@app.command()
def simulate(
    model: Annotated[Path, Argument(help="A model.")],
    end: Annotated[float | None, Option(metavar="T", help="The last time.")] = None,
    points: Annotated[int, Option(min=2, max=10**7, metavar="N", help="Times up to --end.")] = 101,
    times: Annotated[str | None, Option(metavar="T,T,...", help="The times, listed.")] = None,
    steady_state: Annotated[bool, Option("--steady-state", help="In place of times.")] = False,
    start: Annotated[float, Option(metavar="T", help="When the model starts.")] = 0,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter or a start.")
    ] = None,
    select: Annotated[
        list[str] | None, Option(metavar="FORMULA", help="An output, such as [A] or amount(A).")
    ] = None,
    simulator: Annotated[str, Option(metavar="NAME", help="Such as roadrunner.")] = "engine",
    rtol: Annotated[float, Option(metavar="X", help="The relative tolerance.")] = 1e-8,
    atol: Annotated[float | None, Option(metavar="X", help="The absolute tolerance.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file for the table.")] = None,
    force: Force = False,
) -> None:
    """Print a time course or a steady state as CSV."""
    import numpy as np

    from ratecraft import load_model, simulating
    from ratecraft.run_folder import csv_text

    if (end is not None) + (times is not None) + steady_state != 1:
        raise InputError("give one of --end, --times and --steady-state")
    loaded = load_model(model)
    _say_notes(loaded.notes)
    values = {name: parse_number(text, f"--set {name}") for name, text in parse_pairs(settings)}
    for flag, value in (values | {"--start": start, "--end": end or 0}).items():
        if not math.isfinite(value):
            raise InputError(f"{flag} must be finite, not {value}")
    options: dict[str, Any] = {"select": select, "rtol": rtol, "atol": atol, "simulator": simulator}
    if steady_state:
        state = simulating.steady_state(loaded, initial=values, **options)
        text = csv_text(state.names, [state.values.tolist()])
    else:
        listed = (
            [parse_number(one, "--times") for one in times.split(",")] if times is not None else []
        )
        grid = (
            listed if end is None else [float(f"{t:.15g}") for t in np.linspace(start, end, points)]
        )
        course = simulating.simulate(loaded, grid, initial=values, start=start, **options)
        text = csv_text(("time", *course.names), np.column_stack([grid, course.values]).tolist())
    if output:
        _write({output: text}, force)
    else:
        sys.stdout.write(text)


@app.command()
def check(
    file: Annotated[Path, Argument(help="A model, a configuration or a PEtab problem.")],
    data: Data = None,
    settings: Settings = None,
) -> None:
    """Show a model's equations, and how a problem was understood."""
    from ratecraft.cli.describing import describe_model, describe_run
    from ratecraft.runner import Run

    if data is None and _is_model(file):
        model = _assembly(file, settings).model
        _say_notes(model.notes)
        lines = describe_model(model)
    else:
        lines = describe_run(
            Run({"model": file, "data": data} if data else file, parse_overrides(settings))
        )
    print("\n".join(lines).strip())


@app.command()
def convert(
    source: Annotated[Path, Argument(metavar="IN", help="A model or a problem.")],
    target: Annotated[Path, Argument(metavar="OUT", help="Its suffix chooses the format.")],
    force: Force = False,
) -> None:
    """Write a model in another format, or a problem as PEtab."""
    from ratecraft import registry
    from ratecraft.formats import ModelWriter, ProblemWriter, Writer
    from ratecraft.loading import reading

    kinds: list[type[Writer]] = [ModelWriter, ProblemWriter]
    installed = [one for kind in kinds for one in registry.components(kind).values()]
    writers = {suffix: one for one in installed for suffix in one.suffixes}
    if target.suffix.lower() not in writers:
        known = ", ".join(sorted(writers))
        raise InputError(f"no installed writer takes this suffix (known: {known})", target)
    writer = writers[target.suffix.lower()]()
    with reading(source):
        assembly = _assembly(source)
        if isinstance(writer, ModelWriter):
            files = {target.name: writer.write(_model_of(assembly))}
        elif assembly.has_problem and isinstance(writer, ProblemWriter):
            _say_notes(assembly.model.notes)
            files = writer.write(assembly.study, target.name)
        else:
            raise InputError("a model alone is no problem: give a configuration with its data")
    _write({target.parent / name: text for name, text in files.items()}, force)


@app.command()
def plugins() -> None:
    """List the installed plugins and their components."""
    from ratecraft.cli.describing import describe_plugins

    print("\n".join(describe_plugins()).strip())


def _run(source: Any, overrides: dict[str, Any], output: Path | None, as_json: bool) -> None:
    from ratecraft.cli.terminal import progress_bar, show_result
    from ratecraft.runner import Run

    prepared = Run(source, overrides)
    gc.freeze()
    gc.enable()  # see `main`
    _say_notes(prepared.notes)
    with progress_bar() as progress, redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = prepared.execute(output, progress)
    show_result(result, sys.stderr if as_json else sys.stdout)
    _say(f"Saved in {output or result.folder.relative_to(Path.cwd())}")
    if as_json:
        print(json.dumps(result.summary, indent=2))


def _assembly(file: Path, settings: list[str] | None = None) -> "Assembly":
    from ratecraft.assembly import Assembly
    from ratecraft.configuration import load_configuration

    source = {"model": file} if _is_model(file) else file
    return Assembly(load_configuration(source, parse_overrides(settings)))


def _model_of(assembly: "Assembly") -> "Model":
    """A problem's conditions and measured inputs go with its model, or else the user is told."""
    from ratecraft.editing import as_measured

    model = assembly.model
    _say_notes(model.notes)
    if not assembly.has_problem:
        return model
    if whole := as_measured(model, assembly.study.dataset):
        return whole
    _say_notes(
        ["One model cannot hold this problem's conditions: their values and inputs are left out."]
    )
    return model


def _is_model(path: Path) -> bool:
    return path.suffix.lower() not in (".yaml", ".yml", ".json")


def _write(files: dict[Path, str], force: bool) -> None:
    from ratecraft.files import write_atomically

    for path in files:
        if path.exists() and not force:
            raise InputError("this file exists: choose another name, or add --force", path)
    for path, text in files.items():
        write_atomically(path, text)
        _say(f"Wrote {path}")


def _say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        _say(f"Note: {note}")


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Exits with 2 for bad input, 1 for a failed run, and 130 after Ctrl-C."""
    if arguments is None:  # what starting up makes lasts, so searching it for garbage is wasted
        gc.disable()
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="ratecraft")
    except (RatecraftError, OSError, MemoryError) as error:
        _say(f"Error: {str(error) or 'out of memory'}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        if registry := sys.modules.get("ratecraft.registry"):
            for failure in registry.failures():
                _say(f"Warning: {failure}")
