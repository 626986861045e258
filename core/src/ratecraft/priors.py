"""Prior distributions of single parameters: those of PEtab, versions 1 and 2."""

import math
from typing import Any, Literal, Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from ratecraft.errors import suggest
from ratecraft.record import Record

PENALTIES = {
    "uniform": "log(b - a)",
    "normal": "log(2*pi)/2 + log(b) + ((u - a)/b)^2/2",
    "laplace": "log(2*b) + abs(u - a)/b",
    "cauchy": "log(pi*b) + log(1 + ((u - a)/b)^2)",
    "gamma": "log_gamma + log(b) + u/b - piecewise(0, a == 1, (a - 1)*log(u/b))",
    "rayleigh": "(u/b)^2/2 - log(u/b^2)",
}
"""Minus the log density of `u` in each family, with arguments `a` and `b`."""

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
        """What the family describes: `value`, `log` or `log10`."""
        return "log" if self.distribution.startswith("log-") else self.of

    @property
    def family(self) -> tuple[str, float, float]:
        """A key of `PENALTIES`, with its `a` and `b`."""
        a, b = self.parameters[0], self.parameters[-1]
        if self.distribution == "log-uniform":
            return "uniform", math.log(a), math.log(b)
        special = {
            "exponential": ("gamma", 1.0, b),
            "chisquare": ("gamma", a / 2, 2.0),
            "rayleigh": ("rayleigh", 0.0, b),
        }
        return special.get(self.distribution, (self.distribution.removeprefix("log-"), a, b))

    @property
    def support(self) -> tuple[float, float]:
        """The values, in natural units, outside which the density is zero."""
        name = self.family[0]
        lower = 0.0 if name in ("gamma", "rayleigh") else -math.inf
        ends = np.array(self.parameters if name == "uniform" else (lower, math.inf))
        if self.variable != "value" and self.distribution != "log-uniform":
            with np.errstate(over="ignore"):
                ends = np.exp(ends) if self.variable == "log" else 10**ends
        return float(ends[0]), float(ends[1])

    def log_mass(self, lower: float, upper: float) -> float:
        """The log probability that `variable` lies between these values."""
        from scipy import stats  # slow to import, and no objective needs it

        name, a, b = self.family
        arguments = {"uniform": (a, b - a), "gamma": (a, 0, b)}.get(name, (a, b))
        law = getattr(stats, "norm" if name == "normal" else name)(*arguments)
        is_in_upper_tail = lower > law.median()
        more, less = law.logsf([lower, upper]) if is_in_upper_tail else law.logcdf([upper, lower])
        return float(more + np.log(-np.expm1(less - more)))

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
