"""Compiled: counts of each atom's neighbours of some kinds, all in one word, for the rules that look one bond away.

An atom has a role for each count that it may add to. A kind of bond passes on some of those roles.
"""

import numpy as np

from ..layout import (
    AROMATIC,
    BOND_KINDS,
    BROMINE,
    CARBON,
    CHLORINE,
    DOUBLE,
    ELEMENT_COUNT,
    FLUORINE,
    HYDROGEN,
    IN_RING,
    NEIGHBOURS_COUNTED,
    NITROGEN,
    OXYGEN,
    PHOSPHORUS,
    SINGLE,
    SULFUR,
    TRIPLE,
    Atom,
    Molecule,
)
from ..toolchain.jit import compiled

# Each count has four bits, and its name is its unit.
FULL_COUNT = 15
(
    SINGLE_BONDS,  # these four leave out the bonds to hydrogen
    DOUBLE_BONDS,
    TRIPLE_BONDS,
    AROMATIC_BONDS,
    FLUORINES,
    CHLORINES,
    BROMINES,
    METHYLS,
    DOUBLE_TO_O,  # these name aliphatic atoms
    DOUBLE_TO_NOS,
    DOUBLE_TO_NOPS,
    CHAIN_DOUBLE_TO_NOPS,
) = (1 << 4 * place for place in range(12))
ALL_BONDS = SINGLE_BONDS + DOUBLE_BONDS + TRIPLE_BONDS + AROMATIC_BONDS

ROLES = np.full((ELEMENT_COUNT, 2), ALL_BONDS)  # by element and aromaticity
ROLES[HYDROGEN] = 0
ROLES[[FLUORINE, CHLORINE, BROMINE], 0] += [FLUORINES, CHLORINES, BROMINES]
ROLES[OXYGEN, 0] += DOUBLE_TO_O
ROLES[[NITROGEN, OXYGEN, SULFUR], 0] += DOUBLE_TO_NOS
ROLES[[NITROGEN, OXYGEN, PHOSPHORUS, SULFUR], 0] += DOUBLE_TO_NOPS + CHAIN_DOUBLE_TO_NOPS

PASSED_ON = np.zeros(BOND_KINDS, np.int64)
PASSED_ON[[SINGLE, SINGLE | IN_RING]] = SINGLE_BONDS + FLUORINES + CHLORINES + BROMINES + METHYLS
PASSED_ON[[DOUBLE, DOUBLE | IN_RING]] = DOUBLE_BONDS + DOUBLE_TO_O + DOUBLE_TO_NOS + DOUBLE_TO_NOPS
PASSED_ON[DOUBLE] += CHAIN_DOUBLE_TO_NOPS
PASSED_ON[[TRIPLE, TRIPLE | IN_RING]] = TRIPLE_BONDS
PASSED_ON[AROMATIC | IN_RING] = AROMATIC_BONDS


@compiled
def total_hydrogens(atom: Atom) -> int:
    return atom.hydrogens + atom.hydrogen_neighbours


@compiled
def is_methyl(atom: Atom) -> bool:
    return (atom.element == CARBON) & (total_hydrogens(atom) == 3)


@compiled
def count_neighbours(mol: Molecule) -> None:
    if mol.progress & NEIGHBOURS_COUNTED:
        return
    mol.progress |= NEIGHBOURS_COUNTED
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        mol.roles[index] = ROLES[atom.element, atom.aromatic] + METHYLS * is_methyl(atom)
        mol.neighbours[index] = 0
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        mol.neighbours[bond.first] += mol.roles[bond.second] & PASSED_ON[bond.kind]
        mol.neighbours[bond.second] += mol.roles[bond.first] & PASSED_ON[bond.kind]


@compiled
def has_at_least(mol: Molecule, atom: int, count: int, unit: int) -> bool:
    return mol.neighbours[atom] & FULL_COUNT * unit >= count * unit


@compiled
def list_polar_atoms(mol: Molecule) -> int:
    """Put the atoms of N, O and S in the queue, and return their number."""
    count = 0
    for index in range(mol.atom_count):
        element = mol.atoms[index].element
        mol.queue[count] = index
        count += (element == NITROGEN) | (element == OXYGEN) | (element == SULFUR)
    return count
