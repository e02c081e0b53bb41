# The substituents around a core. See docs/whole-jobs.md.
input: samples/molecules.smi
stages:
  - search: c1ccccc1C(=O)[OH]
  - map: {function: samples/recipes.py:r_groups, args: {core: "OC(=O)c1c([*:1])c([*:2])c([*:3])c([*:4])c1[*:5]"}}
