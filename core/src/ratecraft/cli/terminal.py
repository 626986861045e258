"""A run's progress and results on a terminal. Nothing here is read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from ratecraft.run_result import RunResult
from ratecraft.step import Progress


def _console(stream: TextIO | None = None) -> Console:
    return Console(file=stream, stderr=True, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(24),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[text]}", markup=False),
        console=_console(),
        refresh_per_second=5,
    )
    tasks: dict[str, progress.TaskID] = {}

    def fill() -> None:
        for task in tasks.values():
            bar.update(task, total=1, completed=1)

    def report(step: str, fraction: float | None, text: str) -> None:
        if step not in tasks:
            fill()
            tasks[step] = bar.add_task(step, total=None, text="")
        bar.update(
            tasks[step], total=None if fraction is None else 1, completed=fraction, text=text
        )

    with bar:
        yield report
        fill()


def show_result(result: RunResult, stream: TextIO) -> None:
    """Each step's first table, the single values of its summary, and its findings."""
    console = _console(stream)
    if not console.is_terminal:
        console.width = 200
    for label, step in result.steps.items():
        for table in (one for n, one in enumerate(step.tables.values()) if one.shown or not n):
            columns = (Column(name, overflow="fold") for name in table.columns)
            grid = Table(*columns, title=table.title, title_justify="left", box=box.SIMPLE_HEAD)
            for row in table.rows:
                grid.add_row(*(_cell(value, 6) for value in row))
            console.print(grid)
        for key, value in step.summary.items():
            if isinstance(value, str | int | float):
                console.print(f"{label}.{key}: {_cell(value, 9)}", soft_wrap=True)
        for finding in step.findings:
            console.print(finding, soft_wrap=True)


def _cell(value: object, digits: int) -> str:
    return (
        f"{value:.{digits}g}" if isinstance(value, float) else "" if value is None else str(value)
    )
