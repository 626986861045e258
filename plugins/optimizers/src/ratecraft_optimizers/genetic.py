"""A real-coded genetic algorithm."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from ratecraft.arrays import Bools, Floats
from ratecraft.search import Optimizer, Search
from ratecraft_optimizers.population import Population, population, reflect

Share = Annotated[float, Field(ge=0, le=1)]

_KINFER = {
    "population": 30,
    "trials": 1,
    "generations": 100,
    "selection": "squared-fitness",
    "recombination": "subset",
    "crossover": 22 / 30,
    "mutation": 0.1,
    "mutation_step": "uniform",
}


class GeneticAlgorithm(Optimizer):
    """Selection, crossover, mutation and newcomers. The best always survives."""

    name: ClassVar[str] = "ga"

    preset: Literal["kinfer"] | None = None
    """Takes the defaults of the other options from KInfer's algorithm."""
    population: int = Field(default=32, ge=4)
    """Individuals in each trial."""
    trials: PositiveInt = 8
    """Independent populations."""
    generations: PositiveInt | None = None
    """By default 100, plus 20 for each parameter."""
    selection: Literal["tournament", "squared-fitness"] = "tournament"
    """The best of three, or a chance in proportion to the squared lead over the worst."""
    recombination: Literal["blend", "subset"] = "blend"
    """A point near both parents, or two children that share out their parents' coordinates."""
    crossover: Share = 0.9
    """The chance that a child has two parents."""
    crossed: NonNegativeInt | None = Field(default=None, multiple_of=2)
    """How many children of a generation have two parents, in place of that chance."""
    mutation: Share = 0.3
    """The chance that one coordinate of a child is changed."""
    mutation_step: Literal["normal", "uniform"] = "normal"
    """A step of random length, or a new value from the whole range."""
    newcomers: Share = 0.05
    """The share of each generation that is drawn afresh."""
    spread: float = Field(default=1, gt=0, le=1)
    """The share of each parameter's range that the first trial searches, around the start."""
    multiplier: float = Field(default=1, gt=0, allow_inf_nan=False)
    """Scales that share from each trial to the next, which lies around the best point so far."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if not (isinstance(given, Mapping) and given.get("preset")):
            return given
        is_resized = given.keys() & {"population", "crossover"}
        return _KINFER | ({} if is_resized else {"crossed": 22}) | dict(given)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.crossed or 0) > self.population:
            raise ValueError(f"`crossed` cannot exceed the population of {self.population}")
        return self

    def shares(self) -> list[float]:
        """Of each parameter's range, for each trial."""
        logs = np.log(self.spread) + np.log(self.multiplier) * np.arange(self.trials)
        return [float(f"{share:.12g}") for share in np.exp(np.minimum(logs, 0))]

    def minimize(self, search: Search) -> None:
        """Trials over the whole range run side by side, and others one after another."""
        if min(shares := self.shares()) == 1:
            return self._evolve(search, self.trials, 0, 1)
        centre = search.sample(1)[0] if search.has_start else np.full(search.size, 0.5)
        for share in shares:
            self._evolve(search, 1, np.clip(centre - share / 2, 0, 1 - share), share)
            centre = search.best.point
        return None

    def _evolve(self, search: Search, trials: int, corner: Floats | float, share: float) -> None:
        rng, trial = search.rng, np.arange(trials)
        generations = self.generations or 100 + 20 * search.size
        with population(search, trials, self.population, corner, share) as living:
            for _ in range(generations):
                search.done += trials / self.trials / generations
                parents = (self._select(living, rng) - corner) / share
                children = self._mutate(self._cross(parents, rng), rng)
                fresh = rng.random(living.values.shape) < self.newcomers
                children[fresh] = rng.random((fresh.sum(), search.size))
                values = living.evaluate(children := corner + share * children)
                best, worst = (trial, living.values.argmin(axis=1)), (trial, values.argmax(axis=1))
                children[worst], values[worst] = living.points[best], living.values[best]
                living.points, living.values = children, values

    def _select(self, living: Population, rng: np.random.Generator) -> Floats:
        """Two parents for each child, as (2, trials, population, size)."""
        trial, shape = np.arange(len(living.values))[:, None], (2, *living.values.shape)
        if self.selection == "tournament":
            ranks = rng.integers(self.population, size=(3, *shape)).min(axis=0)
            chosen = living.values.argsort(axis=1)[trial, ranks]
        else:
            draws = [rng.choice(self.population, shape[::2], p=_chances(v)) for v in living.values]
            chosen = np.stack(draws, axis=1)
        parents: Floats = living.points[trial, chosen]
        return parents

    def _cross(self, parents: Floats, rng: np.random.Generator) -> Floats:
        """Blending near the line through both parents lets a lineage follow a valley."""
        mother, father = parents
        each = (*mother.shape[:2], 1)
        if self.recombination == "blend":
            weight = rng.uniform(-0.5, 1.5, each) + rng.uniform(-0.5, 0.5, mother.shape)
            children: Floats = mother + self._is_crossed(each, rng) * weight * (father - mother)
            return children
        kept = rng.integers(1, max(mother.shape[2], 2), each)
        is_swapped = rng.random(mother.shape).argsort(axis=2) >= kept
        is_swapped &= self._is_crossed(each, rng)
        first, second = np.where(is_swapped, parents[::-1], parents)
        first[:, 1::2] = second[:, :-1:2]
        return np.asarray(first)

    def _is_crossed(self, shape: tuple[int, ...], rng: np.random.Generator) -> Bools:
        if self.crossed is None:
            return rng.random(shape) < self.crossover
        return np.arange(self.population)[:, None] < self.crossed

    def _mutate(self, children: Floats, rng: np.random.Generator) -> Floats:
        trial, child = np.nonzero(rng.random(children.shape[:2]) < self.mutation)
        at = trial, child, rng.integers(children.shape[2], size=len(child))
        if self.mutation_step == "uniform":
            children[at] = rng.random(len(child))
        else:
            children[at] += 10 ** rng.uniform(-3, 0, len(child)) * rng.standard_normal(len(child))
        return reflect(children)


def _chances(values: Floats) -> Floats:
    """Fitness is the lead over the worst value, so the objective's sign and size do not matter."""
    is_solved = np.isfinite(values)
    lead = np.where(is_solved, values.max(where=is_solved, initial=-np.inf) - values, 0)
    weights = np.square(lead / lead.max()) if lead.any() else is_solved | ~is_solved.any()
    chances: Floats = weights / weights.sum()
    return chances
