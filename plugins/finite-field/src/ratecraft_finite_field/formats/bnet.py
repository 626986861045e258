"""Boolean networks as BoolNet, AEON and PyBoolNet write them: `target, formula[, probability]`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ratecraft.errors import InputError, UnsupportedError, listing
from ratecraft.expression import ONE, ZERO, Expr, call, postorder, symbol, symbols
from ratecraft.expression.parser import MAX_NESTING, NUMBER
from ratecraft_finite_field.formats.logic import conditions, flat
from ratecraft_finite_field.formats.names import identifiers
from ratecraft_finite_field.network import Network

_NAME = r"[\w.]+"
_HEADER = re.compile(r"(?i)\s*targets?\s*[,;\t]\s*(factors?|functions?)\b.*")
_RULE = re.compile(rf"\s*({_NAME}) *[,;\t](.*)")
_CHANCE = re.compile(rf"[,;\t]\s*({NUMBER})$")
_TOKEN = re.compile(rf"{_NAME}|&&?|\|\|?|<?=>|\S")
_MARKS = {"&&": "&", "and": "&", "||": "|", "or": "|", "not": "!", "~": "!"}
_CONSTANTS = {"0": ZERO, "false": ZERO, "1": ONE, "true": ONE}


def read(text: str, name: str) -> Network:
    rules: dict[str, list[dict[str, Any]]] = {}
    for line, whole in enumerate(text.splitlines(), 1):
        content = whole.partition("#")[0].rstrip(" \t,;")
        if not content.strip() or (not rules and _HEADER.fullmatch(content)):
            continue
        if not (rule := _RULE.fullmatch(content)):
            raise InputError("expected a rule such as 'A, B & !C'", line=line)
        formula, *chance = _CHANCE.split(rule[2].lstrip())
        if rule[1] in rules and not chance:
            raise InputError(f"'{rule[1]}' has a rule already, and no probability", line=line)
        try:
            predictor = {"formula": _parse(formula), "probability": float([*chance, 1][0])}
        except InputError as error:
            raise type(error)(f"in the rule of '{rule[1]}', {error.cause}", line=line) from None
        rules.setdefault(rule[1], []).extend([predictor] if predictor["probability"] else [])
    for predictors in rules.values():  # they are written with few digits
        if math.isclose(total := sum(one["probability"] for one in predictors), 1, abs_tol=0.011):
            for one in predictors:
                one["probability"] /= total
    used = symbols(*(one["formula"] for predictors in rules.values() for one in predictors))
    inputs = {gene: symbol(gene) for gene in used if gene not in rules}
    folded = {gene.casefold(): gene for gene in rules}
    for gene in inputs:
        if other := folded.get(gene.casefold()):
            raise InputError(f"'{gene}' has no rule, but '{other}' has: spell them alike")
    notes = [f"These have no rule, so they keep their levels: {listing(list(inputs))}."]
    return Network(name=name, rules=rules | inputs, notes=notes if inputs else ())


@dataclass
class _Group:
    """An open parenthesis."""

    alternatives: list[list[Expr]] = field(default_factory=lambda: [[]])
    is_negated: bool = False

    def add(self, operand: Expr) -> None:
        self.alternatives[-1].append(call("not", operand) if self.is_negated else operand)
        self.is_negated = False

    def formula(self) -> Expr:
        return flat("or", [flat("and", parts, ONE) for parts in self.alternatives], ZERO)


def _parse(text: str) -> Expr:
    """With no recursion: exported models nest a parenthesis for each term."""
    groups, wants_operand = [_Group()], True
    for token in _TOKEN.findall(text):
        mark = _MARKS.get(token.lower(), token)
        if wants_operand and mark == "!":
            groups[-1].is_negated ^= True
        elif wants_operand and mark == "(":
            groups.append(_Group())
        elif wants_operand and re.fullmatch(_NAME, mark):
            groups[-1].add(_CONSTANTS.get(mark.lower()) or symbol(mark))
            wants_operand = False
        elif not wants_operand and mark in ("&", "|"):
            groups[-1].alternatives += [[]] if mark == "|" else []
            wants_operand = True
        elif not wants_operand and mark == ")" and len(groups) > 1:
            closed = groups.pop()
            groups[-1].add(closed.formula())
        elif not wants_operand and mark in ("(", "[", "^", "=>", "<=>"):
            what = {"(": "a function such as maj()", "[": "a delay"}.get(mark, f"'{mark}'")
            raise UnsupportedError(f"{what} is not supported: use &, | and !")
        else:
            wanted = "a gene" if wants_operand else "& or |"
            raise InputError(f"expected {wanted}, but found '{token}'")
    if wants_operand or len(groups) > 1:
        raise InputError(f"the formula ends where {'a gene' if wants_operand else ')'} is due")
    depths: dict[Expr, int] = {}
    for node in postorder([formula := groups[0].formula()]):
        depths[node] = 1 + max(map(depths.__getitem__, node.args), default=0)
    if depths[formula] > MAX_NESTING:
        raise InputError(f"the formula is nested more than {MAX_NESTING} deep")
    return formula


def write(network: Network) -> str:
    if max(network.radices) > 2:
        raise UnsupportedError(".bnet holds two levels a gene: write SBML-qual or .gfn")
    if network.sequential or (network.is_probabilistic and network.blocks):
        raise UnsupportedError(".bnet holds no order or blocks of updates: write .gfn")
    names = identifiers(network.genes)
    lines = ["targets, factors" + ", probabilities" * network.is_probabilistic]
    lines += [f"# {short} is {gene}" for gene, short in names.items() if short != gene]
    lines += [f"# {names[gene]} starts at {level}" for gene, level in network.initial.items()]
    for gene, predictors in network.rules.items():
        for one in predictors:
            formula = _printed(conditions(network, one.formula).get(1, ZERO), names)
            chance = f", {one.probability!r}" * network.is_probabilistic
            lines.append(f"{names[gene]}, {formula}{chance}")
    return "\n".join(lines) + "\n"


def _printed(formula: Expr, names: Mapping[str, str]) -> str:
    if not formula.args:
        return names[formula.name] if formula.name else str(formula)
    parts = [
        f"({_printed(arg, names)})" if len(arg.args) > 1 else _printed(arg, names)
        for arg in formula.args
    ]
    return "!" * (formula.op == "not") + (" & " if formula.op == "and" else " | ").join(parts)
