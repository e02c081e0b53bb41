# A data set for machine learning, split by scaffold. The sample's activities are made up. See docs/whole-jobs.md.
input: {path: samples/activities.csv, columns: {activity: number}}
stages:
  - standardize
  - descriptors: canonical_smiles
  - dedupe
  - similar: {queries: samples/similar-queries.smi, threshold: 0.5, invert: true}    # unlike an outside test set
  - split: {by: scaffold, shares: {train: 0.8, test: 0.2}}
branches:
  sets:
    stages:
      - fingerprint
      - select: [canonical_smiles, id, activity, fingerprint, set]
    output: {path: results/data-set.parquet/, partition_by: set}
  properties:
    stages:
      - describe: [activity, mw, clogp, tpsa]
    output: results/data-set-properties.csv
