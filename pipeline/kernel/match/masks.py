"""Compiled: a quicker matcher for the usual case, a molecule of up to 64 atoms and a pattern that classes settle.

A set of atoms is then one word. The candidates for a step are the atoms that pass its test, are bonded as it says to
the atoms already placed, and are still free. Each such set is worked out when a pattern first needs it.
"""

from ..layout import (
    ANY_ATOM,
    GO_ON,
    MAX_MASKED_ATOMS,
    MAX_QUERY_ATOMS,
    NO,
    UNSURE,
    YES,
    Molecule,
    Pattern,
    Program,
    Step,
)
from ..toolchain.jit import compiled, lowest_bit

ALL_ATOMS = -1


@compiled
def suits_masks(mol: Molecule, pattern: Pattern) -> bool:
    return mol.atom_count <= MAX_MASKED_ATOMS and pattern.is_plain != 0


@compiled
def _atoms_passing(mol: Molecule, program: Program, test: int) -> int:
    word, bit = test >> 6, test & 63
    if not mol.known_tests[word] >> bit & 1:
        mol.known_tests[word] |= 1 << bit
        atoms = 0
        for index in range(mol.atom_count):
            atoms |= (program.class_bits[mol.atoms[index].row + word] >> bit & 1) << index
        mol.atoms_by_test[test] = atoms
    return mol.atoms_by_test[test]


@compiled
def _find_neighbours(mol: Molecule, program: Program, bond_sets: int) -> None:
    """Each atom's, by the bonds of each of these sets."""
    missing = bond_sets & ~mol.known_bond_sets
    mol.known_bond_sets |= missing
    while missing:
        bond_set = lowest_bit(missing)
        missing &= missing - 1
        for index in range(mol.atom_count):
            mol.neighbours_by_bond[bond_set, index] = 0
        for index in range(mol.bond_count):
            bond = mol.bonds[index]
            fits = program.bond_sets[bond_set] >> bond.kind & 1
            mol.neighbours_by_bond[bond_set, bond.first] |= fits << bond.second
            mol.neighbours_by_bond[bond_set, bond.second] |= fits << bond.first


@compiled
def _start(mol: Molecule, program: Program, pattern: Pattern, root: int, base: int) -> bool:
    """Return whether each step has any atom that passes its test."""
    if root >= mol.atom_count:  # an added hydrogen
        return False
    allowed = ALL_ATOMS if root == ANY_ATOM else 1 << root
    for depth in range(pattern.size):
        frame = mol.frames[base + depth]
        frame.passing = allowed & _atoms_passing(mol, program, program.steps[pattern.first_step + depth].test)
        if not frame.passing:
            return False
        allowed = ALL_ATOMS
    mol.frames[base].taken, mol.frames[base].untried = 0, mol.frames[base].passing
    _find_neighbours(mol, program, pattern.bond_sets)
    return True


@compiled
def _within_reach(mol: Molecule, program: Program, step: Step, base: int) -> int:
    """The atoms that stand to the ones already placed as the step says."""
    if step.parent < 0:
        return ALL_ATOMS if step.twin < 0 else ALL_ATOMS << mol.frames[base + step.twin].atom << 1
    atoms = mol.neighbours_by_bond[step.bond_set, mol.frames[base + step.parent].atom]
    for index in range(step.first_closure, step.last_closure):
        closure = program.closures[index]
        atoms &= mol.neighbours_by_bond[closure.bond_set, mol.frames[base + closure.step].atom]
    return atoms


@compiled
def match_by_masks(mol: Molecule, program: Program, pattern: Pattern, root: int, level: int) -> int:
    """As `matching.match`."""
    base, steps_left = level * MAX_QUERY_ATOMS, mol.steps_left
    if root != GO_ON and not _start(mol, program, pattern, root, base):
        return NO
    depth, is_found = pattern.size - 1 if root == GO_ON else 0, False
    while depth >= 0 and steps_left >= 0 and not is_found:
        frame = mol.frames[base + depth]
        if not frame.untried:
            depth -= 1
            continue
        steps_left -= 1
        frame.atom = lowest_bit(frame.untried)
        frame.untried &= frame.untried - 1
        is_found = depth + 1 == pattern.size
        if not is_found:
            step, following = program.steps[pattern.first_step + depth + 1], mol.frames[base + depth + 1]
            following.taken = frame.taken | 1 << frame.atom
            following.untried = following.passing & ~following.taken & _within_reach(mol, program, step, base)
            depth += following.untried != 0
    mol.steps_left = steps_left
    if steps_left < 0 or (is_found and not pattern.exact):
        return UNSURE
    return YES if is_found else NO
