"""Stereo, canonical ranks and RDKit's canonical SMILES."""
