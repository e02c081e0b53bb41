input: samples/molecules.smi
stages:
  - keep: {function: samples/mine.py:has_rings, args: {at_least: 2}}
  - map: samples/mine.py:add_stereocentres
