"""The fit step."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field, JsonValue, PlainSerializer, PlainValidator, model_validator

from ratecraft import registry
from ratecraft.errors import InputError, suggest
from ratecraft.result import StepResult
from ratecraft.search import Budget, Optimizer, Search
from ratecraft.step import Context, Step
from ratecraft_optimizers.hopping import BasinHopping
from ratecraft_optimizers.optima import refine
from ratecraft_optimizers.outcome import Outcome

_SEARCH_SHARE = 0.9  # of each limit; the rest is kept for refinement
_DEFAULT_SECONDS = 600


def _name_and_options(choice: Any) -> tuple[str, Mapping[str, Any]]:
    if isinstance(choice, str):
        return choice, {}
    if isinstance(choice, Mapping) and len(choice) == 1:
        ((name, options),) = choice.items()
        if isinstance(options or {}, Mapping):
            return str(name), options or {}
    raise ValueError("the optimizer must be a name, or one name with options: {pso: {swarms: 4}}")


def _create(choice: Any) -> Optimizer:
    if isinstance(choice, Optimizer):
        return choice
    return registry.create(Optimizer, *_name_and_options(choice))


Choice = Annotated[
    Optimizer,
    PlainValidator(_create, json_schema_input_type=str | dict[str, dict[str, JsonValue]]),
    PlainSerializer(lambda optimizer: {optimizer.name: optimizer.model_dump(mode="json")}),
]


class Fit(Step, Budget):
    """Finds the parameters that fit the data best."""

    name: ClassVar[str] = "fit"

    optimizer: Choice = Field(default_factory=BasinHopping)
    """A name. Its options go beside it, or under it as in `{pso: {swarms: 4}}`."""
    refine: bool = True
    """Whether to descend from the optimizer's best points with the trust-region method."""

    @model_validator(mode="before")
    @classmethod
    def _limit_the_default(cls, given: Any) -> Any:
        """On a large problem the default strategy could go on for days."""
        if isinstance(given, Mapping) and not given.keys() & {"optimizer", "max_evaluations"}:
            return {"time_limit": _DEFAULT_SECONDS, **given}
        return given

    @model_validator(mode="before")
    @classmethod
    def _nest_options(cls, given: Any) -> Any:
        """Moves the keys that are not the step's under the optimizer."""
        if not isinstance(given, Mapping) or given.keys() <= cls.model_fields.keys():
            return given
        name, nested = _name_and_options(given.get("optimizer", BasinHopping.name))
        known = type(registry.create(Optimizer, name)).model_fields
        beside = {key: value for key, value in given.items() if key not in cls.model_fields}
        for key in beside:
            if key not in known:
                nearest = suggest(str(key), [*known, *cls.model_fields])
                raise ValueError(f"neither fit nor '{name}' has an option '{key}'.{nearest}")
            if key in nested:
                raise ValueError(f"'{key}' is given both beside '{name}' and under it")
        own = {key: value for key, value in given.items() if key not in beside}
        return own | {"optimizer": {name: {**nested, **beside}}}

    def check(self, context: Context) -> None:
        if not context.problem.parameters:
            raise InputError("there is nothing to fit: no parameter is estimated")
        Search(context.problem.reduced())  # refuses bounds that cannot be searched

    def run(self, context: Context) -> StepResult:
        problem = context.problem
        reduced = problem.reduced()
        search = Search(reduced, self, context.rng, context.progress)
        stopped = self.minimize(search)
        estimates = reduced.completed(search.box.natural(search.best.point))
        return Outcome(problem, estimates, search, self.optimizer.name, stopped).result()

    def minimize(self, search: Search) -> str:
        """Leaves the best point in `search.best`, and returns why the search stopped."""
        if not search.size:
            stopped = "closed_form"
            search.evaluate(search.sample(1))
        elif self.refine:
            stopped = search.run(self.optimizer.minimize, _SEARCH_SHARE)
            if (last := search.run(refine)) != "finished":
                stopped = last
        else:
            stopped = search.run(self.optimizer.minimize)
        search.conclude()
        return stopped
