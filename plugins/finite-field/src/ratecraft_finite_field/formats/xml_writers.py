"""A network as SBML-qual, and its wiring as GraphML."""

from collections import defaultdict
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ratecraft.errors import UnsupportedError
from ratecraft.expression import Expr, symbols
from ratecraft_finite_field.formats.logic import conditions
from ratecraft_finite_field.formats.names import identifiers, unused
from ratecraft_finite_field.network import Network

_SBML = "http://www.sbml.org/sbml/level3/version1"
_SIGNS = {"activates": "positive", "inhibits": "negative", "mixed": "dual"}


def qual(network: Network) -> str:
    if network.is_probabilistic or network.sequential:
        raise UnsupportedError("SBML-qual holds no probabilities or order of updates: write .gfn")
    ids = identifiers(network.genes)
    taken = set(ids.values())
    spaces = {"xmlns": f"{_SBML}/core", "xmlns:qual": f"{_SBML}/qual/version1"}
    root = Element("sbml", spaces | {"level": "3", "version": "1", "qual:required": "true"})
    model, cell = SubElement(root, "model"), unused("cell", taken)
    SubElement(SubElement(model, "listOfCompartments"), "compartment", id=cell, constant="true")
    species, transitions = _add(model, "listOfQualitativeSpecies"), _add(model, "listOfTransitions")
    signs = defaultdict(
        lambda: "unknown",
        {link[:2]: _SIGNS.get(link.effect, link.effect) for link in network.links},
    )
    for gene, count in zip(network.genes, network.radices, strict=True):
        start = {"initialLevel": network.initial[gene]} if gene in network.initial else {}
        about = {"id": ids[gene], "name": gene, "compartment": cell, "constant": "false"}
        _add(species, "qualitativeSpecies", **about, maxLevel=count - 1, **start)
        transition = _add(transitions, "transition", id=unused(f"to_{ids[gene]}", taken))
        cases = conditions(network, network.rules[gene][0].formula)
        if regulators := symbols(*cases.values()):
            inputs = _add(transition, "listOfInputs")
            for name in regulators:
                about = {"qualitativeSpecies": ids[name], "sign": signs[name, gene]}
                _add(inputs, "input", **about, transitionEffect="none")
        outputs = _add(transition, "listOfOutputs")
        _add(outputs, "output", qualitativeSpecies=ids[gene], transitionEffect="assignmentLevel")
        terms = _add(transition, "listOfFunctionTerms")
        constant = [level for level, when in cases.items() if when.value]
        _add(terms, "defaultTerm", resultLevel=max(constant, default=0))
        for level in sorted(cases.keys() - constant):
            term = _add(terms, "functionTerm", resultLevel=level)
            math = SubElement(term, "math", xmlns="http://www.w3.org/1998/Math/MathML")
            _add_condition(math, cases[level], ids)
    return _text(root)


def graphml(network: Network) -> str:
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for key, owner in (("rule", "node"), ("effect", "edge")):
        SubElement(root, "key", {"id": key, "for": owner, "attr.name": key, "attr.type": "string"})
    graph = SubElement(root, "graph", edgedefault="directed")
    for gene, predictors in network.rules.items():
        rule = "; ".join(str(one.formula) for one in predictors)
        SubElement(SubElement(graph, "node", id=gene), "data", key="rule").text = rule
    for link in network.links:
        edge = SubElement(graph, "edge", source=link.regulator, target=link.target)
        SubElement(edge, "data", key="effect").text = link.effect
    return _text(root)


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    qualified = {f"qual:{key}": str(value) for key, value in attributes.items()}
    return SubElement(parent, f"qual:{tag}", qualified)


def _add_condition(parent: Element, formula: Expr, ids: Mapping[str, str]) -> None:
    if formula.value is not None:
        SubElement(parent, "true" if formula.value else "false")
        return
    applied = SubElement(parent, "apply")
    if formula.op in ("and", "or", "not"):
        SubElement(applied, formula.op)
        for arg in formula.args:
            _add_condition(applied, arg, ids)
    else:
        gene, level = formula.args or (formula, 1)
        SubElement(applied, "geq" if formula.op == "ge" else "eq")
        SubElement(applied, "ci").text = ids[gene.name]
        SubElement(applied, "cn", type="integer").text = str(level)


def _text(root: Element) -> str:
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
