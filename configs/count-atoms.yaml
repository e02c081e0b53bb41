# For all of PubChem: molbag run configs/count-atoms.yaml --set input=CID-SMILES.gz
input: samples/molecules.smi
stages:
  - count_atoms
