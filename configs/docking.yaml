# From vendors' catalogues to ligands that are ready to dock. See docs/whole-jobs.md.
input: [samples/vendor.smi, samples/molecules.smi]
stages:
  - standardize: {largest_fragment: true}
  - rules: lipinski
  - alerts: pains
  - not_in: {with: {input: samples/amines.smi, stages: [standardize]}}    # what is already in house
  - dedupe: {collect: [id, source_file]}                                  # keep every vendor's id and file
  - diverse: 1000
  - stereoisomers
  - conformers: {count: 1, minimize: true}
output: {path: results/to-dock.sdf/, records_per_file: 100}
