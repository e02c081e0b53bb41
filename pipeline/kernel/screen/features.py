"""Compiled: a molecule's skeleton, paths and keys. `index/features.py` gives the same for an RDKit molecule."""

import numpy as np

from .. import deferrals as why
from ..layout import (
    AROMATIC,
    DOUBLE,
    HYDROGEN,
    IN_RING,
    MEMO_BITS,
    ORDER_BITS,
    OXYGEN,
    SINGLE,
    TRIPLE,
    Atom,
    Bond,
    Link,
    Molecule,
)
from ..match.traits import class_trait
from ..structs import Words
from ..toolchain.jit import as_int, compiled, hash_slot
from .layout import (
    ANGLE,
    ANGLE_ATOM_BITS,
    ARM_BITS,
    AROMATIC_LINK,
    ATOM,
    BOND,
    BOND_ATOM_BITS,
    EXTRA_ORDERS,
    FIELDS,
    FIRST_KEY,
    HASH_BITS,
    KEY_SLOT_BITS,
    KIND_WIDTH,
    MOST_KEYS,
    MULTIPLIER,
    ORDER_WIDTH,
    OXO_GROUPS,
    PATH_WORDS,
    SHIFTS,
    SKELETON_ROUNDS,
    UNSCREENED,
    Features,
)
from .paths import find_paths, path_word, scrambled

_FIELDS = np.array([(*field, shift) for field, shift in zip(FIELDS, SHIFTS, strict=False)])
_FIELD_COUNT = len(FIELDS)
_EXTRA_FIELD, _OXO_FIELD = map([field.trait for field in FIELDS].index, (EXTRA_ORDERS, OXO_GROUPS))
_OF_ANGLES, _OF_BONDS = (1 << ANGLE_ATOM_BITS) - 1, (1 << BOND_ATOM_BITS) - 1


@compiled
def _in_field(place: int, value: int) -> int:
    highest, value = (1 << _FIELDS[place, 1]) - 1, value + _FIELDS[place, 2]
    return int((value if 0 <= value < highest else highest) << _FIELDS[place, 3])


@compiled
def _atom_code(features: Features, atom: Atom) -> int:
    """All of it that the atom alone settles. It is remembered by the fields that it is made of."""
    state, notes, size = atom.state, atom.notes, atom.smallest_ring + 1  # so that no atom has an empty memo
    memo = features.memos[hash_slot(state ^ notes >> 4 ^ size << 28, MEMO_BITS)]
    if (memo.state ^ state) | (memo.notes ^ notes) | (memo.smallest_ring ^ size):
        memo.state, memo.notes, memo.smallest_ring, memo.code = state, notes, size, 0
        for place in range(_FIELD_COUNT):
            if place != _EXTRA_FIELD and place != _OXO_FIELD:
                memo.code |= _in_field(place, class_trait(atom, _FIELDS[place, 0]))
    return memo.code


@compiled
def _add_key(features: Features, key: int) -> None:
    features.keys[features.key_count] = key
    features.key_count = min(features.key_count + 1, MOST_KEYS + 1)


@compiled
def _drop_repeats(features: Features) -> None:
    """One comparison in the loop nearly always settles a key, so that the CPU can foresee it."""
    ticket, count = features.ticket + 1, 0
    for at in range(features.key_count):
        key = features.keys[at]
        place = hash_slot(key, KEY_SLOT_BITS)
        while (features.slots[place].ticket == ticket) * (features.slots[place].key ^ key):
            place = (place + 1) % len(features.slots)
        slot, features.keys[count] = features.slots[place], key
        count += slot.ticket != ticket
        slot.key, slot.ticket = key, ticket
    features.ticket, features.key_count = ticket, count


@compiled
def _add_bond(mol: Molecule, features: Features, bond: Bond) -> None:
    first, second = features.codes[bond.first] & _OF_BONDS, features.codes[bond.second] & _OF_BONDS
    _add_key(features, BOND | (max(first, second) << BOND_ATOM_BITS | min(first, second)) << KIND_WIDTH | bond.kind)
    are_aromatic = mol.atoms[bond.first].aromatic & mol.atoms[bond.second].aromatic
    if are_aromatic and bond.kind == SINGLE | IN_RING:
        _add_key(features, AROMATIC_LINK)
    if not are_aromatic and bond.kind & ORDER_BITS == AROMATIC:
        _add_key(features, UNSCREENED)


@compiled
def _arm(mol: Molecule, features: Features, link: Link) -> int:
    return (features.codes[link.atom] & _OF_ANGLES) << ORDER_WIDTH | mol.bonds[link.bond].kind & ORDER_BITS


@compiled
def _add_angles(mol: Molecule, features: Features, centre: int) -> None:
    for slot in range(1, mol.atoms[centre].degree):
        one = _arm(mol, features, mol.links[centre, slot])
        for earlier in range(slot):
            other = _arm(mol, features, mol.links[centre, earlier])
            arms = max(one, other) << ARM_BITS | min(one, other)
            _add_key(features, ANGLE | arms << ANGLE_ATOM_BITS | features.codes[centre] & _OF_ANGLES)


@compiled
def _find_codes(mol: Molecule, features: Features) -> None:
    for atom in range(mol.atom_count):
        features.extra_orders[atom] = features.oxo_groups[atom] = 0
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        order = bond.kind & ORDER_BITS
        for atom, other in ((bond.first, bond.second), (bond.second, bond.first)):
            features.extra_orders[atom] += (order == DOUBLE) + 2 * (order == TRIPLE)
            features.oxo_groups[atom] += (order == DOUBLE) & (mol.atoms[other].element == OXYGEN)
    for atom in range(mol.atom_count):
        of_bonds = _in_field(_EXTRA_FIELD, features.extra_orders[atom]) | _in_field(
            _OXO_FIELD, features.oxo_groups[atom]
        )
        features.codes[atom] = _atom_code(features, mol.atoms[atom]) | of_bonds


@compiled
def _find_keys(mol: Molecule, features: Features) -> None:
    features.key_count = 0
    _find_codes(mol, features)
    for atom in range(mol.atom_count):
        _add_key(features, ATOM | features.codes[atom])
    for bond in range(mol.bond_count):
        _add_bond(mol, features, mol.bonds[bond])
    for atom in range(mol.atom_count):
        _add_angles(mol, features, atom)


@compiled
def _skeleton(mol: Molecule, features: Features) -> int:
    """A hash of which elements are bonded to which. Hydrogens count as 0, and so not at all."""
    codes, sums, total = features.codes, features.sums, 0
    for atom in range(mol.atom_count):
        codes[atom] = scrambled(as_int(mol.atoms[atom].element)) * (mol.atoms[atom].element != HYDROGEN)
    for _ in range(SKELETON_ROUNDS):
        for atom in range(mol.atom_count):
            sums[atom] = codes[atom] * MULTIPLIER
        for index in range(mol.bond_count):
            bond = mol.bonds[index]
            sums[bond.first] += codes[bond.second]
            sums[bond.second] += codes[bond.first]
        for atom in range(mol.atom_count):
            codes[atom] = scrambled(sums[atom]) * (mol.atoms[atom].element != HYDROGEN)
    for atom in range(mol.atom_count):
        total += codes[atom]
    return total & HASH_BITS


@compiled
def write_features(mol: Molecule, features: Features, words: Words) -> int:
    _find_keys(mol, features)
    if features.key_count > MOST_KEYS:
        mol.doubt = why.TOO_LARGE
        return 0
    _drop_repeats(features)
    find_paths(mol, features)
    words[0] = _skeleton(mol, features)
    for word in range(PATH_WORDS):
        words[1 + word] = path_word(features, word)
    for key in range(features.key_count):
        words[FIRST_KEY + key] = features.keys[key]
    return FIRST_KEY + features.key_count
