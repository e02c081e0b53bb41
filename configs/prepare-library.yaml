# Prepare a screening library in one pass, and say why each molecule left. See docs/library.md.
input: samples/vendor.smi
stages:
  - standardize                       # `smiles` becomes the parent; the original stays in `input_smiles`
  - descriptors: [mw, clogp, tpsa, inchikey]
  - filter: mw <= 500 and tpsa < 140
  - rules: lipinski
  - alerts: pains
  - dedupe
output: results/library.parquet
filtered: results/library-filtered.jsonl
