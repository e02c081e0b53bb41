"""Compiled: descriptors, with a module for each family. `functions.py` lists them."""
