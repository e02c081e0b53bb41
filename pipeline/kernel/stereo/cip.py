"""Compiled: the ranks by which RDKit's legacy stereo perception approximates the CIP rules.

In each round every class is split at once, by its atoms' neighbours, each counted twice for each order of its bond.
A later round never reverses an earlier one. An atom's rank is where its class starts in `Stereo.order`.
"""

import numpy as np

from ..layout import AROMATIC, BOND_KINDS, CIS, DOUBLE, ORDER_BITS, PHOSPHORUS, TRANS, Atom, Molecule, StereoAtom
from ..toolchain.jit import compiled
from .hands import insert_key

TWICE_THE_ORDER = np.array(
    [3 if kind & ORDER_BITS == AROMATIC else 2 * (kind & ORDER_BITS) for kind in range(BOND_KINDS)]
)
MASS_RANGE = 1024
RANK_WIDTH, COUNT_WIDTH = 11, 5
ENTRY_WIDTH = RANK_WIDTH + COUNT_WIDTH
ENTRIES_A_WORD = 3


@compiled
def invariant(mol: Molecule, atom: Atom) -> int:
    """Naming even the commonest isotope puts an atom ahead."""
    excess = atom.isotope - mol.periodic[atom.element].common_isotope
    mass = excess + (excess >= 0) if atom.isotope else 0
    return atom.element * MASS_RANGE + (mass + MASS_RANGE // 2) % MASS_RANGE


@compiled
def times_counted(kind: int, neighbour: Atom) -> int:
    is_to_phosphorus = neighbour.element == PHOSPHORUS and kind & ORDER_BITS == DOUBLE and 3 <= neighbour.degree <= 4
    return 1 if is_to_phosphorus else int(TWICE_THE_ORDER[kind])


@compiled
def _list_entries(mol: Molecule, index: int) -> int:
    """Fill `keys` with each rank among the neighbours and how often it counts, from the top. Hydrogens come last."""
    stereo, degree, count = mol.stereo, mol.atoms[index].degree, 0
    for slot in range(degree):
        link = mol.links[index, slot]
        times = times_counted(mol.bonds[link.bond].kind, mol.atoms[link.atom])
        insert_key(mol, slot, stereo.atoms[link.atom].rank + 1 << COUNT_WIDTH | times)
    for slot in range(degree):
        key = stereo.keys[slot]
        if count and stereo.keys[count - 1] >> COUNT_WIDTH == key >> COUNT_WIDTH:
            stereo.keys[count - 1] += key % (1 << COUNT_WIDTH)
        else:
            stereo.keys[count] = key
            count += 1
    stereo.keys[count] = mol.atoms[index].hydrogens
    return count + 1


@compiled
def _make_key(mol: Molecule, index: int) -> None:
    """With at most six neighbours and hydrogens, any seventh entry is 0."""
    atom, count = mol.stereo.atoms[index], _list_entries(mol, index)
    high, low = atom.rank, 0
    for place in range(ENTRIES_A_WORD):
        high = high << ENTRY_WIDTH | mol.stereo.keys[place] * (place < count)
        low = low << ENTRY_WIDTH | mol.stereo.keys[ENTRIES_A_WORD + place] * (ENTRIES_A_WORD + place < count)
    atom.high, atom.low = high, low


@compiled
def _is_after(one: StereoAtom, other: StereoAtom) -> bool:
    return (one.high > other.high) | ((one.high == other.high) & (one.low > other.low))


@compiled
def _rank_by_keys(mol: Molecule) -> bool:
    """Return whether any rank has changed."""
    stereo, rank, has_changed = mol.stereo, 0, False
    for unsorted in range(1, mol.atom_count):
        index, place = stereo.order[unsorted], unsorted
        while place and _is_after(stereo.atoms[stereo.order[place - 1]], stereo.atoms[index]):
            stereo.order[place] = stereo.order[place - 1]
            place -= 1
        stereo.order[place] = index
    for place in range(mol.atom_count):
        atom = stereo.atoms[stereo.order[place]]
        rank = place if _is_after(atom, stereo.atoms[stereo.order[rank]]) else rank
        has_changed |= rank != atom.rank
        atom.rank, stereo.class_sizes[rank] = rank, place + 1 - rank
    return has_changed


@compiled
def rank_by_elements(mol: Molecule) -> None:
    for index in range(mol.atom_count):
        mol.stereo.order[index] = index
        mol.stereo.atoms[index].high, mol.stereo.atoms[index].low = invariant(mol, mol.atoms[index]), 0
    _rank_by_keys(mol)


@compiled
def rank_by_labels(mol: Molecule) -> None:
    """Among atoms that tie, R comes after S, and then Z after E."""
    for index in range(mol.atom_count):
        atom = mol.stereo.atoms[index]
        atom.high, atom.low = atom.rank, atom.label << 2 | 2 * (atom.bond_label == CIS) | (atom.bond_label == TRANS)
    _rank_by_keys(mol)


@compiled
def rank_by_neighbours(mol: Molecule) -> bool:
    """One round. Return whether it has split a class."""
    for index in range(mol.atom_count):
        atom = mol.stereo.atoms[index]
        if mol.stereo.class_sizes[atom.rank] > 1:
            _make_key(mol, index)
        else:
            atom.high = atom.rank << ENTRIES_A_WORD * ENTRY_WIDTH
    return _rank_by_keys(mol)
