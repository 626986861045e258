"""The priors of all of a problem's parameters, by batch."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ratecraft.arrays import Floats
from ratecraft.expression import ZERO, Expr, apply, evaluate, gradients, parse, substitute, symbol
from ratecraft.parameters import EstimatedParameter
from ratecraft.priors import JointPrior, Prior
from ratecraft.search.box import Box
from ratecraft_likelihood.densities import PENALTIES, family, log_mass, quantiles

_X, _U = symbol("x"), symbol("u")
_VARIABLES = {"value": _X, "log": apply("log", _X), "log10": apply("log10", _X)}
_ROUNDING = 1e-12  # a value that went to a log scale and back is still inside its range


def _slope(formula: Expr, by: Expr) -> Expr:
    return gradients([formula], [by])[0].get(by, ZERO)


def _outside(x: Floats, lower: Floats, upper: Floats) -> Floats:
    """`inf` outside the range, else 0."""
    inside = (x >= lower - _ROUNDING * abs(lower)) & (x <= upper + _ROUNDING * abs(upper))
    return np.where(inside, 0.0, np.inf)


class _Alike:
    """Priors that differ in their numbers alone, so that one formula serves them all."""

    def __init__(self, priors: dict[int, Prior]) -> None:
        self.columns = np.array(list(priors))
        self.support = np.transpose([prior.support for prior in priors.values()])
        a, b = np.transpose([family(prior)[1:] for prior in priors.values()])
        log_gamma = np.array([math.lgamma(shape) if shape > 0 else 0 for shape in a])
        self.numbers = {symbol("a"): a, symbol("b"): b, symbol("log_gamma"): log_gamma}

        like = priors[self.columns[0]]
        penalty, u = parse(PENALTIES[family(like)[0]]), _VARIABLES[like.variable]
        if like.variable != like.of:
            penalty += _U  # the density of x, from that of log x
        slope, stretch = _slope(penalty, _U), _slope(u, _X)
        curvature = apply("max", _slope(slope, _U), 0) * stretch * stretch
        self.formulas = [substitute(one, {_U: u}) for one in (penalty, slope * stretch, curvature)]


class IndependentPriors(JointPrior):
    def __init__(self, parameters: Sequence[EstimatedParameter]) -> None:
        self.parameters = parameters
        alike: dict[tuple[str, ...], dict[int, Prior]] = defaultdict(dict)
        for column, parameter in enumerate(parameters):
            if prior := parameter.prior:
                alike[family(prior)[0], prior.variable, prior.of][column] = prior
        self._groups = [_Alike(priors) for priors in alike.values()]

    def penalties(self, sets: Floats, order: int = 0) -> Floats:
        result = np.zeros(sets.shape)
        for group in self._groups:
            x = sets[:, group.columns]
            terms = evaluate(group.formulas[order], group.numbers | {_X: x})
            if order == 0:
                terms = np.where(np.isfinite(terms), terms, np.inf) + _outside(x, *group.support)
            result[:, group.columns] = terms
        return result

    def log_densities(self, sets: Floats) -> Floats:
        lower, upper, constant, is_of_log = self._normalisation
        with np.errstate(all="ignore"):
            stretch = np.log(sets, where=is_of_log > 0, out=np.zeros(sets.shape))
            minus = self.penalties(sets) + constant + stretch + _outside(sets, lower, upper)
        return np.where(np.isnan(minus), -np.inf, -minus)

    def quantiles(self, shares: Floats) -> Floats:
        sets = Box(self.parameters).natural(shares)
        for column, one in enumerate(self.parameters):
            if prior := one.prior:
                lower, upper = evaluate(_VARIABLES[prior.variable], {_X: one.range})
                u = quantiles(prior, lower, upper, shares[:, column])
                if prior.variable != "value":
                    u = np.exp(u) if prior.variable == "log" else 10**u
                sets[:, column] = np.clip(u, *one.range)
        return sets

    @functools.cached_property
    def _normalisation(self) -> Floats:
        rows = []
        for one in self.parameters:
            of = one.prior.of if one.prior else "log" if one.scale == "log" else "value"
            variable = _VARIABLES[one.prior.variable if one.prior else of]
            lower, upper = evaluate(variable, {_X: one.range})
            if one.prior:
                mass = log_mass(one.prior, lower, upper)
            else:
                mass = math.log(upper - lower) if upper - lower < math.inf else 0
            base = math.log(math.log(10)) if of == "log10" else 0
            rows.append((*one.range, mass + base, of != "value"))
        return np.reshape(rows, (-1, 4)).T
