"""A first configuration, which says what Ratecraft assumes and where to change it."""

import inspect
import json
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path

from ratecraft import registry
from ratecraft.naming import IDENTIFIER
from ratecraft.step import Step
from ratecraft_authoring.proposal import Proposal


class Starter:
    def __init__(self, proposal: Proposal, folder: Path) -> None:
        self.proposal, self.model, self.folder = proposal, proposal.model, folder.resolve()
        study = proposal.study
        self.estimated = study.parameters if study else ()
        self.table = study.dataset if study else proposal.table

    def text(self) -> str:
        sections = (self._files, self._starts, self._parameters, self._experiments, self._steps)
        return "\n\n".join("\n".join(section()) for section in sections) + "\n"

    def _files(self) -> Iterator[str]:
        yield "# `ratecraft run FILE` runs this, and `ratecraft check FILE` shows how it is read."
        yield "# Paths are relative to this file. Lines that begin with # have no effect."
        given = self.proposal
        model, data = (
            _quoted(Path(os.path.relpath(one.parent.resolve() / one.name, self.folder)).as_posix())
            for one in (given.model_path, given.data_path)
        )
        yield f"model: {model}"
        options = "".join(f", {key}: {_flow(value)}" for key, value in given.options.items())
        yield f"data: {{path: {data}{options}}}" if options else f"data: {data}"
        yield from (f"{key}: {value}" for key, value in given.keys.items())
        if (unit := given.table and given.table.time_unit) and not self.model.time_unit:
            yield f"# time_unit: {unit}  # the unit of time of the model's rates"
        remarks = [f"To settle first: {given.fault.cause}"] if given.fault else given.notes
        for remark in remarks:
            yield textwrap.fill(remark, 100, initial_indent="# - ", subsequent_indent="#   ")

    def _starts(self) -> Iterator[str]:
        yield "# Starts that you know. Any that is missing is estimated if measured, and else 0."
        yield "initial:"
        for one in self.model.species:
            if one.initial is None:
                yield f"  # {_quoted(one.name)}: 1"

    def _parameters(self) -> Iterator[str]:
        yield "# What is estimated. With {}, Ratecraft starts from the bounds shown."
        yield "# Give your own as {bounds: [1e-3, 10], scale: log}, or a number to fix the value."
        yield "parameters:"
        ruled = {rule.target for rule in self.model.rules}
        constants = {one.name for one in self.model.parameters} - ruled
        for one in self.estimated:
            name, bounds = _quoted(one.name), f"{{bounds: [{one.lower:.4g}, {one.upper:.4g}]}}"
            # To list a start or a noise level would change how its bounds are chosen.
            yield (
                f"  {name}: {{}}  # {bounds}" if one.name in constants else f"  # {name}: {bounds}"
            )

    def _experiments(self) -> Iterator[str]:
        columns = self.proposal.unmatched or ["COLUMN"]
        yield "# A column that is not a name in the model needs a formula. New names are estimated."
        yield "observables:"
        for name in columns:
            yield f"  # {_quoted(name)}: scale * (NAME + NAME)"
        yield "\n# What drives the model: a step, pulses, or a measured column."
        yield "inputs:"
        yield "  # NAME: {step: {at: 10, value: 1}}"
        yield f"  # NAME: {{column: {_quoted(columns[0])}}}"
        experiments = self.table.experiments if self.table else ()
        if conditions := [one.name for one in experiments if one.name]:
            yield "\n# The values of parameters and starts that set each condition apart."
            yield "conditions:"
            yield from (f"  {_quoted(name)}: {{}}  # such as {{NAME: 2}}" for name in conditions)

    def _steps(self) -> Iterator[str]:
        if "objective" not in self.proposal.keys:
            yield "# objective: least-squares  # by default gaussian, which estimates the noise"
        yield "seed: 0"
        yield "\n# `ratecraft schema` gives an editor the options of each step."
        yield "steps:"
        steps = registry.components(Step)
        for name in sorted(steps, key=lambda name: name != "fit"):
            summary = (inspect.getdoc(steps[name]) or "").partition("\n")[0]
            yield f"  {'' if name == 'fit' else '# '}- {name}: {{}}  # {summary}"


def _flow(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return _quoted(value) if isinstance(value, str) else json.dumps(value)


def _quoted(text: str) -> str:
    """As YAML, in which `null` and `1.5` would be no text."""
    parts = text.replace("-", ".").replace("/", ".").split(".")
    is_keyword = text.lower() in ("null", "true", "false")
    is_plain = all(map(IDENTIFIER.fullmatch, parts)) and not is_keyword
    return text if is_plain else json.dumps(text, ensure_ascii=False)
