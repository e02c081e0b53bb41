# From SMILES to the molecules that can hold a base away from a phenol's ring, each with a conformer that does.
input: samples/amines.smi
stages:
  - conformers: 10
  - pharmacophore:
      per: molecule
      query:
        name: phenolic amine
        groups:
          OH: "[$([OX2H]c)]"
        distances:
          - {between: [aromatic_ring, cation], lower: 4.8, upper: 5.4}
          - {between: [aromatic_ring, OH], lower: 2.5, upper: 3.0}
        angles:
          - {between: [OH, aromatic_ring, cation], lower: 120, upper: 180}
output: results/pharmacophore-hits.sdf
