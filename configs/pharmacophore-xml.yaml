# Two queries in CDK's XML, searched in one pass. Prints a line for each molecule and query that it matches.
input: samples/amines.smi
stages:
  - conformers: {count: 10, min_rmsd: 0.3}
  - pharmacophore: {query: samples/pharmacophores.xml, per: molecule}
