input: samples/molecules.smi
stages:
  - search: NC(=O)C(=O)N
