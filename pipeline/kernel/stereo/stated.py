"""Compiled: what the readers of stereo share. A `source` is an atom's number in the record, with its hydrogen atoms."""

from ..layout import ARSENIC, CIS, NITROGEN, NONE, PHOSPHORUS, TRANS, Molecule
from ..toolchain.jit import compiled
from .hands import hand_by_keys
from .places import can_be_centre

LEFT, RIGHT = 0, 1  # the two lists in `Stereo.around`


@compiled
def atom_from(mol: Molecule, source: int) -> int:
    """NONE for a hydrogen that has been removed."""
    return int(mol.atoms[source].renumbered) if mol.has_lost_atoms else source


@compiled
def clear_stereo(mol: Molecule) -> None:
    stereo, source = mol.stereo, 0
    for index in range(mol.atom_count):
        while atom_from(mol, source) == NONE:
            source += 1
        atom = stereo.atoms[index]
        atom.notes, atom.double_bond, atom.source = 0, NONE, source
        source += 1
    for index in range(mol.bond_count):
        stereo.bond_labels[index] = 0


@compiled
def list_neighbours(mol: Molecule, index: int, side: int) -> int:
    """Fill one list of `around` in the order of the record's bonds, and return its length."""
    source, count = mol.stereo.atoms[index].source, 0
    for place in range(mol.stereo.stated_bond_count):
        bond = mol.stereo.stated_bonds[place]
        if bond.first == source or bond.second == source:
            neighbour = mol.stereo.around[side, count]
            neighbour.source, neighbour.mark = bond.first + bond.second - source, bond.mark
            neighbour.is_outward, neighbour.place = bond.first == source, count
            count += 1
    return count


@compiled
def slot_of(mol: Molecule, index: int, source: int) -> int:
    """Which link of an atom leads to this neighbour. A removed hydrogen comes after them all."""
    slot, neighbour = 0, atom_from(mol, source)
    while slot < mol.atoms[index].degree and mol.links[index, slot].atom != neighbour:
        slot += 1
    return slot


@compiled
def is_never_a_centre(mol: Molecule, index: int) -> bool:
    return mol.atoms[index].degree < 3 and mol.atoms[index].element not in (PHOSPHORUS, ARSENIC)


@compiled
def is_usual_centre(mol: Molecule, index: int) -> bool:
    """For others, RDKit's hybridisation or its count of hydrogens may have a say."""
    atom = mol.atoms[index]
    if atom.degree < 3 or atom.degree + atom.hydrogens > 4 or atom.aromatic or atom.radicals:
        return False
    if atom.degree + atom.hydrogens == 4 or atom.element == NITROGEN:
        return True
    if atom.element in (PHOSPHORUS, ARSENIC):
        return atom.valence == 3 and not atom.charge
    return can_be_centre(mol, index)


@compiled
def state_centre(mol: Molecule, index: int, count: int, hand: int) -> None:
    """The hand is for so many listed neighbours, in the order of their places."""
    stereo = mol.stereo
    atom = stereo.atoms[index]
    for listed in range(count):
        neighbour = stereo.around[LEFT, listed]
        slot = slot_of(mol, index, neighbour.source)
        stereo.keys[slot], atom.stated_order[slot] = neighbour.place, listed
    atom.hand = hand_by_keys(mol, count, hand)
    atom.group = max(mol.atoms[atom.source].group, 0) if mol.has_extension else 0
    stereo.centres[stereo.centre_count] = index
    stereo.centre_count += 1


@compiled
def first_neighbour(mol: Molecule, end: int, double: int) -> int:
    """Of an end of a double bond, on its own side."""
    return int(mol.links[end, int(mol.links[end, 0].bond == double)].atom)


@compiled
def state_double_bond(mol: Molecule, index: int, is_cis: bool) -> None:
    """For the first neighbours of its ends."""
    stereo, bond = mol.stereo, mol.bonds[index]
    for end in (bond.first, bond.second):
        stereo.atoms[end].double_bond, stereo.atoms[end].senior = index, first_neighbour(mol, end, index)
    stereo.bond_labels[index], stereo.doubles[stereo.double_count] = CIS if is_cis else TRANS, index
    stereo.double_count += 1
