"""Compiled: the substructure matcher, a backtracking search that places a pattern's steps in order."""

from .jit import compiled
from .layout import ACCEPT, MAX_QUERY_ATOMS, NO, UNSURE, YES, Molecule, Program, Step
from .screens import has_bit
from .traits import follow, run_checks

ANY_ATOM = -1


@compiled
def _closes_rings(mol: Molecule, program: Program, step: Step, atom: int, base: int) -> bool:
    """Whether the atom has the step's other bonds to atoms already placed. No added hydrogen closes a ring."""
    for index in range(step.first_closure, step.last_closure):
        closure = program.closures[index]
        target, found = mol.frames[base + closure.step].atom, False
        for slot in range(mol.atoms[atom].degree):
            link = mol.links[atom, slot]
            found |= (link.atom == target) & (closure.bond_kinds >> mol.bonds[link.bond].kind & 1 != 0)
        if not found:
            return False
    return True


@compiled
def _fits(mol: Molecule, program: Program, step: Step, atom: int, level: int) -> bool:
    return has_bit(program, mol.atoms[atom].row, step.test) & (mol.atoms[atom].matched >> level & 1 == 0)


@compiled
def _next_candidate(mol: Molecule, program: Program, step: Step, cursor: int, level: int) -> tuple[int, int]:
    """The next atom whose class and bonds suit a step, or -1, and the cursor after it."""
    base = level * MAX_QUERY_ATOMS
    if step.parent < 0:
        for atom in range(cursor, mol.atoms_with_hydrogens if step.sees_hydrogens else mol.atom_count):
            if _fits(mol, program, step, atom, level):
                return atom, atom + 1
        return -1, 0
    source = mol.frames[base + step.parent].atom
    for slot in range(cursor, mol.atoms[source].degree + step.sees_hydrogens * mol.atoms[source].hydrogens):
        link = mol.links[source, slot]
        bond_fits = step.bond_kinds >> mol.bonds[link.bond].kind & 1 != 0
        if bond_fits & _fits(mol, program, step, link.atom, level) and _closes_rings(
            mol, program, step, link.atom, base
        ):
            return int(link.atom), slot + 1
    return -1, 0


@compiled
def _release(mol: Molecule, level: int, count: int) -> None:
    for depth in range(count):
        mol.atoms[mol.frames[level * MAX_QUERY_ATOMS + depth].atom].matched ^= 1 << level


@compiled
def match(mol: Molecule, program: Program, index: int, root: int, level: int) -> int:
    """Whether a pattern matches, from the given atom if it is a recursive SMARTS. Each `level` has its own frames."""
    pattern = program.patterns[index]
    if root != ANY_ATOM and not _fits(mol, program, program.steps[pattern.first_step], root, level):
        return NO
    base = level * MAX_QUERY_ATOMS
    depth, cursor, in_doubt = 0, max(root, 0), not pattern.exact
    while depth < pattern.size:
        mol.steps_left -= 1
        if mol.steps_left < 0:
            in_doubt = True
            break
        step = program.steps[pattern.first_step + depth]
        if depth == 0 and root != ANY_ATOM:
            atom, cursor = root if cursor == root else -1, root + 1
        else:
            atom, cursor = _next_candidate(mol, program, step, cursor, level)
        if atom < 0:
            if depth == 0:
                return NO
            depth -= 1
            cursor = mol.frames[base + depth].cursor
            mol.atoms[mol.frames[base + depth].atom].matched ^= 1 << level
            continue
        at = step.late_check
        while at >= 0:
            at, doubtful = run_checks(mol, program, at, atom)
            if at >= 0:
                answer = match(mol, program, program.checks[at].low, atom, level + 1)
                doubtful |= answer == UNSURE
                at = follow(program.checks[at], answer)
            in_doubt |= doubtful
        if at == ACCEPT:
            mol.frames[base + depth].atom, mol.frames[base + depth].cursor = atom, cursor
            mol.atoms[atom].matched ^= 1 << level
            depth, cursor = depth + 1, 0
    _release(mol, level, depth)
    return UNSURE if in_doubt else YES
