"""Everything that needs RDKit."""
