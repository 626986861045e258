"""The commands and their flags. Each imports what it needs, which keeps `--help` quick."""

import atexit
import gc
import json
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from ratecraft.cli.flags import parse_overrides
from ratecraft.errors import InputError, RatecraftError

if TYPE_CHECKING:
    from ratecraft.assembly import Assembly
    from ratecraft.model import Model

app = Typer(
    help="Fit biochemical network models to measurements.",
    epilog="Plugins add commands, which `plugins` lists. The standard ones are init, schema, "
    "report, ui and new-plugin.",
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
Resume = Annotated[
    bool, Option("--resume", help="Go on with the run in DIR [default: the last], or add steps.")
]
Force = Annotated[bool, Option("--force", help="Replace files that exist.")]


@app.command()
def run(
    config: Annotated[Path, Argument(help="A configuration.")],
    output: Folder = None,
    seed: Seed = None,
    workers: Workers = None,
    settings: Settings = None,
    resume: Resume = False,
    as_json: AsJson = False,
) -> None:
    """Run the steps of a configuration."""
    overrides = parse_overrides(settings, {"seed": seed, "workers": workers})
    _run(config, overrides, output, resume, as_json)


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
    resume: Resume = False,
    as_json: AsJson = False,
) -> None:
    """Fit a model to measurements, or fit a PEtab problem."""
    options = {"optimizer": optimizer, "time_limit": time_limit, "target": target}
    flags = {f"steps.fit.{key}": value for key, value in options.items()}
    overrides = parse_overrides(settings, flags | {"seed": seed, "workers": workers})
    if data is None and _is_model(model):
        raise InputError("a model needs measurements too: ratecraft fit MODEL DATA", model)
    _run({"model": model, "data": data} if data else model, overrides, output, resume, as_json)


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
    stochastic: Annotated[bool, Option("--stochastic", help="Gillespie's exact method.")] = False,
    molecules: Annotated[float, Option(metavar="N", help="Molecules in an amount of 1.")] = 1,
    noise: Annotated[
        list[str] | None, Option(metavar="[NAME=]SD", help="Add normal measurement noise.")
    ] = None,
    relative_noise: Annotated[
        list[str] | None, Option(metavar="[NAME=]SHARE", help="The same, as a share of the value.")
    ] = None,
    runs: Annotated[int | None, Option(min=1, metavar="N", help="Replicates to make.")] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="[default: a new one]")] = None,
    workers: Workers = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file for the table.")] = None,
    force: Force = False,
) -> None:
    """Print a time course or a steady state as CSV."""
    import secrets

    from ratecraft import load_model
    from ratecraft.cli.simulating import named_values, noise_levels, table, time_grid

    if (end is not None) + (times is not None) + steady_state != 1:
        raise InputError("give one of --end, --times and --steady-state")
    loaded = load_model(model)
    _say_notes(loaded.notes)
    if seed is None and (stochastic or noise or relative_noise):
        _say_notes([f"To repeat this, add --seed {(seed := secrets.randbits(32))}."])
    text = table(
        *(loaded, time_grid(start, end, points, times), not steady_state),
        initial=named_values(settings, "--set"),
        select=select,
        rtol=rtol,
        atol=atol,
        start=start,
        simulator=simulator,
        workers=workers,
        stochastic=stochastic,
        molecules=molecules,
        noise=noise_levels(noise, "--noise"),
        relative_noise=noise_levels(relative_noise, "--relative-noise"),
        runs=runs,
        seed=seed,
    )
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
    from ratecraft.cli.describing import describe_any_model, describe_run
    from ratecraft.runner import Run

    if data is None and _is_model(file):
        assembly = _assembly(file, settings)
        _say_notes(assembly.model_document.notes)
        lines = describe_any_model(assembly)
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

    with reading(source):
        assembly = _assembly(source)
        kind = "kinetic" if assembly.configuration.problem else assembly.model_document.kind
    installed: list[type[Writer]] = [
        *(one for one in registry.components(ModelWriter).values() if one.model_kind == kind),
        *registry.components(ProblemWriter).values(),
    ]
    writers = {suffix: one for one in installed for suffix in one.suffixes}
    if target.suffix.lower() not in writers:
        known = ", ".join(sorted(writers))
        raise InputError(f"no installed writer takes this suffix (known: {known})", target)
    writer = writers[target.suffix.lower()]()
    with reading(source):
        if isinstance(writer, ModelWriter):
            model = _model_of(assembly) if kind == "kinetic" else assembly.model_document
            files = {target.name: writer.write(model)}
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


_OWN = {getattr(one.callback, "__name__", "") for one in app.registered_commands}


def _run(
    source: Any, overrides: dict[str, Any], output: Path | None, resume: bool, as_json: bool
) -> None:
    from ratecraft.cli.terminal import progress_bar, show_result
    from ratecraft.runner import Run

    prepared = Run(source, overrides)
    gc.freeze()
    gc.enable()  # see `main`
    _say_notes(prepared.notes)
    try:
        with progress_bar() as progress, redirect_stdout(sys.stderr if as_json else sys.stdout):
            result = prepared.execute(output, progress, resume)
    except KeyboardInterrupt:
        _say("Stopped. The work so far is kept: to go on, repeat the command with --resume")
        raise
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
        [first] = (sys.argv[1:] if arguments is None else arguments)[:1] or ["-h"]
        if not first.startswith("-") and first not in _OWN:
            from ratecraft.cli.plugged import add_plugins_command

            add_plugins_command(app, first)
        app(arguments, prog_name="ratecraft")
    except (RatecraftError, OSError, MemoryError) as error:
        _say(f"Error: {str(error) or 'out of memory'}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        if registry := sys.modules.get("ratecraft.registry"):
            for failure in registry.failures():
                _say(f"Warning: {failure}")
