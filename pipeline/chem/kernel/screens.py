"""Compiled: cheap ways to tell that a query cannot match.

The quick screen needs only elements and bonds as written, so it can spare a molecule the search for rings. The feature
screen comes after that search, and tells for all queries at once which of their atoms and bonds the molecule has.
"""

from .jit import compiled, hash_slot
from .layout import (
    CENSUS_GUARDS,
    CHARGE,
    CLASS_SLOT_BITS,
    COUNTED,
    DEGREE,
    DOUBLE,
    IMPLICIT_HYDROGENS,
    IS_AROMATIC,
    KEY_SHIFTS,
    LOWERCASE,
    MAX_CLASSES,
    ORDER_BITS,
    QUADRUPLE,
    RING_BONDS,
    RING_COUNT,
    SMALLEST_RING,
    STAR_GUARDS,
    STAR_HYDROGEN,
    STAR_MULTIPLE,
    STAR_NEIGHBOUR,
    STARS_FOUND,
    STARS_PER_QUERY,
    TOTAL_HYDROGENS,
    TOTAL_VALENCE,
    TRIPLE,
    Atom,
    CompiledQuery,
    Molecule,
    Program,
)
from .traits import class_may_pass

_MAY_BE_MULTIPLE = sum(1 << order for order in (DOUBLE, TRIPLE, QUADRUPLE, LOWERCASE))
_AROMATIC_AT, _CHARGE_AT, _DEGREE_AT = KEY_SHIFTS[IS_AROMATIC], KEY_SHIFTS[CHARGE], KEY_SHIFTS[DEGREE]
_IMPLICIT_AT, _TOTAL_AT = KEY_SHIFTS[IMPLICIT_HYDROGENS], KEY_SHIFTS[TOTAL_HYDROGENS]
_VALENCE_AT, _RING_BONDS_AT = KEY_SHIFTS[TOTAL_VALENCE], KEY_SHIFTS[RING_BONDS]
_RING_COUNT_AT, _SMALLEST_AT = KEY_SHIFTS[RING_COUNT], KEY_SHIFTS[SMALLEST_RING]
_TAKEN = 1 << 62  # keeps every key apart from an empty slot


@compiled
def _covers(counters: int, wanted: int, guards: int) -> bool:
    return ((counters | guards) - wanted) & guards == guards


@compiled
def _take_census(mol: Molecule, program: Program) -> None:
    census = 0
    for index in range(mol.atom_count):
        census += program.element_sets[mol.atoms[index].element]
    mol.census = census
    mol.progress |= COUNTED


@compiled
def _find_stars(mol: Molecule, program: Program) -> None:
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        atom.star = program.element_sets[atom.element] + (atom.hydrogens + atom.hydrogen_neighbours) * STAR_HYDROGEN
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        first, second = mol.atoms[bond.first], mol.atoms[bond.second]
        weight = STAR_NEIGHBOUR + STAR_MULTIPLE * (_MAY_BE_MULTIPLE >> (bond.kind & ORDER_BITS) & 1)
        first.star += weight * program.element_sets[second.element]
        second.star += weight * program.element_sets[first.element]
    mol.progress |= STARS_FOUND


@compiled
def passes_quick_screen(mol: Molecule, program: Program, query: CompiledQuery) -> bool:
    if query.census and not mol.progress & COUNTED:
        _take_census(mol, program)
    if not _covers(mol.census, query.census, CENSUS_GUARDS):
        return False
    for place in range(STARS_PER_QUERY):
        if not query.star_counts[place]:
            break
        if not mol.progress & STARS_FOUND:
            _find_stars(mol, program)
        found, star = 0, query.stars[place]
        for index in range(mol.atom_count):
            found += _covers(mol.atoms[index].star, star, STAR_GUARDS)
        if found < query.star_counts[place]:
            return False
    return True


@compiled
def has_bit(program: Program, row: int, bit: int) -> bool:
    return bool(program.class_bits[row + (bit >> 6)] >> (bit & 63) & 1)


@compiled
def _class_key(atom: Atom) -> int:
    return int(
        atom.element
        | atom.aromatic << _AROMATIC_AT
        | (atom.charge & 15) << _CHARGE_AT
        | atom.degree << _DEGREE_AT
        | atom.hydrogens << _IMPLICIT_AT
        | (atom.hydrogens + atom.hydrogen_neighbours) << _TOTAL_AT
        | (atom.valence + atom.hydrogens) << _VALENCE_AT
        | atom.ring_bonds << _RING_BONDS_AT
        | atom.ring_count << _RING_COUNT_AT
        | atom.smallest_ring << _SMALLEST_AT
    )


@compiled
def _add_class(program: Program, atom: Atom) -> int:
    """Run every test on the first atom of a class."""
    width = program.test_words + 2 * program.pair_words
    row = program.class_count * width
    program.class_count += 1
    for word in range(row, row + width):
        program.class_bits[word] = 0
    for test in range(program.test_count):
        program.class_bits[row + (test >> 6)] |= class_may_pass(program, program.tests[test], atom) << (test & 63)
    for index in range(program.pair_count):
        pair, word = program.pairs[index], row + program.test_words + (index >> 6)
        program.class_bits[word] |= has_bit(program, row, pair.first_test) << (index & 63)
        program.class_bits[word + program.pair_words] |= has_bit(program, row, pair.second_test) << (index & 63)
    return int(row)


@compiled
def classify_atoms(mol: Molecule, program: Program) -> None:
    """Atoms that agree in all the traits that the queries ask about are one class, whatever their molecule."""
    if program.class_count + mol.atoms_with_hydrogens > MAX_CLASSES:
        program.class_count = 0
        for slot in range(len(program.class_slots)):
            program.class_slots[slot].key = 0
    key_mask = program.key_mask
    for index in range(mol.atoms_with_hydrogens):
        atom = mol.atoms[index]
        key = _class_key(atom) & key_mask | _TAKEN
        slot = hash_slot(key, CLASS_SLOT_BITS)
        while program.class_slots[slot].key != key:
            if program.class_slots[slot].key:
                slot = (slot + 1) & (len(program.class_slots) - 1)
            else:
                program.class_slots[slot].key = key
                program.class_slots[slot].row = _add_class(program, atom)
        atom.row = program.class_slots[slot].row


@compiled
def find_features(mol: Molecule, program: Program) -> None:
    """Note the tests that some atom may pass, then the pairs that some bond may match."""
    tests, pairs, bits = program.test_words, program.pair_words, program.class_bits
    for word in range(tests + pairs):
        mol.features[word] = 0
    for index in range(mol.atoms_with_hydrogens):
        row = mol.atoms[index].row
        for word in range(tests):
            mol.features[word] |= bits[row + word]
    for index in range(mol.bonds_with_hydrogens):
        bond = mol.bonds[index]
        first, second, kind = mol.atoms[bond.first].row + tests, mol.atoms[bond.second].row + tests, bond.kind
        for word in range(pairs):
            forwards = bits[first + word] & bits[second + pairs + word]
            backwards = bits[second + word] & bits[first + pairs + word]
            mol.features[tests + word] |= (forwards | backwards) & program.pairs_by_kind[kind, word]


@compiled
def has_features(mol: Molecule, program: Program, query: CompiledQuery) -> bool:
    for place in range(query.first_feature, query.last_feature):
        feature = program.required_features[place]
        if not mol.features[feature >> 6] >> (feature & 63) & 1:
            return False
    return True
