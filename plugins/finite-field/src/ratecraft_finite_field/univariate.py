"""A whole network as one polynomial in one variable, over the field whose elements are states."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from flint import fmpz_mod_poly_ctx, fq_default_ctx, fq_default_poly_ctx
from numpy.typing import ArrayLike

from ratecraft.errors import InputError
from ratecraft_finite_field.field import Levels, all_states, count_text, gf
from ratecraft_finite_field.network import Network, Predictor, checked_states, essential
from ratecraft_finite_field.polynomials import of_table

MAX_STATES = 2500
MAX_WORK = 10**8
"""Of the degree of the extension, times the square of the number of points."""
MAX_DEGREE = 5000


class StateField:
    """GF(qⁿ), in which a state is Σ xᵢ·αⁱ⁻¹. A level of GF(pᵐ) takes m digits of that sum.

    `modulus` lists coefficients from degree 0. The default is FLINT's, Conway's where it has one.
    """

    def __init__(self, order: int, genes: Sequence[str], modulus: Sequence[int] = ()) -> None:
        self.field, self.genes = gf(order), tuple(genes)
        self.radices = [order] * len(genes)
        prime, degree = self.field.prime, self.field.degree * len(genes)
        if degree > MAX_DEGREE:
            raise InputError(f"the states need GF({prime}^{degree}). The limit is ^{MAX_DEGREE}")
        self.context = _context(prime, degree, tuple(modulus))
        self.ring = fq_default_poly_ctx(self.context)

    @property
    def modulus(self) -> list[int]:
        return list(map(int, self.context.modulus().coeffs()))

    def elements(self, states: ArrayLike) -> list[Any]:
        digits = self.field.digits[checked_states(states, self.radices)]
        return list(map(self.context, digits.reshape(-1, self.context.degree()).tolist()))

    def states(self, elements: Sequence[Any]) -> Levels:
        digits = np.array([list(map(int, one.to_list())) for one in elements], dtype=int)
        return self.field.of_digits(digits.reshape(-1, len(self.genes), self.field.degree))


class Univariate:
    def __init__(self, space: StateField, polynomial: Any) -> None:
        self.space, self.polynomial = space, polynomial

    @classmethod
    def through(cls, space: StateField, states: Levels, successors: Levels) -> Self:
        """Lagrange's polynomial. The states are distinct."""
        if (work := space.context.degree() * len(states) ** 2) > MAX_WORK:
            raise InputError(
                f"interpolating {len(states):,} states of {len(space.genes):,} genes would take "
                f"{count_text(work)} operations. The limit is {MAX_WORK:,}"
            )
        points = space.elements(states)
        factors = [space.ring([-point, 1]) for point in points]
        vanishing, polynomial = math.prod(factors, start=space.ring.one()), space.ring.zero()
        for point, value, factor in zip(points, space.elements(successors), factors, strict=True):
            others = vanishing // factor
            polynomial += others * (value / others(point))
        return cls(space, polynomial)

    @classmethod
    def of(cls, network: Network, modulus: Sequence[int] = ()) -> Self:
        """The univariate form of a deterministic network."""
        states = all_states(network.radices, MAX_STATES, "the univariate form")
        space = StateField(network.field, network.genes, modulus)
        return cls.through(space, states, network.step(states))

    @property
    def coefficients(self) -> list[int]:
        """From degree 0, each as the number of its state: Σ xᵢ·qⁱ⁻¹."""
        order = self.space.field.order
        return [
            functools.reduce(lambda number, level: number * order + level, state[::-1])
            for state in self.space.states(self.polynomial.coeffs()).tolist()
        ]

    def step(self, states: ArrayLike) -> Levels:
        """The successors of states, as (..., genes)."""
        values = list(map(self.polynomial, self.space.elements(states)))
        return self.space.states(values).reshape(np.shape(states))

    def multivariate(self) -> Network:
        return mixture([self], [1.0])


def mixture(candidates: Sequence[Univariate], probabilities: Sequence[float]) -> Network:
    """The network that draws one of the maps at each step, with a polynomial for each gene."""
    space = candidates[0].space
    states = all_states(space.radices, MAX_STATES, "the multivariate form")
    rules: dict[str, list[Predictor]] = {gene: [] for gene in space.genes}
    for candidate, probability in zip(candidates, probabilities, strict=True):
        for gene, column in zip(space.genes, candidate.step(states).T, strict=True):
            table = column.reshape(space.radices, order="F")
            formula = of_table(space.field, *essential(space.genes, table))
            rules[gene].append(Predictor(formula=formula, probability=probability))
    blocks = (space.genes,) if len(candidates) > 1 else ()
    return Network(field=space.field.order, rules=rules, blocks=blocks)


@functools.lru_cache(maxsize=8)
def _context(prime: int, degree: int, modulus: tuple[int, ...]) -> Any:
    if not modulus:
        return fq_default_ctx(prime, degree)
    polynomial = fmpz_mod_poly_ctx(prime)(list(modulus))
    if polynomial.degree() != degree or not polynomial.is_irreducible():
        raise InputError(f"the modulus must be irreducible over GF({prime}), of degree {degree}")
    return fq_default_ctx(modulus=polynomial.monic())
