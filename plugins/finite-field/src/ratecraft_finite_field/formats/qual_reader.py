"""Logical models in SBML's package for qualitative models."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ratecraft.errors import InputError, UnsupportedError
from ratecraft.expression import ONE, ZERO, Expr, call, evaluate, number, symbol, symbols
from ratecraft.expression.parser import MAX_NESTING
from ratecraft_finite_field.field import MAX_ORDER, order_for
from ratecraft_finite_field.formats.logic import flat
from ratecraft_finite_field.formats.names import plain
from ratecraft_finite_field.network import Network

RELATIONS = {"eq": "eq", "neq": "ne", "lt": "lt", "leq": "le", "gt": "gt", "geq": "ge"}


def read(text: str, name: str) -> Network:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        cause = f"this is not XML: {str(error).partition(':')[0]}"
        raise InputError(cause, line=error.position[0], column=error.position[1] + 1) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    for other in ("listOfReactions", "listOfRules", "listOfEvents", "listOfSubmodels"):
        if root.find(f"model/{other}/*") is not None:
            raise UnsupportedError(f"a qualitative model with a {other} is not supported")
    return _Reader(root).network(name)


class _Reader:
    def __init__(self, root: Element) -> None:
        self.transitions = root.findall("model/listOfTransitions/transition")
        listed = root.findall("model/listOfQualitativeSpecies/qualitativeSpecies")
        self.species = {one.get("id", ""): one for one in listed}
        if len(self.species) < len(listed) or "" in self.species:
            raise InputError("every qualitative species needs an id of its own")
        # An id that is only the plain spelling of a name gives way to that name.
        self.genes = {
            key: one.attrib["name"] if plain(one.get("name", "")) == key else key
            for key, one in self.species.items()
        }
        self.levels = {self.genes[key]: self._top(key) + 1 for key in self.species}

    def network(self, name: str) -> Network:
        rules: dict[str, Expr] = {}
        for transition in self.transitions:
            try:
                for gene, rule in self._rules(transition):
                    if rules.setdefault(gene, rule) is not rule:
                        raise UnsupportedError(f"'{gene}' is the output of a second transition")
            except InputError as error:
                label = transition.get("id") or self.transitions.index(transition) + 1
                raise type(error)(f"in transition '{label}', {error.cause}") from None
        order = order_for(max(self.levels.values(), default=2))
        return Network(
            name=name,
            field=order,
            rules={gene: rules.get(gene, symbol(gene)) for gene in self.levels},
            levels={gene: count for gene, count in self.levels.items() if count < order},
            initial={
                self.genes[key]: _level(one.get("initialLevel"))
                for key, one in self.species.items()
                if "initialLevel" in one.attrib
            },
        )

    def _top(self, key: str) -> int:
        """Where none is declared, the highest level that the model names for the species."""
        if declared := self.species[key].get("maxLevel"):
            return max(_level(declared), 1)
        named = ["1", self.species[key].get("initialLevel", "1")]
        for transition in self.transitions:
            for port in transition.iterfind("*/*[@qualitativeSpecies]"):
                if port.get("qualitativeSpecies") == key:
                    terms = transition.iterfind("*/*[@resultLevel]") if port.tag == "output" else ()
                    named += [port.get("thresholdLevel", "1")]
                    named += [term.attrib["resultLevel"] for term in terms]
        return max(map(_level, named))

    def _rules(self, transition: Element) -> list[tuple[str, Expr]]:
        names = {key: symbol(gene) for key, gene in self.genes.items()}
        outputs = []
        for port in transition.iterfind("*/*[@qualitativeSpecies]"):
            key, effect = port.attrib["qualitativeSpecies"], port.get("transitionEffect", "none")
            if key not in self.genes:
                raise InputError(f"there is no species '{key}'")
            if effect in ("consumption", "production"):
                raise UnsupportedError(f"{effect}, as in a Petri net, is not supported")
            if (level := port.get("thresholdLevel") or port.get("outputLevel")) and port.get("id"):
                names[port.attrib["id"]] = number(_level(level))
            outputs += [self.genes[key]] if port.tag == "output" else []
        default = transition.find("listOfFunctionTerms/defaultTerm")
        terms = transition.findall("listOfFunctionTerms/functionTerm")
        if default is None:
            if terms or transition.find("listOfInputs/input") is not None:
                raise InputError("there is no default term, so the rule is not known")
            return []
        otherwise, cases = number(_level(default.get("resultLevel"))), []
        for term in terms:
            if (math := term.find("math/*")) is None:
                raise InputError("a function term has no formula")
            cases.append((number(_level(term.get("resultLevel"))), self._formula(math, names, 0)))
        is_plain = all(
            when.op in ("and", "or", "not") or self._is_boolean(when) for _, when in cases
        )
        if otherwise is ZERO and is_plain and all(level is ONE for level, _ in cases):
            rule = flat("or", [when for _, when in cases], ZERO)
        else:
            parts = [part for case in cases for part in case]
            rule = call("piecewise", *parts, otherwise) if parts else otherwise
        return [(gene, rule) for gene in outputs]

    def _formula(self, element: Element, names: dict[str, Expr], depth: int) -> Expr:
        content = (element.text or "").strip()
        if depth > MAX_NESTING:
            raise InputError(f"a formula is nested more than {MAX_NESTING} deep")
        if element.tag in ("true", "false"):
            return number(element.tag == "true")
        if element.tag == "cn" and not len(element):
            return number(_level(content))
        if element.tag == "ci":
            if content not in names:
                raise InputError(f"'{content}' is neither a species nor a threshold")
            return names[content]
        op, *children = element if element.tag == "apply" and len(element) else [element]
        if op.tag in ("and", "or"):  # writers nest these in pairs, to any depth
            waiting, children = children[::-1], []
            while waiting:
                child = waiting.pop()
                is_same = len(child) and child[0].tag == op.tag
                (waiting if is_same else children).extend(child[:0:-1] if is_same else [child])
        args = [self._formula(child, names, depth + 1) for child in children]
        if op.tag in ("and", "or", "xor", "not") and args:
            return call(op.tag, *args)
        if op.tag == "implies" and len(args) == 2:
            return call("or", call("not", args[0]), args[1])
        if op.tag in RELATIONS:
            return self._simplified(call(RELATIONS[op.tag], *args))
        raise UnsupportedError(f"<{op.tag}> with {len(args)} argument(s) is not supported")

    def _simplified(self, comparison: Expr) -> Expr:
        """A constant if it always or never holds, and a Boolean gene as itself."""
        genes = symbols(comparison)
        if len(genes) > 1 or any(arg.args for arg in comparison.args):
            return comparison
        levels = {symbol(gene): range(self.levels[gene]) for gene in genes}
        holds = evaluate(comparison, levels)
        if holds.all() or not holds.any():
            return number(holds.max())
        if len(holds) == 2:
            return symbol(genes[0]) if holds[1] else call("not", symbol(genes[0]))
        return comparison

    def _is_boolean(self, formula: Expr) -> bool:
        return formula is ONE or self.levels.get(formula.name) == 2


def _level(text: str | None) -> int:
    found = re.fullmatch(r"\s*\+?([0-9]{1,4})(\.0*)?\s*", text or "")
    if not found or int(found[1]) >= MAX_ORDER:
        raise InputError(f"expected a level from 0 to {MAX_ORDER - 1}, not '{text or ''}'")
    return int(found[1])
