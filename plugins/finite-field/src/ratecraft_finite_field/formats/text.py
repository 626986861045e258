"""The text that holds any network: `key: JSON` for its settings, and a line for each rule."""

import json
import re
from typing import Any

from ratecraft.errors import InputError
from ratecraft.expression import parse, symbol
from ratecraft.expression.parser import NAME, NUMBER
from ratecraft_finite_field.network import Network, Predictor

_SETTINGS = ("field", "levels", "blocks", "sequential", "initial")
_SETTING = re.compile(rf"\s*({'|'.join(_SETTINGS)})\s*:(.*)", re.IGNORECASE)
_RULE = re.compile(rf"\s*(?P<gene>{NAME}|`[^`]+`)\s*=(?!=)(?P<formula>.*)")
_CODE = re.compile(r'(?:[^#`"]+|`[^`]*`|"[^"]*"|[`"])*')
_CHANCE = re.compile(rf"@\s*({NUMBER})\s*$")


def read(text: str, name: str) -> Network:
    settings: dict[str, Any] = {}
    written = []
    for line, whole in enumerate(text.splitlines(), 1):
        content = _CODE.findall(whole)[0]
        if rule := _RULE.fullmatch(content):
            written.append((line, rule["gene"].strip("`"), rule))
        elif (setting := _SETTING.fullmatch(content)) and setting[1].lower() not in settings:
            try:
                settings[setting[1].lower()] = json.loads(setting[2])
            except (ValueError, RecursionError):
                raise InputError(f"the value of '{setting[1]}' is not JSON", line=line) from None
        elif content.strip():
            cause = f"expected 'gene = formula', or one of {', '.join(_SETTINGS)}, each once"
            raise InputError(cause, line=line)
    rules: dict[str, list[Any]] = {gene: [] for _, gene, _ in written}
    for line, gene, rule in written:
        formula, *chance = _CHANCE.split(rule["formula"])
        if rules[gene] and not chance:
            cause = f"'{gene}' has a rule already. Give each its probability, as in '@ 0.5'"
            raise InputError(cause, line=line)
        try:
            parsed = parse(formula, rules)
        except InputError as error:
            column = rule.start("formula") + (error.column or 1)
            raise InputError(error.cause, line=line, column=column) from None
        rules[gene].append({"formula": parsed, "probability": chance[0] if chance else 1})
    return Network(name=name, rules=rules, **settings)


def write(network: Network) -> str:
    def line(gene: str, one: Predictor) -> str:
        chance = f"  @ {one.probability!r}" if len(network.rules[gene]) > 1 else ""
        return f"{symbol(gene)} = {one.formula}{chance}\n"

    settings = [(key, value) for key in _SETTINGS if (value := getattr(network, key))]
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings) + "".join(
        line(gene, one) for gene, predictors in network.rules.items() for one in predictors
    )
