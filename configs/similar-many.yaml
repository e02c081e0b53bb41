# The three nearest neighbours of each query, in one pass.
input: samples/molecules.smi
stages:
  - similar: {queries: samples/similar-queries.smi, top: 3}
output: results/neighbours.csv
