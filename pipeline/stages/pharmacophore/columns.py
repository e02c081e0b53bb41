"""The columns that a pharmacophore search adds."""

HIT_COLUMNS = NAME, MATCHES, ATOMS, VALUES = "pharmacophore", "matches", "atoms", "values"
MOLECULE_COLUMNS = CONFORMERS, HITS = "conformers", "hits"
