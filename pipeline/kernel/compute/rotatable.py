"""Compiled: rotatable bonds, by RDKit's strict definition.

Such a bond is single and in no ring, and there is something to turn at each end. An atom at either end of an amide,
ester or like bond is stiff, and a bond between two stiff atoms does not count.
"""

from ..layout import CARBON, NITROGEN, OXYGEN, SINGLE, SULFUR, Atom, Molecule
from ..toolchain.jit import compiled
from .match_limit import doubt_if_crowded
from .neighbours import (
    BROMINES,
    CHLORINES,
    DOUBLE_TO_NOS,
    FLUORINES,
    METHYLS,
    TRIPLE_BONDS,
    count_neighbours,
    has_at_least,
    is_methyl,
)

# An atom's `rotor_flags`.
TURNS, ACYL, ON_ACYL, STIFF = 1, 2, 4, 8


@compiled
def _has_three_alike(mol: Molecule, index: int) -> bool:
    found = False
    for unit in (FLUORINES, CHLORINES, BROMINES, METHYLS):
        found |= has_at_least(mol, index, 3, unit)
    return found


@compiled
def _stiffens_an_acyl(atom: Atom) -> bool:
    is_chalcogen = (atom.element == OXYGEN) | ((atom.element == SULFUR) & (atom.degree != 1))
    return (atom.element == NITROGEN) | (is_chalcogen & (atom.aromatic == 0))


@compiled
def _flags_of(mol: Molecule, index: int) -> int:
    atom = mol.atoms[index]
    is_carbon = (atom.element == CARBON) & (atom.aromatic == 0)
    is_round = is_methyl(atom) | has_at_least(mol, index, 1, TRIPLE_BONDS) | (is_carbon & _has_three_alike(mol, index))
    is_acyl = is_carbon & (atom.degree == 3) & has_at_least(mol, index, 1, DOUBLE_TO_NOS)
    return TURNS * ((atom.degree != 1) & (not is_round)) | ACYL * is_acyl | ON_ACYL * _stiffens_an_acyl(atom)


@compiled
def _list_chain_bonds(mol: Molecule) -> int:
    count = 0
    for index in range(mol.bond_count):
        mol.queue[count] = index
        count += mol.bonds[index].kind == SINGLE
    return count


@compiled
def rotatable_bonds(mol: Molecule) -> int:
    doubt_if_crowded(mol)
    count_neighbours(mol)
    flags, chain_bonds, count = mol.rotor_flags, _list_chain_bonds(mol), 0
    for index in range(mol.atom_count):
        flags[index] = _flags_of(mol, index)
    for place in range(chain_bonds):
        bond = mol.bonds[mol.queue[place]]
        at_either_end = flags[bond.first] | flags[bond.second]
        stiffness = STIFF * ((at_either_end & ACYL != 0) & (at_either_end & ON_ACYL != 0))
        flags[bond.first] |= stiffness
        flags[bond.second] |= stiffness
    for place in range(chain_bonds):
        bond = mol.bonds[mol.queue[place]]
        at_both_ends = flags[bond.first] & flags[bond.second]
        count += (at_both_ends & TURNS != 0) & (at_both_ends & STIFF == 0)
    return count
