"""Prior distributions of single parameters: those of PEtab, versions 1 and 2."""

import math
from abc import ABC, abstractmethod
from typing import Any, Literal, Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from ratecraft.arrays import Floats
from ratecraft.errors import UnsupportedError, suggest
from ratecraft.record import Record

_ARGUMENTS = {
    "uniform": ("lower", "upper"),
    "normal": ("mean", "sd"),
    "laplace": ("location", "scale"),
    "log-uniform": ("lower", "upper"),
    "log-normal": ("mean", "sd"),
    "log-laplace": ("location", "scale"),
    "cauchy": ("location", "scale"),
    "gamma": ("shape", "scale"),
    "exponential": ("scale",),
    "chisquare": ("degrees of freedom",),
    "rayleigh": ("scale",),
}


class Prior(Record):
    """Also written `{normal: [0, 1]}`, `{exponential: 3}` or `{normal: [-2, 1], of: log10}`."""

    distribution: str
    parameters: tuple[FiniteFloat, ...]
    """In PEtab's order. Those of `log-normal` and `log-laplace` describe the natural logarithm."""
    of: Literal["value", "log", "log10"] = "value"
    """Whose density this is: the parameter's, or its logarithm's."""

    @property
    def variable(self) -> str:
        """What the distribution's numbers describe: `value`, `log` or `log10`."""
        return "log" if self.distribution.startswith("log-") else self.of

    @property
    def support(self) -> tuple[float, float]:
        """The values, in natural units, outside which the density is zero."""
        name = self.distribution
        lower = 0.0 if name in ("gamma", "exponential", "chisquare", "rayleigh") else -math.inf
        ends = np.array(self.parameters if name.endswith("uniform") else (lower, math.inf))
        if self.variable != "value" and name != "log-uniform":
            with np.errstate(over="ignore"):
                ends = np.exp(ends) if self.variable == "log" else 10**ends
        return float(ends[0]), float(ends[1])

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        full = handler(schema)
        fields = handler.resolve_ref_schema(full)
        fields["properties"] |= {name: {"type": ["array", "number"]} for name in _ARGUMENTS}
        fields.pop("required", None)
        return dict(full)

    @model_validator(mode="before")
    @classmethod
    def _lengthen(cls, given: Any) -> Any:
        if isinstance(given, dict) and "distribution" in given:
            return given
        names = [key for key in given if key != "of"] if isinstance(given, dict) else []
        if len(names) != 1:
            raise ValueError("expected one distribution with its numbers, as in {normal: [0, 1]}")
        numbers = given[names[0]]
        return {
            "distribution": names[0],
            "parameters": numbers if isinstance(numbers, list | tuple) else [numbers],
            "of": given.get("of", "value"),
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        name, numbers = self.distribution, self.parameters
        if name not in _ARGUMENTS:
            hint = suggest(name, _ARGUMENTS) or f" There are {', '.join(_ARGUMENTS)}."
            raise ValueError(f"there is no prior '{name}'.{hint}")
        if len(numbers) != len(_ARGUMENTS[name]):
            raise ValueError(f"a {name} prior takes [{', '.join(_ARGUMENTS[name])}]")
        for argument, value in zip(_ARGUMENTS[name], numbers, strict=True):
            is_signed = argument in ("mean", "location") or name == "uniform"
            if value <= 0 and not is_signed:
                raise ValueError(f"a {name} prior needs a positive {argument}, not {value:g}")
        if name.endswith("uniform") and numbers[0] >= numbers[1]:
            raise ValueError(f"the lower end of a {name} prior must be below the upper")
        if name.startswith("log-") and self.of != "value":
            raise ValueError(f"a {name} prior is of the value itself, not of its {self.of}")
        return self


class JointPrior(ABC):
    """The priors of a problem's parameters. Sets and results are (sets, parameters)."""

    @abstractmethod
    def penalties(self, sets: Floats, order: int = 0) -> Floats:
        """Minus the log density of each given prior, or its slope (order 1) or curvature (2).

        The curvature is that on the prior's own scale, and is never negative.
        """

    @abstractmethod
    def log_densities(self, sets: Floats) -> Floats:
        """In natural units and within the bounds. No prior means uniform on the scale."""

    def quantiles(self, shares: Floats) -> Floats:
        """The values below which these shares of each prior lie, within the bounds."""
        raise UnsupportedError("these priors have no quantiles")
