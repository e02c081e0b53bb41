"""Compiled: matching for the descriptors and fingerprints that RDKit defines by patterns. Doubt goes to `mol.doubt`."""

from .. import deferrals as why
from ..layout import GO_ON, MAX_MATCH_STEPS, UNSURE, YES, Molecule, Program
from ..toolchain.jit import compiled, struct_at
from .matching import match, match_query
from .screens import has_features

program_at = struct_at(Program)


@compiled
def _is_yes(mol: Molecule, answer: int) -> bool:
    if answer == UNSURE:
        mol.doubt = why.BUDGET if mol.steps_left < 0 else why.QUERY
    return answer == YES


@compiled
def _finds_match(mol: Molecule, program: Program, index: int) -> bool:
    return has_features(mol, program, index) and _is_yes(mol, match_query(mol, program, program.queries[index]))


@compiled
def has_match(mol: Molecule, program: Program, index: int) -> bool:
    if program.queries[index].features_decide:
        return has_features(mol, program, index)
    return _finds_match(mol, program, index)


@compiled
def matches_at(mol: Molecule, program: Program, index: int, atom: int) -> bool:
    """For a pattern of one atom."""
    mol.steps_left = MAX_MATCH_STEPS
    return _is_yes(mol, match(mol, program, program.queries[index].pattern, atom, 0))


@compiled
def _finds_another(mol: Molecule, program: Program, index: int) -> bool:
    """After `_finds_match`."""
    return _is_yes(mol, match(mol, program, program.queries[index].pattern, GO_ON, 0))


@compiled
def count_matching_atoms(mol: Molecule, program: Program, index: int, most: int) -> int:
    """For a pattern of one atom."""
    count = int(_finds_match(mol, program, index))
    while 0 < count < most and _finds_another(mol, program, index):
        count += 1
    return count


@compiled
def has_two_matches(mol: Molecule, program: Program, index: int) -> bool:
    """Matches on the same atoms are one."""
    if not _finds_match(mol, program, index):
        return False
    size = program.patterns[program.queries[index].pattern].size
    for depth in range(size):
        mol.queue[depth] = mol.frames[depth].atom
        mol.atoms[mol.queue[depth]].visits = 1
    shared = size
    while shared == size and _finds_another(mol, program, index):
        shared = 0
        for depth in range(size):
            shared += mol.atoms[mol.frames[depth].atom].visits
    for depth in range(size):
        mol.atoms[mol.queue[depth]].visits = 0
    return shared < size
