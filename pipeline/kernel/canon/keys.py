"""Compiled: the keys by which the atoms of a class are sorted, after the first time.

A key has an atom's stereo, and then its bonds from the highest down, each with its code and its neighbour's rank. That
is one word for most molecules. Those with crowded atoms, symmetric stereo or stereo groups have long keys.
"""

from .. import deferrals as why
from ..layout import ABSOLUTE, GROUP_UNIT, Molecule
from ..stereo.hands import count_repeats, hand_by_keys, insert_key, mirrored
from ..toolchain.jit import compiled, inlined
from .layout import GROUPED, MARKED, NO_ATOM, RANK_WIDTH, USUAL_SLOTS, Canon, LongKey

BOND_WIDTH = RANK_WIDTH + 3
RANKS_A_WORD = 6
SUM_WIDTH, HAND_WIDTH = 13, 2


@compiled
def _hand_by_ranks(mol: Molecule, canon: Canon, index: int) -> int:
    """0 until its neighbours have different ranks."""
    atom, degree = canon.atoms[index], mol.atoms[index].degree
    for slot in range(degree):
        mol.stereo.keys[slot] = canon.ranks[atom.neighbours[slot]]
    return 0 if count_repeats(mol.stereo.keys[:degree]) else hand_by_keys(mol, degree, atom.hand)


@inlined
def _ranked_bond(canon: Canon, index: int, slot: int) -> int:
    return canon.atoms[index].codes[slot] | canon.ranks[canon.atoms[index].neighbours[slot]]


@inlined
def short_key(mol: Molecule, canon: Canon, index: int) -> int:
    """The atoms of a class have as many unused slots, so those change no order."""
    key = (_hand_by_ranks(mol, canon, index) if canon.atoms[index].hand else 0) - 1  # with an index it fills the word
    for slot in range(USUAL_SLOTS):
        insert_key(mol, slot, _ranked_bond(canon, index, slot))
    for slot in range(USUAL_SLOTS):
        key = key << BOND_WIDTH | mol.stereo.keys[slot]
    return key


@compiled
def _ranked_bonds(mol: Molecule, canon: Canon, index: int) -> tuple[int, int]:
    """In two words, of which the first has at most two."""
    degree, high, low = mol.atoms[index].degree, 0, 0
    for slot in range(degree):
        insert_key(mol, slot, _ranked_bond(canon, index, slot))
    for slot in range(degree):
        if slot < degree - USUAL_SLOTS:
            high = high << BOND_WIDTH | mol.stereo.keys[slot]
        else:
            low = low << BOND_WIDTH | mol.stereo.keys[slot]
    return high, low


@compiled
def _ranks_in_group(mol: Molecule, canon: Canon, group: int) -> int:
    """The different ones, from the lowest up, each plus one."""
    word, lowest = 0, -1
    for place in range(RANKS_A_WORD + 1):
        last, lowest = lowest, NO_ATOM
        for index in mol.stereo.centres[: mol.stereo.centre_count]:
            if mol.stereo.atoms[index].group == group and canon.ranks[index] > last:
                lowest = min(lowest, canon.ranks[index])
        if lowest == NO_ATOM:
            return word << RANK_WIDTH * (RANKS_A_WORD - place)
        word = word << RANK_WIDTH | lowest + 1
    canon.doubt = why.STEREO
    return 0


@compiled
def _ring_set_code(mol: Molecule, canon: Canon, index: int) -> int:
    atom, total = canon.atoms[index], 0
    for slot in range(mol.atoms[index].degree if canon.style == MARKED and mol.stereo.has_ring_sets else 0):
        total += canon.ranks[atom.neighbours[slot]] * (mol.stereo.atoms[atom.neighbours[slot]].ring_set != 0)
    return total


@compiled
def make_long_key(mol: Molecule, canon: Canon, index: int, key: LongKey) -> None:
    """The hand of a centre counts only if it is absolute."""
    is_centre = canon.atoms[index].hand != 0
    group = mol.stereo.atoms[index].group if is_centre and canon.style == GROUPED else 0
    is_relative = group % GROUP_UNIT > ABSOLUTE
    hand = _hand_by_ranks(mol, canon, index) if is_centre and not is_relative else 0
    high, key.third = _ranked_bonds(mol, canon, index)
    key.first = _ranks_in_group(mol, canon, group) if is_relative else 0
    key.second = (hand << SUM_WIDTH | _ring_set_code(mol, canon, index)) << 2 * BOND_WIDTH | high


@compiled
def ties_before_bonds(one: LongKey, other: LongKey) -> bool:
    return one.first == other.first and one.second >> 2 * BOND_WIDTH == other.second >> 2 * BOND_WIDTH


@compiled
def sort_bond_list(mol: Molecule, canon: Canon, index: int) -> bool:
    """RDKit does so whenever it compares a centre's bonds with another's. Return whether any has moved."""
    has_moved = False
    for unsorted in range(1, mol.atoms[index].degree):
        slot, place = canon.bond_lists[index, unsorted], unsorted
        while place and _ranked_bond(canon, index, slot) > _ranked_bond(
            canon, index, canon.bond_lists[index, place - 1]
        ):
            canon.bond_lists[index, place] = canon.bond_lists[index, place - 1]
            place -= 1
        canon.bond_lists[index, place], has_moved = slot, has_moved or place != unsorted
    return has_moved


@compiled
def _hand_seen_from(mol: Molecule, canon: Canon, centre: int, viewer: int) -> int:
    """With the other neighbours in the order of the centre's list. 0 while two of those tie."""
    atom, degree = canon.atoms[centre], mol.atoms[centre].degree
    for slot in range(degree):
        mol.stereo.keys[slot] = -1 if atom.neighbours[slot] == viewer else canon.ranks[atom.neighbours[slot]]
    if count_repeats(mol.stereo.keys[:degree]):
        return 0
    for place in range(degree):
        slot = canon.bond_lists[centre, place]
        mol.stereo.keys[slot] = -1 if atom.neighbours[slot] == viewer else place
    return mirrored(hand_by_keys(mol, degree, atom.hand))


@compiled
def make_ring_key(mol: Molecule, canon: Canon, index: int, key: LongKey) -> None:
    """For RDKit's second pass, which tells ring atoms apart by how the centres beside them look from there."""
    atom, degree = canon.atoms[index], mol.atoms[index].degree
    key.first, key.second = _ranked_bonds(mol, canon, index)
    key.third = 0
    views = canon.sorted_keys[:degree]
    for slot in range(degree):
        neighbour = atom.neighbours[slot]
        is_seen = mol.atoms[index].ring_bonds and canon.atoms[neighbour].hand
        views[slot] = canon.ranks[neighbour] << HAND_WIDTH | (
            _hand_seen_from(mol, canon, neighbour, index) if is_seen else 0
        )
    for slot in range(degree):
        insert_key(mol, slot, views[slot])
    for place in range(degree):
        key.third |= mol.stereo.keys[place] % (1 << HAND_WIDTH) << HAND_WIDTH * place
