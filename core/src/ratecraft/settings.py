"""The sections of a configuration. Formulas stay text until the model's names are known."""

from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_serializer,
    model_validator,
)

from ratecraft.expression import Expr
from ratecraft.priors import Prior
from ratecraft.record import Options


def _formula(given: object) -> str:
    if isinstance(given, bool) or not isinstance(given, str | Real | Expr):
        raise ValueError("expected a number or a formula (put one such as '[A]' in quotes)")
    return str(given)


def _no_boolean(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("expected a number")
    return given


def shorthand(key: str) -> Callable[[Any], Any]:
    """Lets a value stand for `{key: value}`, and nothing for `{}`."""
    return lambda given: (
        given if isinstance(given, dict | Options) else {} if given is None else {key: given}
    )


Formula = Annotated[str, PlainValidator(_formula, json_schema_input_type=str | float)]
Number = Annotated[FiniteFloat, BeforeValidator(_no_boolean)]


class File(Options):
    """Any other key is an option of the source."""

    model_config = ConfigDict(extra="allow")

    path: Path
    format: str | None = None
    """The source's name. By default it is chosen by the file."""

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class Choice(Options):
    """A component, written as `name` or `{name: options}`. A function stands for `function`."""

    name: str
    options: dict[str, Any]

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        entry = {given: None} if isinstance(given, str) else given
        if callable(given):
            entry = {"function": {"function": given}}
        if isinstance(entry, dict) and len(entry) == 1:
            [(name, options)] = entry.items()
            if isinstance(options, dict | None):
                return {"name": name, "options": options or {}}
        raise ValueError("expected a name, or one name with its options: {name: {option: value}}")

    @model_serializer
    def _contract(self) -> dict[str, Any]:
        return {self.name: {key: one for key, one in self.options.items() if not callable(one)}}


class ParameterSettings(Options):
    """A number alone is the `value`, and a pair the `bounds`."""

    value: Number | None = None
    """Fixes the parameter, as equal bounds do."""
    bounds: tuple[Number, Number] | None = None
    scale: Literal["linear", "log"] | None = None
    """By default `log` for positive bounds."""
    start: Number | None = None
    """Where one of a search's starts begins."""
    prior: Prior | None = None

    @property
    def fixed(self) -> float | None:
        return self.bounds[0] if self.bounds and self.bounds[0] == self.bounds[1] else self.value

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return shorthand("bounds" if isinstance(given, list | tuple) else "value")(given)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.value is not None and (self.bounds or self.prior or self.start is not None):
            raise ValueError("`value` fixes a parameter. To estimate it from there, use `start`")
        if self.bounds and self.bounds[0] > self.bounds[1]:
            raise ValueError("the lower bound is above the upper")
        return self


class ObservableSettings(Options):
    """Text alone is the `formula`."""

    formula: Formula | None = None
    """By default, what the column's name is in the model."""
    noise: Formula | None = None
    """The distribution's scale, where the data give no `_sd`."""
    distribution: Literal["normal", "laplace"] = "normal"
    transformation: Literal["linear", "log", "log10"] = "linear"

    _expand = model_validator(mode="before")(staticmethod(shorthand("formula")))


class StepInput(Options):
    at: Number
    value: Formula
    before: Formula = "0"


class PulseInput(Options):
    start: Number
    duration: PositiveFloat
    value: Formula
    baseline: Formula = "0"
    every: Number = 0
    count: int = Field(1, ge=1, le=100_000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.count > 1 or self.every) and (self.count == 1 or self.every < self.duration):
            raise ValueError(
                "a train of pulses needs a `count`, and `every` of at least `duration`"
            )
        return self


class InputSettings(Options):
    step: StepInput | None = None
    pulse: PulseInput | None = None
    column: str | None = None
    """The column of the data that holds the measured signal."""
    interpolation: Literal["linear", "hold"] = "linear"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.step, self.pulse, self.column].count(None) != 2:
            raise ValueError("give one of `step`, `pulse` and `column`")
        return self


class ConditionSettings(Options):
    """Any other key is a name with its value."""

    values: dict[str, Formula] = {}
    """Of parameters and starts, by `A`, `[A]` or `amount(A)`."""
    preequilibration: dict[str, Formula] | None = None
    """The values under which the model first runs to its steady state."""
    inputs: dict[str, InputSettings] = {}

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "values" in given:
            return {} if given is None else given
        sections = {
            key: value
            for key, value in given.items()
            if isinstance(value, dict) or key in cls.model_fields
        }
        return sections | {"values": {key: given[key] for key in given if key not in sections}}


class Tolerances(Options):
    """What is left out keeps the problem's default."""

    rtol: float | None = Field(None, gt=0, lt=1)
    atol: PositiveFloat | None = None
    max_steps: PositiveInt | None = None
