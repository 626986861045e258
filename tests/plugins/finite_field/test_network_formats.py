import biodivine_aeon as aeon
import libsbml
import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratecraft as rc
from random_networks import random_truth
from ratecraft.cli import main
from ratecraft_finite_field.field import all_states
from ratecraft_finite_field.formats import bnet, qual_reader, text, xml_writers
from ratecraft_finite_field.network import Network

seeds = st.integers(0, 2**32 - 1)
TOGGLE = "targets, factors\nA, !B | C & A\nB, !A\nC, 1\n"
QUAL = """<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1"
 xmlns:q="http://www.sbml.org/sbml/level3/version1/qual/version1" q:required="true"><model>
<q:listOfQualitativeSpecies>
 <q:qualitativeSpecies q:id="CI" q:maxLevel="1" q:constant="false" q:initialLevel="1"/>
 <q:qualitativeSpecies q:id="Cro" q:maxLevel="2" q:constant="false"/>
 <q:qualitativeSpecies q:id="UV" q:maxLevel="1" q:constant="true"/>
</q:listOfQualitativeSpecies><q:listOfTransitions>
<q:transition q:id="first">
 <q:listOfInputs><q:input q:id="theta" q:qualitativeSpecies="Cro" q:thresholdLevel="1"
  q:transitionEffect="none"/></q:listOfInputs>
 <q:listOfOutputs><q:output q:qualitativeSpecies="CI" q:transitionEffect="assignmentLevel"/>
 </q:listOfOutputs><q:listOfFunctionTerms><q:defaultTerm q:resultLevel="1"/>
 <q:functionTerm q:resultLevel="0"><math xmlns="http://www.w3.org/1998/Math/MathML"><apply><or/>
  <apply><geq/><ci>Cro</ci><ci> theta </ci></apply><apply><gt/><ci>UV</ci><cn>0</cn></apply>
 </apply></math></q:functionTerm></q:listOfFunctionTerms></q:transition>
<q:transition q:id="second">
 <q:listOfOutputs><q:output q:qualitativeSpecies="Cro" q:transitionEffect="assignmentLevel"/>
 </q:listOfOutputs><q:listOfFunctionTerms><q:defaultTerm q:resultLevel="0"/>
 <q:functionTerm q:resultLevel="2"><math xmlns="http://www.w3.org/1998/Math/MathML"><apply><and/>
  <apply><eq/><ci>CI</ci><cn>0</cn></apply><apply><lt/><ci>Cro</ci><cn>2</cn></apply>
  <apply><lt/><ci>UV</ci><cn>7</cn></apply>
 </apply></math></q:functionTerm></q:listOfFunctionTerms></q:transition>
</q:listOfTransitions></model></sbml>"""


def graph_of(network):
    return network.step(all_states(network.radices, 10**4, "a test")).tolist()


@settings(max_examples=25)
@given(st.sampled_from([2, 3, 4]), seeds)
def test_every_format_keeps_the_dynamics(order, seed):
    network = random_truth(np.random.default_rng(seed), order, 4, (0, 1, 2, 3)).network()
    assert text.read(text.write(network), "") == network
    assert graph_of(qual_reader.read(xml_writers.qual(network), "")) == graph_of(network)
    if order == 2:
        assert graph_of(bnet.read(bnet.write(network), "")) == graph_of(network)


@pytest.mark.parametrize("order", [2, 3])
def test_libsbml_accepts_the_written_model(order):
    network = random_truth(np.random.default_rng(1), order, 6, (0, 1, 3)).network()
    document = libsbml.readSBMLFromString(xml_writers.qual(network))
    document.checkConsistency()
    assert not document.getNumErrors(libsbml.LIBSBML_SEV_ERROR)
    assert document.getModel().getPlugin("qual").getNumTransitions() == 6


@pytest.mark.parametrize("seed", range(5))
def test_models_pass_through_aeon_unchanged(seed):
    network = random_truth(np.random.default_rng(seed), 2, 7).network()
    theirs = aeon.BooleanNetwork.from_sbml(xml_writers.qual(network))
    assert graph_of(bnet.read(theirs.to_bnet(), "")) == graph_of(network)
    theirs = aeon.BooleanNetwork.from_bnet(bnet.write(network))
    assert graph_of(qual_reader.read(theirs.to_sbml(), "")) == graph_of(network)


def test_levels_and_thresholds_of_a_qualitative_model(tmp_path):
    (path := tmp_path / "phage.xml").write_text(QUAL)
    network = rc.load_any_model(path)
    assert (network.field, network.radices, network.initial) == (3, [2, 3, 2], {"CI": 1})
    states = all_states(network.radices, 12, "")
    expected = [[int(not cro and not uv), 2 * (not ci and cro < 2), uv] for ci, cro, uv in states]
    assert graph_of(network) == expected
    again = qual_reader.read(xml_writers.qual(network), "")
    assert (graph_of(again), again.initial) == (expected, {"CI": 1})
    assert text.read(str(network), "phage") == network


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"none"', '"consumption"', "in transition 'first', consumption"),
        ("<or/>", "<plus/>", "<plus>"),
        ("<ci>UV</ci><cn>0", "<ci>IR</ci><cn>0", "'IR' is neither"),
        ('Species="Cro" q:transitionEffect="a', 'Species="CI" q:transitionEffect="a', "second"),
        ('resultLevel="1"', 'resultLevel="2"', "exceeds"),
        ("</sbml>", "", "not XML"),
    ],
)
def test_faulty_qualitative_models_are_refused(tmp_path, old, new, message):
    (path := tmp_path / "phage.sbml").write_text(QUAL.replace(old, new))
    with pytest.raises(rc.InputError, match=message):
        rc.load_any_model(path)


@pytest.mark.parametrize(
    "written",
    [
        "\ufeffTargets,Functions\r\n\r\nA,!B|(C&&A) # why\r\nB,\tnot A\r\nC, TRUE\r\n",
        "A;!!!B or C and A;\nB;!(A)\nC;1",
        "A, " + "(" * 2000 + "!B" + " | C & A)" * 2000 + "\nB, !A\nC, 1",
    ],
    ids=["windows", "semicolons", "nested"],
)
def test_bnet_as_people_write_it(tmp_path, written):
    (path := tmp_path / "toggle.bnet").write_text(written, newline="")
    expected = [[int(not b or (c and a)), 1 - a, 1] for a, b, c in all_states([2] * 3, 8, "")]
    assert graph_of(rc.load_any_model(path)) == expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("D, A B", "line 5: in the rule of 'D', expected & or |"),
        ("D, (A", r"line 5: .* \) is due"),
        ("D, maj(A, B, C)", "a function"),
        ("D, A[-2]", "a delay"),
        ("D, a", "'a' has no rule, but 'A' has"),
        ("A, B", "'A' has a rule already"),
        ("D = A", "expected a rule"),
    ],
)
def test_faulty_bnet_is_refused(tmp_path, rule, message):
    (path := tmp_path / "toggle.bnet").write_text(TOGGLE + rule)
    with pytest.raises(rc.InputError, match=message):
        rc.load_any_model(path)


def test_bnet_with_inputs_probabilities_and_many_regulators():
    wide = " | ".join(f"in{at}" for at in range(60))
    network = bnet.read(f"A, B, 0.33\nA, !A, 0.67\nB, {wide}, 1\n", "")
    assert [one.probability for one in network.rules["A"]] == [0.33, 0.67]
    assert len(network.genes) == 62 and "in0" in network.notes[0]
    assert bnet.read(bnet.write(network), "").rules == network.rules


def test_a_text_is_told_by_its_beginning():
    assert rc.load_any_model(TOGGLE).genes == ("A", "B", "C")
    assert rc.load_any_model(QUAL).genes == ("CI", "Cro", "UV")
    assert rc.load_any_model("field: 3\nx = x + 1").field == 3


def test_awkward_names_survive():
    network = Network(rules={"HLA-A": "!`7SK`", "7SK": "`HLA-A` && time", "time": "time"})
    assert text.read(str(network), "") == network
    assert qual_reader.read(xml_writers.qual(network), "") == network
    assert graph_of(bnet.read(bnet.write(network), "")) == graph_of(network)


def test_the_command_line_converts_and_checks(tmp_path, capsys):
    def command(*words):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, words)))
        return stop.value.code

    (first := tmp_path / "toggle.bnet").write_text(TOGGLE)
    assert command("convert", first, tmp_path / "toggle.xml") == 0
    assert command("convert", tmp_path / "toggle.xml", tmp_path / "toggle.graphml") == 0
    wiring = networkx.read_graphml(tmp_path / "toggle.graphml")
    assert set(wiring.edges(data="effect")) == {
        ("A", "A", "activates"),
        ("B", "A", "inhibits"),
        ("C", "A", "activates"),
        ("A", "B", "inhibits"),
    }
    assert command("check", tmp_path / "toggle.xml") == 0
    assert "B = !A" in capsys.readouterr().out
    (tmp_path / "three.gfn").write_text("field: 3\nx = x + 1\n")
    assert command("convert", tmp_path / "three.gfn", tmp_path / "three.bnet") == 2
    assert "two levels" in capsys.readouterr().err
