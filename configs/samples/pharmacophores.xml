<?xml version="1.0"?>
<pharmacophoreContainer version="1.0">
  <group id="Ring">a1aaaaa1|a1aaaa1</group>
  <group id="Amine">[NX3;H2,H1;!$(NC=O)]</group>

  <pharmacophore name="arylethylamine">
    <distanceConstraint lower="4.8" upper="5.4" units="A">
      <groupRef id="Ring"/><groupRef id="Amine"/>
    </distanceConstraint>
  </pharmacophore>

  <pharmacophore name="amino acid">
    <group id="Acid">[CX3](=O)[OX2H1]</group>
    <distanceConstraint lower="3.5" upper="6.0" units="A">
      <groupRef id="Amine"/><groupRef id="Acid"/>
    </distanceConstraint>
  </pharmacophore>
</pharmacophoreContainer>
