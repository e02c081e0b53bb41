"""Compiled: the hand of a centre for one order of its neighbours and for another, and the like for a double bond."""

from ..layout import ANTICLOCKWISE, CIS, CLOCKWISE, TRANS, Atom, Molecule
from ..structs import Words
from ..toolchain.jit import compiled


@compiled
def insert_key(mol: Molecule, count: int, key: int) -> None:
    """Add it to so many of `keys`, which descend."""
    for place in range(count):
        mol.stereo.keys[place], key = max(mol.stereo.keys[place], key), min(mol.stereo.keys[place], key)
    mol.stereo.keys[count] = key


@compiled
def count_repeats(words: Words) -> int:
    """The pairs that are equal."""
    count = 0
    for later in range(len(words)):
        for earlier in range(later):
            count += words[earlier] == words[later]
    return count


@compiled
def mirrored(hand: int) -> int:
    return ANTICLOCKWISE + CLOCKWISE - hand


@compiled
def hand_by_keys(mol: Molecule, count: int, hand: int) -> int:
    """The same centre, with its neighbours in the order of their keys. The reverse step is the same."""
    swaps = 0
    for later in range(count):
        for earlier in range(later):
            swaps += mol.stereo.keys[earlier] > mol.stereo.keys[later]
    return mirrored(hand) if swaps & 1 else hand


@compiled
def is_written_mirrored(atom: Atom, is_first: bool, ring_marks: int) -> bool:
    """In a SMILES, a centre's hydrogen or lone pair can stand where it reverses the sense."""
    if atom.degree != 3:
        return False
    return is_first if atom.hydrogens else ring_marks == 1 and atom.valence == atom.degree


@compiled
def label_for(mol: Molecule, index: int, one: int, other: int) -> int:
    """Whether these neighbours of a double bond's first and second end are cis or trans."""
    bond, label = mol.bonds[index], mol.stereo.bond_labels[index]
    swaps = (one != mol.stereo.atoms[bond.first].senior) + (other != mol.stereo.atoms[bond.second].senior)
    return CIS + TRANS - label if swaps == 1 else int(label)
