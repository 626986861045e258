"""Runs a configuration's steps in order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

from ratecraft import registry
from ratecraft.assembly import Assembly
from ratecraft.component import Component
from ratecraft.configuration import Source, load_configuration
from ratecraft.errors import InputError
from ratecraft.model import Model
from ratecraft.problem import Problem
from ratecraft.result import StepResult
from ratecraft.run_folder import FORMAT, RunFolder, strict, versions
from ratecraft.settings import File
from ratecraft.step import Context, Progress, Step


@dataclass(frozen=True)
class RunResult:
    summary: dict[str, Any]
    """What `summary.json` holds."""
    folder: Path
    steps: dict[str, StepResult] = field(repr=False)
    _context: Context = field(repr=False)

    @property
    def problem(self) -> Problem:
        return self._context.problem

    @property
    def fitted_model(self) -> Model:
        if "fit" not in self.steps:
            raise InputError("the run had no step `fit`")
        return self._context.fitted(self.steps["fit"])


class Run:
    """A configuration in which everything that can be checked beforehand has been."""

    def __init__(self, source: Source, overrides: Mapping[str, Any] | None = None) -> None:
        given = self.configuration = load_configuration(source, overrides)
        assembly = self.assembly = Assembly(given)
        self.steps: dict[str, Step] = {}
        for index, choice in enumerate(given.steps):
            later = any(one.name == choice.name for one in given.steps[index + 1 :])
            label = f"{choice.name}-{index + 1}" if later else choice.name
            self.steps[label] = assembly.create(Step, choice, "steps", str(index))
        self.notes: list[str] = []
        if assembly.has_problem:
            study = assembly.problem.study
            self.notes += study.model.notes + study.dataset.notes
        elif given.data:
            self.notes += assembly.table.notes
        elif given.model:
            self.notes += assembly.model.notes
        for label, step in self.steps.items():
            with given.at():
                step.check(Context(assembly, label, {}))

    def execute(self, output: Path | None = None, progress: Progress | None = None) -> RunResult:
        seed = self.configuration.seed
        resolved = self._resolved()
        folder = RunFolder(output, self.configuration.name)
        started = datetime.now(UTC).isoformat(timespec="seconds")
        record = {"format": FORMAT, "seed": seed, "started": started, "versions": versions()}
        folder.write_json("run.json", record | {"status": "running"})
        folder.write_json("configuration.json", resolved)
        summary: dict[str, Any] = {"format": FORMAT, "seed": seed, "notes": self.notes}
        results: dict[str, StepResult] = {}
        latest: dict[str, StepResult] = {}

        def store(label: str, result: StepResult) -> None:
            summary[label] = strict(result.summary | {"findings": list(result.findings)})
            folder.write_json("summary.json", summary)

        try:
            for label, step in self.steps.items():
                context = Context(self.assembly, label, latest, progress)
                context.progress(None, "")
                result = step.run(context)
                store(label, result)  # at once, in case what follows is interrupted
                store(label, result := _with_additions(result, step, context))
                folder.write_step(label, result)
                results[label] = latest[step.name] = result
        except BaseException as error:
            status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
            folder.write_json("run.json", record | {"status": status, "error": str(error)})
            raise
        folder.write_json("run.json", record | {"status": "finished"})
        return RunResult(summary, folder.path, results, context)

    def _resolved(self) -> dict[str, Any]:
        """The configuration with every default and absolute paths. It runs as it is."""
        given, assembly = self.configuration, self.assembly
        resolved = given.model_dump(mode="json")
        for key, file in given:
            if isinstance(file, File):
                resolved[key]["path"] = str(file.path.absolute())
        if assembly.has_problem:
            options = assembly.problem.options
            resolved["tolerances"] = {key: getattr(options, key) for key in resolved["tolerances"]}
            resolved["objective"] = _with_options(assembly.objective)
            resolved["simulator"] = _with_options(assembly.simulator)
        return resolved | {"steps": list(map(_with_options, self.steps.values()))}


def _with_options(component: Component) -> dict[str, Any]:
    return {component.name: component.model_dump(mode="json", by_alias=True)}


def _with_additions(result: StepResult, step: Step, context: Context) -> StepResult:
    """Asks each plugin by itself, so that the fault of one costs only its own addition."""
    manager = registry.plugin_manager()
    followers = manager.hook.ratecraft_after_step.get_hookimpls()
    for follower in followers:
        others = [one.plugin for one in followers if one is not follower]
        hook = manager.subset_hook_caller("ratecraft_after_step", others)
        try:
            additions = hook(step=step, context=context, result=result)
        except Exception as error:
            cause = (
                f"Plugin '{follower.plugin_name}' added nothing: {type(error).__name__}: {error}"
            )
            additions = [StepResult(summary={}, findings=(cause,))]
        result = reduce(StepResult.merged, additions, result)
    return result


def load_problem(source: Source) -> Problem:
    """The problem of a configuration, as a file or a dict, or of a PEtab file."""
    return Assembly(load_configuration(source)).problem


def run(
    source: Source,
    output: str | PathLike[str] | None = None,
    *,
    seed: int | None = None,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> RunResult:
    """Runs a configuration, as a file or a dict, into `output` or a new folder under `runs`.

    `overrides` replaces parts of it by keys such as `steps.fit.optimizer`.
    """
    flags = {key: one for key, one in (("seed", seed), ("workers", workers)) if one is not None}
    prepared = Run(source, {**(overrides or {}), **flags})
    return prepared.execute(None if output is None else Path(output), progress)
