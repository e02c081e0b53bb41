# A reaction over building blocks: every acid with every amine. See docs/whole-jobs.md.
input: samples/molecules.smi
stages:
  - search: "C(=O)[OH]"
  - flat_map:
      function: samples/recipes.py:products
      args:
        reaction: "[C:1](=[O:2])[OH].[NX3;H2,H1;!$(N[C,S]=[O,S,N]):3]>>[C:1](=[O:2])[N:3]"
        partners: [NCc1ccccc1 benzylamine, C1COCCN1 morpholine]
  - dedupe
