"""Compiled: RDKit's canonical ranks (Schneider, Sayle and Landrum, J. Chem. Inf. Model. 2015, 55, 2111).

Atoms that nothing has told apart yet form a class, and an atom's rank is the number of atoms in earlier classes. A
class is split by sorting it on its atoms' keys. Which class is split next decides the ranks, so that order is RDKit's.
"""

from .. import deferrals as why
from ..layout import Molecule
from ..structs import Words
from ..toolchain.jit import compiled, inlined, lowest_bit, vectorised
from .keys import make_long_key, make_ring_key, short_key, sort_bond_list, ties_before_bonds
from .layout import GROUPED, KEYS_AT_ONCE, MARKED, NO_ATOM, RANK_WIDTH, USUAL_SLOTS, Canon, LongKey
from .symmetry import ring_surroundings_agree

FEW_KEYS = 8
HIGHEST_KEY = (1 << 63) - 1


@vectorised
def _sort_by_counting(keys: Words, sorted_keys: Words) -> None:
    """The keys all differ. Each goes after as many as are lower, so there is no branch to foresee."""
    for place in range(len(sorted_keys), len(keys)):
        keys[place] = HIGHEST_KEY
    for key in keys[: len(sorted_keys)]:
        lower = 0
        for place in range(len(keys)):
            lower += keys[place] < key
        sorted_keys[lower] = key


@inlined
def _sort_keys(canon: Canon, size: int) -> None:
    if size > FEW_KEYS:
        _sort_by_counting(canon.keys[: size + -size % KEYS_AT_ONCE], canon.sorted_keys[:size])
        return
    for count in range(size):
        key = canon.keys[count]
        for place in range(count):
            canon.sorted_keys[place], key = min(canon.sorted_keys[place], key), max(canon.sorted_keys[place], key)
        canon.sorted_keys[count] = key


@inlined
def _queue(canon: Canon, rank: int) -> None:
    """A class that is waiting already keeps its place."""
    is_new = (canon.class_sizes[rank] > 1) & (canon.is_waiting[rank] == 0)
    canon.waiting[canon.waiting_count] = rank
    canon.waiting_count += is_new
    canon.is_waiting[rank] |= is_new


@inlined
def _bit_in_word(rank: int, word: int) -> int:
    return (rank >> 6 == word) << (rank & 63)


@compiled
def _touch_all_neighbours(mol: Molecule, canon: Canon, start: int, end: int, word: int) -> int:
    """Mark them as stale, and return one word of the set of their ranks."""
    touched = 0
    for index in canon.order[start:end]:
        for slot in range(mol.atoms[index].degree):
            neighbour = canon.atoms[index].neighbours[slot]
            canon.atoms[neighbour].is_stale = True
            touched |= _bit_in_word(canon.ranks[neighbour], word)
    return touched


@inlined
def _queue_neighbours(mol: Molecule, canon: Canon, start: int, end: int) -> None:
    """The classes beside the atoms whose ranks have just changed. The highest is then on top."""
    for word in range(canon.size + 63 >> 6):
        touched = _touch_all_neighbours(mol, canon, start, end, word) if canon.has_long_keys else 0
        for place in range(start, end):
            for slot in range(USUAL_SLOTS):
                touched |= _bit_in_word(canon.ranks[canon.atoms[canon.order[place]].neighbours[slot]], word)
        while touched:
            _queue(canon, 64 * word + lowest_bit(touched))
            touched &= touched - 1


@compiled
def _divide(mol: Molecule, canon: Canon, start: int) -> None:
    """By `keys`. The index in each key keeps the atoms that tie in their order."""
    size = canon.class_sizes[start]
    _sort_keys(canon, size)
    rank, previous = start, canon.sorted_keys[0]
    for place in range(size):
        key = canon.sorted_keys[place]
        rank = start + place if (key ^ previous) >> RANK_WIDTH else rank
        canon.order[start + place], canon.ranks[key & NO_ATOM] = key & NO_ATOM, rank
        canon.class_sizes[rank], previous = start + place + 1 - rank, key
    _queue_neighbours(mol, canon, start + canon.class_sizes[start], start + size)


@inlined
def _single_out_last(mol: Molecule, canon: Canon, rank: int) -> None:
    canon.class_sizes[rank] -= 1
    last = rank + canon.class_sizes[rank]
    canon.ranks[canon.order[last]], canon.class_sizes[last] = last, 1
    _queue_neighbours(mol, canon, last, last + 1)


@inlined
def _split_pair(mol: Molecule, canon: Canon, start: int) -> None:
    first, second = canon.order[start], canon.order[start + 1]
    difference = short_key(mol, canon, first) - short_key(mol, canon, second)
    if difference:
        canon.order[start], canon.order[start + 1] = (
            first if difference < 0 else second,
            second if difference < 0 else first,
        )
        _single_out_last(mol, canon, start)


@inlined
def _split(mol: Molecule, canon: Canon, start: int) -> None:
    differences = 0
    for place in range(canon.class_sizes[start]):
        index = canon.order[start + place]
        canon.keys[place] = short_key(mol, canon, index) << RANK_WIDTH | index
        differences |= canon.keys[place] ^ canon.keys[0]
    if differences >> RANK_WIDTH:
        _divide(mol, canon, start)


@compiled
def _is_lower(one: LongKey, other: LongKey) -> bool:
    return (one.first, one.second, one.third) < (other.first, other.second, other.third)


@compiled
def _sort_bond_list(mol: Molecule, canon: Canon, index: int, is_ring_pass: bool) -> None:
    """A neighbour in the centre's own class may see its list before or after that, as the steps of the sort fall."""
    has_moved = sort_bond_list(mol, canon, index)
    for slot in range(mol.atoms[index].degree if has_moved and is_ring_pass else 0):
        if canon.ranks[canon.atoms[index].neighbours[slot]] == canon.ranks[index]:
            canon.doubt = why.STEREO


@compiled
def _shorten_key(mol: Molecule, canon: Canon, start: int, place: int, is_ring_pass: bool) -> None:
    """To the number of lower ones. RDKit takes two atoms for equal if neither is stale, and then sorts by chance."""
    index, key, lower, is_compared = canon.order[start + place], canon.long_keys[place], 0, is_ring_pass
    for other_place in range(canon.class_sizes[start]):
        other = canon.long_keys[other_place]
        is_lower = _is_lower(other, key)
        lower += is_lower
        is_compared |= other_place != place and ties_before_bonds(key, other)
        if is_lower and not (canon.atoms[index].is_stale or canon.atoms[canon.order[start + other_place]].is_stale):
            canon.doubt = why.STEREO
    canon.keys[place] = lower << RANK_WIDTH | index
    if is_compared and canon.atoms[index].hand and mol.stereo.may_be_symmetric:
        _sort_bond_list(mol, canon, index, is_ring_pass)


@compiled
def _split_by_long_keys(mol: Molecule, canon: Canon, start: int, is_ring_pass: bool) -> None:
    size = canon.class_sizes[start]
    for place in range(size):
        if is_ring_pass:
            make_ring_key(mol, canon, canon.order[start + place], canon.long_keys[place])
        else:
            make_long_key(mol, canon, canon.order[start + place], canon.long_keys[place])
    for place in range(size):
        _shorten_key(mol, canon, start, place, is_ring_pass)
    for index in canon.order[start : start + size]:
        canon.atoms[index].is_stale = False
    _divide(mol, canon, start)


@compiled
def _refine(mol: Molecule, canon: Canon, is_ring_pass: bool) -> None:
    while canon.waiting_count:
        canon.waiting_count -= 1
        rank = canon.waiting[canon.waiting_count]
        canon.is_waiting[rank] = False
        if canon.has_long_keys:
            _split_by_long_keys(mol, canon, rank, is_ring_pass)
        elif canon.class_sizes[rank] == 2:
            _split_pair(mol, canon, rank)
        else:
            _split(mol, canon, rank)


@compiled
def _take_ring_pass(mol: Molecule, canon: Canon) -> None:
    for index in canon.order[: canon.size]:
        canon.atoms[index].is_stale = True
        _queue(canon, canon.ranks[index])
    _refine(mol, canon, True)


@compiled
def _list_ties(canon: Canon) -> None:
    count = 0
    for place in range(canon.size):
        canon.ties[count] = place
        count += canon.class_sizes[canon.ranks[canon.order[place]]] > 1
    canon.tie_count = count


@compiled
def find_classes(mol: Molecule, canon: Canon) -> None:
    """Split the atoms in `order` as far as their keys do."""
    for place in range(canon.size):
        canon.keys[place] = canon.atoms[canon.order[place]].key << RANK_WIDTH | canon.order[place]
    canon.class_sizes[0] = canon.size
    _divide(mol, canon, 0)
    _refine(mol, canon, False)
    if canon.style in (MARKED, GROUPED) and mol.stereo.may_be_symmetric:
        _take_ring_pass(mol, canon)
    _list_ties(canon)
    if not ring_surroundings_agree(mol, canon):
        canon.doubt = why.SYMMETRY


@compiled
def break_ties(mol: Molecule, canon: Canon) -> None:
    """The first atom of the lowest class is followed, wherever it goes, until it is alone."""
    done = 0
    while done < canon.tie_count:
        first = canon.order[canon.ties[done]]
        while canon.class_sizes[canon.ranks[first]] > 1:
            _single_out_last(mol, canon, canon.ranks[first])
            _refine(mol, canon, False)
        done += canon.ranks[first] == canon.ties[done]
