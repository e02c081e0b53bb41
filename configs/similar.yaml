# The five molecules most like aspirin, best first.
input: samples/molecules.smi
stages:
  - similar: {smiles: "CC(=O)Oc1ccccc1C(=O)O", top: 5}
