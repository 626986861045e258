"""Files past each documented limit, and a process with 2 GB of memory that tries to load them."""

import json
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl

from sbml_text import document, parameters

_LOADER = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
import ratecraft as rc
for path in sys.argv[1:]:
    kind, started = path.rpartition(".")[2], time.process_time()
    load = {"yaml": rc.load_problem, "csv": rc.load_data, "xlsx": rc.load_data}
    try:
        load.get(kind, rc.load_model)(path)
        message = ""
    except rc.InputError as error:
        message = str(error)
    print(json.dumps([message, time.process_time() - started]), flush=True)
"""
_MANIFEST = '<omexManifest><content location="m.xml" format="sbml"/></omexManifest>'


def _sparse(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size)

    return write


def _bomb(member, megabytes, declared=None):
    def write(path):
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("manifest.xml", _MANIFEST)
            with archive.open(member, "w") as file:
                for _ in range(megabytes):
                    file.write(bytes(10**6))
            if declared:
                archive.getinfo(member).file_size = declared

    return write


def _stray_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CA1000000"] = 1
    book.save(path)


def _aliases(first, levels):
    rows = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(levels))
    return "\n".join([f"a0: &a0 {first}", *rows])


def _rule(math):
    math = f'<math xmlns="http://www.w3.org/1998/Math/MathML">{math}</math>'
    rule = f'<assignmentRule variable="x">{math}</assignmentRule>'
    return document(parameters=parameters(False, x=1), rules=rule)


def _entities():
    rows = (f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    declared = f'<!DOCTYPE sbml [<!ENTITY e0 "x">{"".join(rows)}]><sbml '
    return document(model='name="&e10;"').replace("<sbml ", declared)


def _submodels():
    def parts(level):
        uses = (f'<comp:submodel comp:id="s{n}" comp:modelRef="m{level}"/>' for n in range(10))
        return f"<comp:listOfSubmodels>{''.join(uses)}</comp:listOfSubmodels>" * (level < 9)

    models = "".join(
        f'<comp:modelDefinition id="m{n}">{parts(n + 1)}</comp:modelDefinition>' for n in range(9)
    )
    space = "http://www.sbml.org/sbml/level3/version1/comp/version1"
    return document(version=1, root=f'xmlns:comp="{space}" comp:required="true"').replace(
        "</model>",
        f"{parts(0)}</model><comp:listOfModelDefinitions>{models}</comp:listOfModelDefinitions>",
    )


_DOUBLING = "".join(f"f{n + 1}(x) = f{n}(x + 1) + f{n}(2*x)\n" for n in range(40))
_MODULES = "".join(f"model m{n + 1}()\na: m{n}(); b: m{n}()\nend\n" for n in range(40))
_LAMBDAS = "".join(
    f'<functionDefinition id="f{n}">$lambda(x, {body})$</functionDefinition>'
    for n, body in enumerate(["x^2", *(f"f{n}(x + 1) + f{n}(2*x)" for n in range(40))])
)
_CALL = "<constraint>$f40(time)$</constraint>"

# By file name: its text or what writes it, and the words of the refusal.
CASES = {
    "large.csv": (_sparse(3 * 10**9), "limit of 250 MB"),
    "large.xml": (_sparse(10**8), "limit of 50 MB"),
    "large.yaml": (_sparse(10**8), "limit of 2 MB"),
    "bomb.xlsx": (_bomb("xl/workbook.xml", 301), "limit of 300 MB"),
    "bomb.omex": (_bomb("m.xml", 51), "limit of 50 MB"),
    "understated.omex": (_bomb("m.xml", 51, declared=100), "not a readable zip"),
    "stray-cell.xlsx": (_stray_cell, "20,000,000 cells"),
    "aliases.yaml": (_aliases("x", 10), "200,000 values"),
    "long-aliases.yaml": (_aliases("x" * 10**5, 4), "characters"),
    "values.yaml": (f"a: [{'1,' * 900_000}]", "200,000 values"),
    "keys.yaml": ("".join(f"a{n}:\n" for n in range(210_000)), "there are more than 200,000"),
    "nested.yaml": ("a: " + "[" * 100_000, "40 deep"),
    "nested.kin": (f"A -> B : {'(' * 100_000}k{')' * 100_000}", "120 deep"),
    "nested.ode": (f"A' = {'-' * 100_000}A", "120 deep"),
    "nested.ant": (f"A -> B; {'(' * 100_000}k{')' * 100_000}", "120 deep"),
    "terms.ant": (f"A -> B; {'k + ' * 100_000}k", "2,000 operators"),
    "submodels.ant": (f"model m0()\nx = 1\nend\n{_MODULES}", "5,000 calls"),
    "functions.xml": (document(functions=_LAMBDAS, constraints=_CALL), "20,000 terms"),
    "functions.kin": (f"f0(x) = x^2\n{_DOUBLING}A -> B : f40(A)", "20,000"),
    "nested.xml": (_rule(f"{'<apply><abs/>' * 50_000}<cn>1</cn>{'</apply>' * 50_000}"), "2,500"),
    "terms.xml": (_rule(f"<apply><plus/>{'<pi/>' * 60_000}</apply>"), "50,000 terms"),
    "entities.xml": (_entities(), "entities"),
    "submodels.xml": (_submodels(), "1,000 submodels"),
}


def refusals(folder):
    """For each case, the message and the processor time until it came."""
    for name, (content, _) in CASES.items():
        content(folder / name) if callable(content) else (folder / name).write_text(content)
    command = [sys.executable, "-c", _LOADER, *CASES]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    return dict(zip(CASES, map(json.loads, done.stdout.splitlines()), strict=True))
