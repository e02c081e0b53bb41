"""Compiled: hydrogens, rings and aromaticity, as RDKit perceives them."""
