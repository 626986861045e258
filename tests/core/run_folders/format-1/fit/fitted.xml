<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="pinene_2" name="pinene">
    <listOfCompartments>
      <compartment id="default_compartment" size="1" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="pinene" name="pinene" compartment="default_compartment" initialConcentration="100" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="dipentene" name="dipentene" compartment="default_compartment" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="alloocimene" name="alloocimene" compartment="default_compartment" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="pyronene" name="pyronene" compartment="default_compartment" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="dimer" name="dimer" compartment="default_compartment" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="k1" name="k1" value="5.925845755486429e-05" constant="true"/>
      <parameter id="k2" name="k2" value="2.9633952554149364e-05" constant="true"/>
      <parameter id="k3" name="k3" value="2.0472561101649217e-05" constant="true"/>
      <parameter id="k4" name="k4" value="0.00027447500338235027" constant="true"/>
      <parameter id="k5" name="k5" value="3.998121257967569e-05" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="reaction_1" name="reaction_1" reversible="false">
        <listOfReactants>
          <speciesReference species="pinene" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="dipentene" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>k1</ci><ci>pinene</ci></apply></math>
        </kineticLaw>
      </reaction>
      <reaction id="reaction_2" name="reaction_2" reversible="false">
        <listOfReactants>
          <speciesReference species="pinene" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="alloocimene" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>k2</ci><ci>pinene</ci></apply></math>
        </kineticLaw>
      </reaction>
      <reaction id="reaction_3" name="reaction_3" reversible="false">
        <listOfReactants>
          <speciesReference species="alloocimene" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="pyronene" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>k3</ci><ci>alloocimene</ci></apply></math>
        </kineticLaw>
      </reaction>
      <reaction id="reaction_4" name="reaction_4" reversible="false">
        <listOfReactants>
          <speciesReference species="alloocimene" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="dimer" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>k4</ci><ci>alloocimene</ci></apply></math>
        </kineticLaw>
      </reaction>
      <reaction id="reaction_5" name="reaction_5" reversible="false">
        <listOfReactants>
          <speciesReference species="dimer" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="alloocimene" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>k5</ci><ci>dimer</ci></apply></math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
