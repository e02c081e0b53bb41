"""Compiled: the ranks by which RDKit's legacy stereo perception approximates the CIP rules.

In each round every class is split at once, by its atoms' neighbours, each counted twice for each order of its bond.
Later rounds never reverse an earlier one, so the rounds end as soon as all the stereo is settled.
"""

import numpy as np

from ..layout import AROMATIC, BOND_KINDS, DOUBLE, ORDER_BITS, PHOSPHORUS, Atom, Molecule
from ..read.graph import partner
from ..toolchain.jit import as_int, compiled
from .layout import RANK_WIDTH, Canon
from .ordering import has_repeats, insert_key, is_tied, sort_atoms

TWICE_THE_ORDER = np.array(
    [3 if kind & ORDER_BITS == AROMATIC else 2 * (kind & ORDER_BITS) for kind in range(BOND_KINDS)]
)
MASS_RANGE = 1024
COUNT_WIDTH = 5
ENTRY_WIDTH = RANK_WIDTH + COUNT_WIDTH
ENTRIES_A_WORD = 3


@compiled
def _invariant(mol: Molecule, atom: Atom) -> int:
    """Naming even the commonest isotope puts an atom ahead."""
    excess = atom.isotope - mol.periodic[atom.element].common_isotope
    mass = excess + (excess >= 0) if atom.isotope else 0
    return atom.element * MASS_RANGE + (mass + MASS_RANGE // 2) % MASS_RANGE


@compiled
def _times_counted(mol: Molecule, kind: int, neighbour: Atom) -> int:
    is_to_phosphorus = kind & ORDER_BITS == DOUBLE and neighbour.element == PHOSPHORUS and 3 <= neighbour.degree <= 4
    return 1 if is_to_phosphorus else int(TWICE_THE_ORDER[kind])


@compiled
def _list_entries(mol: Molecule, canon: Canon, index: int) -> int:
    """Fill `keys` with each rank among the neighbours and how often it counts, from the top. Hydrogens come last."""
    degree, count = mol.atoms[index].degree, 0
    for slot in range(degree):
        link = mol.links[index, slot]
        times = _times_counted(mol, mol.bonds[link.bond].kind, mol.atoms[link.atom])
        insert_key(canon, slot, canon.atoms[link.atom].rank + 1 << COUNT_WIDTH | times)
    for slot in range(degree):
        key = canon.keys[slot]
        if count and canon.keys[count - 1] >> COUNT_WIDTH == key >> COUNT_WIDTH:
            canon.keys[count - 1] += key % (1 << COUNT_WIDTH)
        else:
            canon.keys[count] = key
            count += 1
    canon.keys[count] = mol.atoms[index].hydrogens
    return count + 1


@compiled
def _make_key(mol: Molecule, canon: Canon, index: int) -> None:
    """With at most `MAX_DEGREE` neighbours and hydrogens, any seventh entry is 0."""
    atom, count = canon.atoms[index], _list_entries(mol, canon, index)
    high, low = as_int(atom.rank), 0
    for place in range(ENTRIES_A_WORD):
        high = high << ENTRY_WIDTH | canon.keys[place] * (place < count)
        low = low << ENTRY_WIDTH | canon.keys[ENTRIES_A_WORD + place] * (ENTRIES_A_WORD + place < count)
    atom.high, atom.low = high, low


@compiled
def _rank_by_keys(canon: Canon) -> int:
    """Return the number of classes."""
    sort_atoms(canon, 0, canon.size)
    rank = classes = 0
    for place in range(canon.size):
        atom = canon.atoms[canon.order[place]]
        atom.rank = rank = rank if is_tied(atom, canon.atoms[canon.order[rank]]) else place
        canon.class_sizes[rank] = place + 1 - rank
        classes += rank == place
    return classes


@compiled
def _next_round(mol: Molecule, canon: Canon) -> int:
    for index in range(mol.atom_count):
        atom = canon.atoms[index]
        if canon.class_sizes[atom.rank] > 1:
            _make_key(mol, canon, index)
        else:
            atom.high = atom.rank << ENTRIES_A_WORD * ENTRY_WIDTH
    return _rank_by_keys(canon)


@compiled
def _has_alike_neighbours(mol: Molecule, canon: Canon, index: int, left_out: int) -> bool:
    count = 0
    for slot in range(mol.atoms[index].degree):
        neighbour = mol.links[index, slot].atom
        canon.keys[count] = canon.atoms[neighbour].rank
        count += neighbour != left_out
    return has_repeats(canon.keys[:count])


@compiled
def _is_settled(mol: Molecule, canon: Canon) -> bool:
    """Whether the ranks tell apart the neighbours of each piece of stereo, and those pieces from each other."""
    for place, index in enumerate(canon.centres[: canon.centre_count]):
        if _has_alike_neighbours(mol, canon, index, index):
            return False
        canon.places[place] = canon.atoms[index].rank
    for place, index in enumerate(canon.doubles[: canon.double_count]):
        bond = mol.bonds[index]
        for end in (bond.first, bond.second):
            if _has_alike_neighbours(mol, canon, end, partner(bond, end)):
                return False
        one, other = canon.atoms[bond.first].rank, canon.atoms[bond.second].rank
        canon.places[canon.centre_count + place] = max(one, other) + 1 << RANK_WIDTH | min(one, other)
    return not has_repeats(canon.places[: canon.centre_count + canon.double_count])


@compiled
def _most_rounds(mol: Molecule, canon: Canon) -> int:
    """RDKit perceives each fragment again before it writes it, in a number of rounds that suits its size."""
    size = mol.atom_count
    for index in range(mol.atom_count):
        atom = canon.atoms[index]
        if atom.hand or atom.double_bond >= 0:
            size = min(size, canon.fragment_sizes[atom.fragment])
    return size // 2 + 1


@compiled
def rank_until_settled(mol: Molecule, canon: Canon) -> bool:
    """Return False if symmetry leaves some of the stereo unsettled."""
    canon.size = mol.atom_count
    for index in range(mol.atom_count):
        canon.order[index] = index
        canon.atoms[index].high, canon.atoms[index].low = _invariant(mol, mol.atoms[index]), 0
    classes = _rank_by_keys(canon)
    for _ in range(_most_rounds(mol, canon)):
        before, classes = classes, _next_round(mol, canon)
        if _is_settled(mol, canon):
            return True
        if classes == before:
            break
    return False
