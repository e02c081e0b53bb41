"""Compiled: cheap ways to tell that a query cannot match.

The quick screen needs only elements and bonds as written, so it can spare a molecule the search for rings. The feature
screen comes after that search, and tells for all queries at once which of their atoms and bonds the molecule has.
"""

from ..layout import (
    CENSUS_GUARDS,
    CLASS_SLOT_BITS,
    COUNTED,
    DOUBLE,
    LOWERCASE,
    MAX_CLASSES,
    NEEDS_HYDROGEN_ATOMS,
    ORDER_BITS,
    QUADRUPLE,
    STAR_GUARDS,
    STAR_HYDROGEN,
    STAR_MULTIPLE,
    STAR_NEIGHBOUR,
    STARS_FOUND,
    TRIPLE,
    Atom,
    CompiledQuery,
    Molecule,
    Program,
)
from ..perceive.hydrogens import add_hydrogen_atoms
from ..perceive.perception import perceive
from ..toolchain.jit import compiled, hash_slot, vectorised
from .cycles import find_cycle_lengths
from .traits import class_may_pass

_MAY_BE_MULTIPLE = sum(1 << order for order in (DOUBLE, TRIPLE, QUADRUPLE, LOWERCASE))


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
def _has_bonded_stars(mol: Molecule, query: CompiledQuery) -> bool:
    found = False
    for index in range(mol.bond_count):
        first, second = mol.atoms[mol.bonds[index].first].star, mol.atoms[mol.bonds[index].second].star
        for one, other in ((first, second), (second, first)):
            found |= _covers(one, query.first_star, STAR_GUARDS) & _covers(other, query.second_star, STAR_GUARDS)
    return found


@compiled
def passes_quick_screen(mol: Molecule, program: Program, query: CompiledQuery) -> bool:
    if query.census and not mol.progress & COUNTED:
        _take_census(mol, program)
    if not _covers(mol.census, query.census, CENSUS_GUARDS):
        return False
    if not query.star_count:
        return True
    if not mol.progress & STARS_FOUND:
        _find_stars(mol, program)
    found, star = 0, query.star
    for index in range(mol.atom_count):
        found += _covers(mol.atoms[index].star, star, STAR_GUARDS)
    return bool(found >= query.star_count and (not query.first_star or _has_bonded_stars(mol, query)))


@compiled
def has_bit(program: Program, row: int, bit: int) -> bool:
    return bool(program.class_bits[row + (bit >> 6)] >> (bit & 63) & 1)


@compiled
def _add_class(program: Program, atom: Atom) -> int:
    """Run every test on the first atom of a class."""
    width = program.test_words + 2 * program.pair_words
    row = 1 + program.class_count * width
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
def _classify_atoms(mol: Molecule, program: Program, count: int) -> None:
    """Atoms that agree in all the traits that the queries ask about are one class, whatever their molecule."""
    if program.class_count + count > MAX_CLASSES:
        program.class_count = 0
        for place in range(len(program.class_slots)):
            program.class_slots[place].row = 0
    state_mask, notes_mask, marks_mask = program.class_mask.state, program.class_mask.notes, program.class_mask.marks
    for index in range(count):
        atom = mol.atoms[index]
        state, notes, marks = atom.state & state_mask, atom.notes & notes_mask, atom.marks & marks_mask
        marks ^= (atom.cycle_lengths & program.class_mask.cycle_lengths) << 32  # where no trait has a field
        place = hash_slot(state ^ notes >> 4 ^ marks << 12, CLASS_SLOT_BITS)
        slot = program.class_slots[place]
        while (slot.state ^ state) | (slot.notes ^ notes) | (slot.marks ^ marks) or not slot.row:
            if slot.row:
                place = (place + 1) % len(program.class_slots)
                slot = program.class_slots[place]
            else:
                slot.state, slot.notes, slot.marks, slot.row = state, notes, marks, _add_class(program, atom)
        atom.row = slot.row


@vectorised
def _find_features(mol: Molecule, program: Program, atom_count: int, bond_count: int) -> None:
    """Note the tests that some atom may pass, then the pairs that some bond may match."""
    tests, pairs, bits = program.test_words, program.pair_words, program.class_bits
    for word in range(tests + pairs):
        mol.features[word] = 0
    for index in range(atom_count):
        row = mol.atoms[index].row
        for word in range(tests):
            mol.features[word] |= bits[row + word]
    for index in range(bond_count):
        bond = mol.bonds[index]
        first, second, kind = mol.atoms[bond.first].row + tests, mol.atoms[bond.second].row + tests, bond.kind
        for word in range(pairs):
            forwards = bits[first + word] & bits[second + pairs + word]
            backwards = bits[second + word] & bits[first + pairs + word]
            mol.features[tests + word] |= (forwards | backwards) & program.pairs_by_kind[kind, word]


@compiled
def prepare(mol: Molecule, program: Program) -> int:
    """Make the molecule ready for this program's patterns. Return any doubt about it."""
    sees_hydrogens = program.needs & NEEDS_HYDROGEN_ATOMS != 0
    if not perceive(mol) and sees_hydrogens:
        mol.doubt = add_hydrogen_atoms(mol)
    if not mol.doubt and mol.classified_by != program.address:
        mol.classified_by, mol.known_bond_sets = program.address, 0
        for word in range(program.test_words):
            mol.known_tests[word] = 0
        atom_count = mol.atoms_with_hydrogens if sees_hydrogens else mol.atom_count
        if program.class_mask.cycle_lengths:
            find_cycle_lengths(mol)
        _classify_atoms(mol, program, atom_count)
        if program.uses_features:
            _find_features(mol, program, atom_count, mol.bonds_with_hydrogens if sees_hydrogens else mol.bond_count)
    return mol.doubt


@compiled
def _has_feature(mol: Molecule, feature: int) -> bool:
    return bool(mol.features[feature >> 6] >> (feature & 63) & 1)


@compiled
def has_features(mol: Molecule, program: Program, index: int) -> bool:
    """A missing feature moves one place forward, so that the order comes to suit the molecules in hand."""
    query, features = program.queries[index], program.required_features
    for place in range(query.first_feature, query.last_feature):
        if not _has_feature(mol, features[place]):
            ahead = max(place - 1, query.first_feature)
            features[ahead], features[place] = features[place], features[ahead]
            program.key_features[index] = features[query.first_feature]
            return False
    return True


@compiled
def next_hopeful_query(mol: Molecule, program: Program, index: int, end: int) -> int:
    """The first from here on that has its key feature, or `end`."""
    while index < end and not _has_feature(mol, program.key_features[index]):
        index += 1
    return index
