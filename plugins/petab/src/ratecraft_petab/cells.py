"""An observable or a parameter as the cells of its row."""

import math
from collections.abc import Mapping
from typing import TypeAlias

from ratecraft.dataset import Observable
from ratecraft.expression import ONE, Expr
from ratecraft.parameters import EstimatedParameter
from ratecraft_petab.standard import (
    PRIOR_COLUMNS,
    V1_PRIORS,
    V1_SCALES,
    V1_TRANSFORMATIONS,
    V2_NOISE,
)

Cells: TypeAlias = dict[str, str]


def observable_cells(
    one: Observable, placeholders: Mapping[str, Mapping[Expr, Expr]], version: int
) -> Cells:
    cells = {"observableId": one.name, "observableFormula": str(one.formula)}
    if version == 1:
        return cells | {
            "noiseFormula": str(one.noise),
            "observableTransformation": _word(V1_TRANSFORMATIONS, one.transformation),
            "noiseDistribution": one.distribution,
        }
    # Noise on log10 is the same density as noise on the natural logarithm, ln(10) times as wide.
    is_decadic = one.transformation == "log10"
    noise = (one.noise or ONE) * (math.log(10) if is_decadic else 1)
    kind = (one.distribution, "log" if is_decadic else one.transformation)
    cells |= {"noiseFormula": str(noise), "noiseDistribution": _word(V2_NOISE, kind)}
    return cells | {
        f"{kind}Placeholders": ";".join(map(str, names.values()))
        for kind, names in placeholders.items()
    }


def parameter_cells(one: EstimatedParameter, version: int) -> Cells:
    cells = {"parameterId": one.name}
    if version == 1:
        scale = "log10" if one.scale == "log" else "value"
        if one.prior and one.prior.of != "value":  # v1 has one scale for the search and the prior
            scale = one.prior.of
        cells["parameterScale"] = _word(V1_SCALES, scale)
    cells |= {
        "lowerBound": number_text(one.lower),
        "upperBound": number_text(one.upper),
        "nominalValue": "" if one.nominal is None else number_text(one.nominal),
        "estimate": "1" if version == 1 else "true",
    }
    if one.prior:
        kind, numbers = PRIOR_COLUMNS[version]
        cells[kind] = v1_prior_type(one) if version == 1 else one.prior.distribution
        cells[numbers] = ";".join(map(number_text, one.prior.parameters))
    return cells


def fixed_cells(name: str, value: str, version: int) -> Cells:
    flags = {"parameterScale": "lin", "estimate": "0"} if version == 1 else {"estimate": "false"}
    return {"parameterId": name, "nominalValue": value} | flags


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def v1_prior_type(one: EstimatedParameter) -> str:
    """Empty if version 1 has no such prior."""
    if one.prior is None or (one.prior.of != "value" and one.lower <= 0):
        return ""
    return _word(V1_PRIORS, (one.prior.distribution, one.prior.of != "value"))


def _word(words: Mapping[str, object], meaning: object) -> str:
    return next((word for word, meant in words.items() if meant == meaning), "")
