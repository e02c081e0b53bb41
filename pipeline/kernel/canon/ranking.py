"""Compiled: RDKit's canonical ranks (Schneider, Sayle and Landrum, J. Chem. Inf. Model. 2015, 55, 2111).

Atoms that nothing has told apart yet form a class, and an atom's rank is the number of atoms in earlier classes. A
class is split by sorting it on its atoms' own traits, and then on their bonds and their neighbours' ranks. Which class
is split next decides the ranks, so that order is RDKit's.
"""

import numpy as np

from ..layout import AROMATIC, BOND_KINDS, DOUBLE, ORDER_BITS, QUADRUPLE, SINGLE, TRIPLE, Atom, Molecule
from ..toolchain.jit import compiled, lowest_bit
from .layout import Canon
from .ordering import hand_by_keys, has_repeats, insert_key, is_tied, sort_atoms
from .symmetry import ring_surroundings_agree

_CODES = {SINGLE: 0, DOUBLE: 1, TRIPLE: 4, QUADRUPLE: 5, AROMATIC: 6}  # Z and E are added to that of a double bond
BOND_CODES = np.array([_CODES.get(kind & ORDER_BITS, 0) for kind in range(BOND_KINDS)])
RANK_BITS, NEIGHBOUR_WIDTH, NEIGHBOURS_A_WORD = 10, 13, 4


@compiled
def _invariant(atom: Atom) -> int:
    """RDKit compares charges without their sign, so negative ones come last."""
    return (((atom.degree << 7 | atom.element) << 15 | atom.isotope) << 4 | atom.hydrogens) << 4 | atom.charge & 15


@compiled
def describe(mol: Molecule, canon: Canon) -> None:
    """Note what ranks read of each atom and bond, once their stereo is known."""
    for index in range(mol.atom_count):
        canon.atoms[index].invariant = _invariant(mol.atoms[index]) << 2
    for index in range(mol.bond_count):
        canon.bonds[index].code = BOND_CODES[mol.bonds[index].kind] + canon.bonds[index].stereo << RANK_BITS


@compiled
def _hand_code(mol: Molecule, canon: Canon, index: int) -> int:
    """A centre comes after an atom that is none. Its hand counts once its neighbours have different ranks."""
    degree = mol.atoms[index].degree
    for slot in range(degree):
        canon.keys[slot] = canon.atoms[mol.links[index, slot].atom].rank
    return 1 if has_repeats(canon.keys[:degree]) else 1 + hand_by_keys(canon, degree, canon.atoms[index].hand)


@compiled
def _make_key(mol: Molecule, canon: Canon, index: int) -> None:
    atom, degree = canon.atoms[index], mol.atoms[index].degree
    own = atom.invariant | (_hand_code(mol, canon, index) if atom.hand else 0)
    for slot in range(degree):
        link = mol.links[index, slot]
        insert_key(canon, slot, canon.bonds[link.bond].code | canon.atoms[link.atom].rank)
    high = low = 0
    in_high_word = max(degree - NEIGHBOURS_A_WORD, 0)
    for slot in range(in_high_word):
        high = high << NEIGHBOUR_WIDTH | canon.keys[slot]
    for slot in range(in_high_word, degree):
        low = low << NEIGHBOUR_WIDTH | canon.keys[slot]
    atom.high, atom.low, atom.is_stale = own << 2 * NEIGHBOUR_WIDTH | high, low, False


@compiled
def _touch_neighbours(mol: Molecule, canon: Canon, start: int, end: int) -> None:
    """Of the atoms whose ranks have just changed."""
    for index in canon.order[start:end]:
        for slot in range(mol.atoms[index].degree):
            neighbour = canon.atoms[mol.links[index, slot].atom]
            neighbour.is_stale = True
            canon.touched[neighbour.rank >> 6] |= 1 << (neighbour.rank & 63)


@compiled
def _queue_touched_classes(canon: Canon) -> None:
    """The one of the highest rank is then on top. One that is waiting already keeps its place."""
    for word in range(canon.size + 63 >> 6):
        touched, canon.touched[word] = canon.touched[word], 0
        while touched:
            rank = 64 * word + lowest_bit(touched)
            touched &= touched - 1
            is_new = (canon.class_sizes[rank] > 1) & (canon.is_waiting[rank] == 0)
            canon.waiting[canon.waiting_count] = rank
            canon.waiting_count += is_new
            canon.is_waiting[rank] |= is_new


@compiled
def _split(mol: Molecule, canon: Canon, start: int) -> None:
    end = start + canon.class_sizes[start]
    for index in canon.order[start:end]:
        if canon.atoms[index].is_stale:
            _make_key(mol, canon, index)
    sort_atoms(canon, start, end)
    rank, canon.class_sizes[start] = start, 1
    for place in range(start + 1, end):
        atom = canon.atoms[canon.order[place]]
        atom.rank = rank = rank if is_tied(atom, canon.atoms[canon.order[place - 1]]) else place
        canon.class_sizes[rank] = place + 1 - rank
    if rank != start:
        _touch_neighbours(mol, canon, start + canon.class_sizes[start], end)
        _queue_touched_classes(canon)


@compiled
def _refine(mol: Molecule, canon: Canon) -> None:
    while canon.waiting_count:
        canon.waiting_count -= 1
        rank = canon.waiting[canon.waiting_count]
        canon.is_waiting[rank] = False
        _split(mol, canon, rank)


@compiled
def _single_out_last(mol: Molecule, canon: Canon, rank: int) -> None:
    canon.class_sizes[rank] -= 1
    last = rank + canon.class_sizes[rank]
    canon.atoms[canon.order[last]].rank, canon.class_sizes[last] = last, 1
    _touch_neighbours(mol, canon, last, last + 1)
    _queue_touched_classes(canon)


@compiled
def _break_ties(mol: Molecule, canon: Canon) -> None:
    """The first atom of the lowest class is followed, wherever it goes, until it is alone."""
    place = 0
    while place < canon.size:
        first = canon.atoms[canon.order[place]]
        while canon.class_sizes[first.rank] > 1:
            _single_out_last(mol, canon, first.rank)
            _refine(mol, canon)
        place += first.rank == place


@compiled
def rank_fragment(mol: Molecule, canon: Canon) -> bool:
    """Give each atom in `order` a rank of its own. Return False if RDKit's rule for cages could have a say."""
    for index in canon.order[: canon.size]:
        canon.atoms[index].rank, canon.atoms[index].is_stale = 0, True
    canon.class_sizes[0] = canon.size
    _split(mol, canon, 0)
    _refine(mol, canon)
    if not ring_surroundings_agree(mol, canon):
        return False
    _break_ties(mol, canon)
    return True
