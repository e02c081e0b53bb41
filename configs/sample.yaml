# The first five of a random half of the molecules, the same on every run.
input: samples/molecules.smi
stages:
  - sample: {fraction: 0.5, seed: 7}
  - limit: 5
  - select: [id as name, formula]
