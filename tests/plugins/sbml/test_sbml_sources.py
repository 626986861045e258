"""Models from strings, libSBML objects and archives, and what they may refer to."""

import re
import select
import socket
from contextlib import suppress
from zipfile import ZipFile

import libsbml
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecraft as rc
from ratecraft.files import watching
from sbml_text import CELL, decay, document, parameters, read, species, write

DECAY = document(
    compartments=CELL,
    species=species("A", 'initialConcentration="3"'),
    parameters=parameters(k=0.5),
    reactions=decay("J", "$k*A$"),
)
COMP = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'


def whole(source):
    """A model whose submodel is in another file."""
    return document(version=1, root=COMP).replace(
        "</model>",
        '<comp:listOfSubmodels><comp:submodel comp:id="part" comp:modelRef="other"/>'
        "</comp:listOfSubmodels></model><comp:listOfExternalModelDefinitions>"
        f'<comp:externalModelDefinition comp:id="other" comp:source="{source}" '
        'comp:modelRef="test"/></comp:listOfExternalModelDefinitions>',
    )


PART = document(version=1, parameters=parameters(k=2))


def archive(path, files, master=None):
    entries = "".join(
        f'<content location="./{name}" master="{str(name == master).lower()}" '
        'format="http://identifiers.org/combine.specifications/sbml.level-3.version-1"/>'
        for name in files
    )
    with ZipFile(path, "w") as zipped:
        zipped.writestr("manifest.xml", f"<omexManifest>{entries}</omexManifest>")
        for name, text in files.items():
            zipped.writestr(name, text)
    return path


def test_a_string_a_document_a_model_and_an_archive_give_the_same(tmp_path):
    live = libsbml.readSBMLFromString(DECAY)
    forms = [DECAY, live, live.getModel(), live.getModel().clone()]
    for form in [*forms, archive(tmp_path / "study.omex", {"models/m.xml": DECAY})]:
        assert rc.load_model(form).replace(source=None) == read(DECAY).replace(source=None)


def test_a_document_finds_its_submodels_and_stays_as_it_was(tmp_path):
    (tmp_path / "part.xml").write_text(PART)
    (tmp_path / "whole.xml").write_text(whole("part.xml"))
    live = libsbml.readSBMLFromFile(str(tmp_path / "whole.xml"))
    assert rc.load_model(live).names == ["part__k"]
    assert live.getModel().getNumParameters() == 0


def test_a_document_that_libsbml_could_not_read_whole_is_refused():
    with pytest.raises(rc.InputError, match="invalid SBML"):
        rc.load_model(libsbml.readSBMLFromString(DECAY.replace('value="0.5"', 'value="half"')))


def test_the_master_of_an_archive_has_its_submodels_and_the_archive_is_the_only_input(tmp_path):
    files = {"parts/part.xml": PART, "whole.xml": whole("parts/part.xml")}
    path, seen = archive(tmp_path / "study.omex", files, "whole.xml"), []
    with watching(lambda file, _: seen.append(file)):
        assert rc.load_model(path).names == ["part__k"]
    assert seen == [path]
    assert rc.load_model(path, entry="parts/part.xml").names == ["k"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.xml": PART, "b.xml": PART}, "several models: a.xml, b.xml. Choose one"),
        ({}, "no SBML model"),
        ({"a.xml": PART[:-3]}, r"study\.omex.a\.xml, line \d+: the XML is malformed"),
        ({"../a.xml": PART}, "leads out of the archive"),
    ],
)
def test_faults_of_an_archive(tmp_path, files, cause):
    with pytest.raises(rc.InputError, match=cause):
        rc.load_model(archive(tmp_path / "study.omex", files))


def test_an_archive_reads_no_file_beside_it(tmp_path):
    (tmp_path / "part.xml").write_text(PART)
    with pytest.raises(rc.InputError, match="outside the folder"):
        rc.load_model(archive(tmp_path / "a.omex", {"m.xml": whole(tmp_path / "part.xml")}))


def test_submodels_that_contain_themselves(tmp_path):
    (tmp_path / "m.xml").write_text(whole("m.xml"))
    with pytest.raises(rc.InputError, match="contain themselves"):
        rc.load_model(tmp_path / "m.xml")


def with_doctype(declaration):
    return PART.replace("<sbml ", f"<!DOCTYPE sbml {declaration}><sbml ")


@pytest.mark.parametrize("place", ["model", "submodel", "archive"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_doctype('[<!ENTITY e SYSTEM "http://HOST/e">]'), "entities"),
        (with_doctype('[<!ENTITY % e SYSTEM "http://HOST/e"> %e;]'), "entities"),
        (with_doctype('SYSTEM "http://HOST/sbml.dtd"'), None),
        (whole("http://HOST/part.xml"), "not a local file"),
        (whole("file://HOST/part.xml"), "not a local file"),
    ],
    ids=["entity", "parameter entity", "DTD", "comp", "comp on a share"],
)
def test_nothing_reaches_the_network(tmp_path, place, text, cause):
    with socket.create_server(("127.0.0.1", 0)) as server:
        text = text.replace("HOST", f"127.0.0.1:{server.getsockname()[1]}")
        (path := tmp_path / "model.xml").write_text(text)
        if place == "submodel":
            (path := tmp_path / "whole.xml").write_text(whole("model.xml"))
        elif place == "archive":
            path = archive(tmp_path / "study.omex", {"model.xml": text})
        if cause:
            with pytest.raises(rc.InputError, match=cause):
                rc.load_model(path)
        else:
            assert len(rc.load_model(path).parameters) == 1
        assert select.select([server], [], [], 0)[0] == []  # no connection waits


def with_unit(name, attributes, **options):
    unit = f'<unit kind="second" {attributes}/>'
    definition = f'<unitDefinition id="{name}"><listOfUnits>{unit}</listOfUnits></unitDefinition>'
    listed = f"<listOfUnitDefinitions>{definition}</listOfUnitDefinitions>"
    return document(**options).replace("</model>", f"{listed}</model>")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (document(), None),
        (document(model='timeUnits="second"'), 1),
        (document(model='timeUnits="dimensionless"'), None),
        (document(2, 4), 1),
        (with_unit("time", 'multiplier="60"', level=2, version=4), 60),
        (with_unit("u", 'exponent="1" scale="3" multiplier="3.6"', model='timeUnits="u"'), 3600),
    ],
)
def test_the_unit_of_time_is_read_and_written(text, seconds):
    model = read(text)
    assert model.time_unit == seconds
    assert read(write(model.replace(source=None))).time_unit == seconds


@given(st.data())
def test_a_damaged_document_or_archive_ends_in_a_model_or_an_input_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / data.draw(st.sampled_from(["m.xml", "m.omex"]))
    content = (
        DECAY.encode() if path.suffix == ".xml" else archive(path, {"m.xml": DECAY}).read_bytes()
    )
    pieces = re.split(rb'(?<=[>"\0])', content)
    pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(st.sampled_from([b"", *pieces]))
    path.write_bytes(b"".join(pieces))
    with suppress(rc.InputError):
        assert rc.load_model(path).kind == "kinetic"
