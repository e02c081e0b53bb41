"""Fingerprints, with a compiled module for each kind, and their similarity."""
