"""The tables of what the kernel can compute. A new column is a compiled function and a line here.

A function that is in doubt about a record sets `mol.doubt` to the reason, and what it gives is then not used.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .canon.layout import new_canon
from .layout import (
    CRIPPEN_TYPES,
    MACCS_KEYS,
    NEEDS_AROMATIC_RINGS,
    NEEDS_AROMATICITY,
    NEEDS_RING_SET,
    NEEDS_STEREO,
    NEEDS_UNSTATED_CENTRES,
    QED_ALERTS,
    SALTS,
)

_ALL_CENTRES = NEEDS_STEREO | NEEDS_UNSTATED_CENTRES


class Function(NamedTuple):
    path: str
    """Its module in this package, and its name."""
    needs: int = 0
    patterns: tuple[int, ...] = ()
    """The lists that it matches."""
    new_state: Callable[[], NDArray[np.void] | None] = lambda: None
    """Makes the struct that a descriptor works in, if it has one of its own."""


NUMBERS = {
    "mw": Function("compute.weights.average_weight"),
    "ExactMolWt": Function("compute.weights.exact_weight"),
    "heavy_atoms": Function("compute.atom_counts.heavy_atoms"),
    "formal_charge": Function("compute.atom_counts.formal_charge"),
    "NumHeteroatoms": Function("compute.atom_counts.heteroatoms"),
    "FractionCSP3": Function("compute.atom_counts.sp3_fraction"),
    "NOCount": Function("compute.hydrogen_bonds.nitrogens_and_oxygens"),
    "NHOHCount": Function("compute.hydrogen_bonds.their_hydrogens"),
    "hbd": Function("compute.hydrogen_bonds.donors", NEEDS_AROMATICITY),
    "hba": Function("compute.hydrogen_bonds.acceptors", NEEDS_AROMATICITY),
    "rotatable_bonds": Function("compute.rotatable.rotatable_bonds", NEEDS_AROMATICITY),
    "tpsa": Function("compute.tpsa.polar_surface_area", NEEDS_AROMATIC_RINGS),
    "clogp": Function("compute.crippen.logp", NEEDS_AROMATICITY, (CRIPPEN_TYPES,)),
    "MolMR": Function("compute.crippen.molar_refractivity", NEEDS_AROMATICITY, (CRIPPEN_TYPES,)),
    "qed": Function("compute.qed.qed", NEEDS_AROMATIC_RINGS, (CRIPPEN_TYPES, QED_ALERTS)),
    "rings": Function("compute.ring_counts.rings", NEEDS_RING_SET),
    "NumHeterocycles": Function("compute.ring_counts.heterocycles", NEEDS_AROMATIC_RINGS),
    "NumAromaticRings": Function("compute.ring_counts.aromatic_rings", NEEDS_AROMATIC_RINGS),
    "NumAromaticCarbocycles": Function("compute.ring_counts.aromatic_carbocycles", NEEDS_AROMATIC_RINGS),
    "NumAromaticHeterocycles": Function("compute.ring_counts.aromatic_heterocycles", NEEDS_AROMATIC_RINGS),
    "NumAliphaticRings": Function("compute.ring_counts.aliphatic_rings", NEEDS_AROMATIC_RINGS),
    "NumAliphaticCarbocycles": Function("compute.ring_counts.aliphatic_carbocycles", NEEDS_AROMATIC_RINGS),
    "NumAliphaticHeterocycles": Function("compute.ring_counts.aliphatic_heterocycles", NEEDS_AROMATIC_RINGS),
    "NumSaturatedRings": Function("compute.ring_counts.saturated_rings", NEEDS_AROMATIC_RINGS),
    "NumSaturatedCarbocycles": Function("compute.ring_counts.saturated_carbocycles", NEEDS_AROMATIC_RINGS),
    "NumSaturatedHeterocycles": Function("compute.ring_counts.saturated_heterocycles", NEEDS_AROMATIC_RINGS),
    "stated_stereocentres": Function("compute.stereocentres.stated", _ALL_CENTRES),
    "unstated_stereocentres": Function("compute.stereocentres.unstated", _ALL_CENTRES),
    "NumAtomStereoCenters": Function("compute.stereocentres.both", _ALL_CENTRES),
}
"""Descriptors, by their names in `chem.descriptors`. Each takes a `Molecule` and gives an integer or a float."""

TEXTS = {
    "formula": Function("compute.formula.write_formula"),
    "canonical_smiles": Function("canon.smiles.write_canonical_smiles", NEEDS_STEREO, new_state=new_canon),
    "scaffold": Function("canon.scaffold.write_scaffold", NEEDS_AROMATIC_RINGS, new_state=new_canon),
    "generic_scaffold": Function("canon.scaffold.write_generic_scaffold", NEEDS_AROMATIC_RINGS, new_state=new_canon),
}
"""Descriptors that take a `Molecule`, any struct of their own and `Bytes` to write in, and give the length."""

WRITERS = TEXTS | {
    "substance_key": Function("canon.substance.write_substance_key", NEEDS_STEREO, new_state=new_canon),
    "parent": Function("parents.parent.write_parent", NEEDS_STEREO, (SALTS,)),
    "bits": Function("fingerprints.columns.write_hex"),
    "words": Function("fingerprints.columns.write_words"),
    "counts": Function("fingerprints.columns.write_counts"),
    "similarity": Function("fingerprints.similarity.write_scores"),
    "screen": Function("screen.features.write_features", NEEDS_AROMATIC_RINGS),
    "pharmacophores": Function("pharmacophore.search.write_hits"),
}
"""The others here write in an array of any type."""

FINGERPRINTS = {
    "morgan": Function("fingerprints.morgan.morgan", NEEDS_AROMATICITY),
    "maccs": Function("fingerprints.maccs.maccs", NEEDS_AROMATIC_RINGS, (MACCS_KEYS,)),
    "atom_pairs": Function("fingerprints.atom_pairs.atom_pairs", NEEDS_AROMATICITY),
    "rdkit": Function("fingerprints.paths.paths", NEEDS_AROMATICITY),
}
"""Each takes a `Molecule` and an empty `Fingerprint`, and sets its bits."""
