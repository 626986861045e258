"""The steps and their options. Each loads its work when it is first used."""

from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ratecraft.record import Options
from ratecraft.result import StepResult
from ratecraft.step import Context, Step


def _order_of_a_field(order: int) -> int:
    from ratecraft_finite_field.field import gf

    return gf(order).order


Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda one: [one] if isinstance(one, str | int) else one)
]
Order = Annotated[int, AfterValidator(_order_of_a_field)]
Cut = Literal["k-means", "quantile", "interval"]


class _Lazy(Step):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # a condition may be called 24

    def check(self, context: Context) -> None:
        self._work().check(self, context)

    def run(self, context: Context) -> StepResult:
        result: StepResult = self._work().run(self, context)
        return result

    def _work(self) -> Any:
        return import_module(f"{__package__}.{self.name.replace('-', '_')}")


class Design(Options):
    """How a table of genes by conditions is to be read."""

    controls: Names = ()
    """The control conditions. By default those named like one, such as `ctrl`, or else time 0."""
    times: Names = ()
    """The other conditions, in order. By default all, sorted by the times in their names."""
    samples: dict[str, str] = {}
    """The condition of each sample whose name does not tell it."""
    normalise: bool | None = None
    """Whether to divide each sample by its depth. By default, for counts whose depths differ."""
    log: bool = False
    """Whether to take log2(1 + value)."""


class Calls(_Lazy, Design):
    """Calls each gene up, down or unchanged at each time, and clusters the consistent genes."""

    name: ClassVar[str] = "calls"

    epsilon: NonNegativeFloat | None = None
    """The largest change that is called 0. By default each gene's smaller change at either end."""


class Discretise(_Lazy, Design):
    """Turns measured series, or else simulations of the model, into levels for `infer-network`."""

    name: ClassVar[str] = "discretise"

    field: Order = 2
    """The number of levels."""
    cut: Cut = "k-means"
    """Thresholds that leave the least variance in a level, equal counts, or equal widths."""
    end: PositiveFloat | None = Field(None, allow_inf_nan=False)
    """Simulate the model up to this time."""
    steps: int = Field(10, ge=1, le=10_000)
    """The transitions in each simulated series."""
    series: int = Field(50, ge=1, le=10_000)
    """The simulations: one from the model's start, and the rest from random ones."""
    genes: Names = ()
    """The species to simulate and keep. By default all that change."""


class InferNetwork(_Lazy):
    """Finds each gene's regulators and rule from series of states."""

    name: ClassVar[str] = "infer-network"

    field: Order | None = None
    """The number of levels, a prime power. By default what the data show, or 2."""
    method: Literal[
        "sparsest",
        "best-fit",
        "reveal",
        "minimal-sets",
        "laubenbacher-stigler",
        "lagrange",
        "probabilistic",
        "probabilistic-lagrange",
    ] = "sparsest"
    """`sparsest`, `best-fit` and the probabilistic methods allow for noise. The rest are exact."""
    max_inputs: int | None = Field(None, ge=1, le=16)
    """For one gene. By default 3, and up to 6 for a gene that needs them in clean data."""
    knockouts: dict[str, Names] = {}
    """By condition, the genes held at 0. A condition such as `KO p53` needs no entry."""
    overexpressions: dict[str, Names] = {}
    """By condition, the genes held at the top level. One such as `OE p53` needs no entry."""
    max_gap: PositiveFloat | None = None
    """Times further apart are no transition. By default 1.5 steps, if most steps are equal."""
    penalty: NonNegativeFloat | None = None
    """For `best-fit`: the errors that an input must save. By default the evidence decides."""
    predictors: PositiveInt = 3
    """For `probabilistic`: the most for one gene."""
    term_order: Literal["grevlex", "grlex", "lex"] = "grevlex"
    """For `laubenbacher-stigler`. The first gene is the largest variable."""
    modulus: tuple[NonNegativeInt, ...] = ()
    """For the Lagrange methods: the coefficients of the extension's modulus, from degree 0."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        users = {
            "penalty": ["best-fit"],
            "predictors": ["probabilistic"],
            "term_order": ["laubenbacher-stigler"],
            "modulus": ["lagrange", "probabilistic-lagrange"],
            "max_inputs": ["sparsest", "best-fit", "reveal", "minimal-sets", "probabilistic"],
        }
        for key, methods in users.items():
            if (
                self.method not in methods
                and getattr(self, key) != type(self).model_fields[key].default
            ):
                raise ValueError(f"`{key}` is an option of {', '.join(methods)}, not {self.method}")
        return self


class Dynamics(_Lazy):
    """Finds the attractors or the stationary distribution of the inferred or the given network."""

    name: ClassVar[str] = "dynamics"

    update: Literal["synchronous", "sequential"] | None = None
    """By default sequential if there is an `order`, and else as the network says."""
    order: Names = ()
    """The genes that are updated first. The others follow in the network's order."""
    hold: dict[str, NonNegativeInt] = {}
    """Genes to keep at a level: 0 for a knockout."""
    start: dict[str, NonNegativeInt] | None = None
    """Levels from which to follow a trajectory. The others are the network's initial ones, or 0."""
    steps: int = Field(20, ge=1, le=10_000)
    """Of the trajectory."""
    state: dict[str, NonNegativeInt] | None = None
    """Levels of some or all genes, to test against the rules."""
    max_attractors: int = Field(1000, ge=1, le=100_000)
    """The most attractors to list."""
    max_steps: int = Field(1000, ge=1, le=10**6)
    """The longest cycle, and the longest way to one, that a large network is searched for."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.order and self.update == "synchronous":
            raise ValueError("synchronous updates have no `order`")
        return self
