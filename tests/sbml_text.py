"""Small SBML documents for tests. libSBML turns the formulas, given as `$...$`, into MathML."""

import re

import libsbml

from ratecraft import registry
from ratecraft.formats import ModelSource, ModelWriter

_LISTS = {
    "functions": "FunctionDefinitions",
    "compartments": "Compartments",
    "species": "Species",
    "parameters": "Parameters",
    "starts": "InitialAssignments",
    "rules": "Rules",
    "constraints": "Constraints",
    "reactions": "Reactions",
    "events": "Events",
}
CELL = '<compartment id="cell" size="2" constant="true"/>'


def document(level=3, version=2, root="", model="", **lists):
    """Line 2 is the root, and each list that is given has a line of its own from line 4."""
    space = f"http://www.sbml.org/sbml/level{level}/version{version}{'/core' * (level == 3)}"
    body = [
        f"<listOf{tag}>{lists[key]}</listOf{tag}>" for key, tag in _LISTS.items() if key in lists
    ]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<sbml xmlns="{space}" level="{level}" version="{version}" {root}>',
        *(f'<model id="test" {model}>', *body, "</model></sbml>"),
    ]
    return re.sub(r"\$(.*?)\$", lambda found: _mathml(found[1]), "\n".join(lines))


def _mathml(formula):
    text = libsbml.writeMathMLToString(libsbml.parseL3Formula(formula))
    return " ".join(text.partition("?>")[2].split())


def parameters(constant=True, **values):
    return "".join(
        f'<parameter id="{name}" constant="{str(constant).lower()}"'
        + ("/>" if value is None else f' value="{value}"/>')
        for name, value in values.items()
    )


def species(name, start="", amount="false", boundary="false", constant="false"):
    return (
        f'<species id="{name}" compartment="cell" {start} hasOnlySubstanceUnits="{amount}" '
        f'boundaryCondition="{boundary}" constant="{constant}"/>'
    )


def decay(name, rate, attributes="", **local):
    """A Level 3 reaction that uses up A."""
    own = "".join(f'<localParameter id="{key}" value="{value}"/>' for key, value in local.items())
    own = own and f"<listOfLocalParameters>{own}</listOfLocalParameters>"
    return (
        f'<reaction id="{name}" reversible="false" {attributes}><listOfReactants>'
        '<speciesReference species="A" stoichiometry="1" constant="true"/></listOfReactants>'
        f"<kineticLaw>{rate}{own}</kineticLaw></reaction>"
    )


def read(text, format="sbml", **options):
    return registry.create(ModelSource, format, options).parse(text)


def write(model, format="sbml"):
    return registry.create(ModelWriter, format).write(model)


def errors(text):
    """What libSBML's full validation finds, warnings aside."""
    checked = libsbml.readSBMLFromString(text)
    checked.setConsistencyChecks(libsbml.LIBSBML_CAT_UNITS_CONSISTENCY, False)
    checked.checkConsistency()
    found = map(checked.getError, range(checked.getNumErrors()))
    return [one.getMessage() for one in found if one.getSeverity() >= libsbml.LIBSBML_SEV_ERROR]
