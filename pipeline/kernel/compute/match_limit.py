"""Compiled: RDKit stops after a thousand matches of a pattern, which changes descriptors of very large molecules.

It counts these by patterns: heteroatoms, donors, acceptors, rotatable bonds, Crippen's types and the parts of QED.
The MACCS keys ask for four matches at most, so the limit does not touch them.

Nearly all of those patterns are an atom with some of its neighbours, and a match counts once for each order of the
neighbours. For example, `[C](C)(C)(C)C` has 24 matches on one quaternary carbon. A pattern with two neighbours or more
has N, O, or a carbon of just that degree in the middle. One with fewer has a match for each atom or bond at most.
"""

import numpy as np

from .. import deferrals as why
from ..layout import CARBON, CROWDING_CHECKED, HYDROGEN, MAX_CONNECTIONS, NITROGEN, OXYGEN, Molecule
from ..toolchain.jit import compiled

MATCH_LIMIT = 1000
# In how many ways such a pattern can lie on an atom, by the number of its neighbours that are not hydrogen.
ARRANGEMENTS = np.array([1, 1, 2, 6, 24, *[MATCH_LIMIT] * (MAX_CONNECTIONS - 4)])


@compiled
def doubt_if_crowded(mol: Molecule) -> None:
    if mol.atom_count * ARRANGEMENTS[4] < MATCH_LIMIT or mol.progress & CROWDING_CHECKED:
        return
    mol.progress |= CROWDING_CHECKED
    on_chains = on_branches = on_crossings = on_others = hydrogens = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        degree = atom.degree - atom.hydrogen_neighbours
        matches = ARRANGEMENTS[degree]
        hydrogens += atom.hydrogens + atom.hydrogen_neighbours
        if atom.element == CARBON:
            on_chains += matches * (degree == 2)
            on_branches += matches * (degree == 3)
            on_crossings += matches * (degree > 3)
        elif atom.element != HYDROGEN:  # twice, for the patterns that go on to a second neighbour
            on_others += 2 * (matches if atom.element in (NITROGEN, OXYGEN) else degree)
    if max(on_chains, on_branches, on_crossings, on_others, hydrogens, mol.atom_count, mol.bond_count) >= MATCH_LIMIT:
        mol.doubt = why.TOO_LARGE


@compiled
def doubt_if_alerts_are_crowded(mol: Molecule) -> None:
    """QED has recursive patterns for any bond, and for any aliphatic carbon with two neighbours."""
    matches = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        matches += ((atom.element == CARBON) & (atom.aromatic == 0)) * atom.degree * (atom.degree - 1)
    if max(matches, 2 * mol.bond_count) >= MATCH_LIMIT:
        mol.doubt = why.TOO_LARGE
