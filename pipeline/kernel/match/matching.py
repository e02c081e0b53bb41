"""Compiled: the substructure matcher, a backtracking search that places a pattern's steps in order."""

from ..layout import (
    ACCEPT,
    ANY_ATOM,
    GO_ON,
    MAX_MATCH_STEPS,
    MAX_QUERY_ATOMS,
    NO,
    UNSURE,
    YES,
    CompiledQuery,
    Frame,
    Molecule,
    Pattern,
    Program,
    Step,
)
from ..toolchain.jit import as_int, compiled, lowest_bit
from .masks import match_by_masks, suits_masks
from .screens import has_bit
from .traits import follow, run_checks

LINKS_AT_ONCE = 4
WINDOW = 16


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
def _fits(mol: Molecule, program: Program, step: Step, atom: int, level: int) -> int:
    """1 if the atom is free and its class may pass the step's test, otherwise 0."""
    return int(has_bit(program, mol.atoms[atom].row, step.test) & ~(mol.atoms[atom].matched >> level))


@compiled
def _fitting_links(mol: Molecule, program: Program, step: Step, source: int, level: int) -> int:
    """A bit for each link of `source` that suits a step. Testing a few stale links costs less than branching."""
    count = mol.atoms[source].degree + step.sees_hydrogens * mol.atoms[source].hydrogens
    fitting = slot = 0
    while True:
        for _ in range(LINKS_AT_ONCE):
            link = mol.links[source, slot]
            bond_fits = step.bond_kinds >> mol.bonds[link.bond].kind
            fitting |= (bond_fits & _fits(mol, program, step, link.atom, level)) << slot
            slot += 1
        if slot >= count:
            return int(fitting & (1 << count) - 1)


@compiled
def _next_window(mol: Molecule, program: Program, step: Step, frame: Frame, level: int) -> None:
    """For a step that starts a fragment, move on to the next stretch of atoms in which some suit it."""
    count = mol.atoms_with_hydrogens if step.sees_hydrogens else mol.atom_count
    fitting, window = 0, frame.window
    while not fitting and window + WINDOW < count:
        window += WINDOW
        for atom in range(window, min(window + WINDOW, count)):
            fitting |= _fits(mol, program, step, atom, level) << (atom - window)
    frame.untried, frame.window = fitting, window


@compiled
def _next_candidate(mol: Molecule, program: Program, step: Step, frame: Frame, level: int) -> int:
    """The next atom whose class and bonds suit a step, or -1."""
    base = level * MAX_QUERY_ATOMS
    if step.parent < 0 and not frame.untried:
        _next_window(mol, program, step, frame, level)
    while frame.untried:
        place = lowest_bit(frame.untried)
        frame.untried &= frame.untried - 1
        if step.parent < 0:
            return int(frame.window + place)
        atom = mol.links[mol.frames[base + step.parent].atom, place].atom
        if _closes_rings(mol, program, step, atom, base):
            return int(atom)
    return -1


@compiled
def _enter(mol: Molecule, program: Program, step: Step, frame: Frame, level: int) -> None:
    frame.untried, frame.window = 0, -WINDOW
    if step.twin >= 0:
        frame.window += mol.frames[level * MAX_QUERY_ATOMS + step.twin].atom + 1
    elif step.parent >= 0:
        source = mol.frames[level * MAX_QUERY_ATOMS + step.parent].atom
        frame.untried = _fitting_links(mol, program, step, source, level)


@compiled
def _toggle_matched(mol: Molecule, level: int, count: int) -> None:
    """Take or release the atoms of the first steps."""
    for depth in range(count):
        mol.atoms[mol.frames[level * MAX_QUERY_ATOMS + depth].atom].matched ^= 1 << level


@compiled
def _start(mol: Molecule, program: Program, pattern: Pattern, root: int, level: int) -> int:
    """Return the step at which the search starts, or -1 if there can be no match."""
    first = mol.frames[level * MAX_QUERY_ATOMS]
    if root == GO_ON:
        _toggle_matched(mol, level, pattern.size - 1)
        return pattern.size - 1
    first.untried, first.window = (0, -WINDOW) if root == ANY_ATOM else (1, root)
    fits = root == ANY_ATOM or _fits(mol, program, program.steps[pattern.first_step], root, level) != 0
    return 0 if fits and pattern.size <= mol.atoms_with_hydrogens else -1


@compiled
def match(mol: Molecule, program: Program, index: int, root: int, level: int) -> int:
    """Whether a pattern matches, from the given atom if it is a recursive SMARTS. Each `level` has its own frames.

    After a match its atoms are in the frames, and `GO_ON` looks for the next.
    """
    pattern = program.patterns[index]
    base, first = level * MAX_QUERY_ATOMS, pattern.first_step
    if suits_masks(mol, pattern):
        return match_by_masks(mol, program, pattern, root, level)
    depth, in_doubt = _start(mol, program, pattern, root, level), not pattern.exact
    if depth < 0:
        return NO
    while depth < pattern.size and mol.steps_left >= 0:
        mol.steps_left -= 1
        step, frame = program.steps[first + depth], mol.frames[base + depth]
        is_spent = depth == 0 and root >= 0 and not frame.untried
        atom = -1 if is_spent else _next_candidate(mol, program, step, frame, level)
        if atom < 0:
            if depth == 0:
                return NO
            depth -= 1
            mol.atoms[mol.frames[base + depth].atom].matched ^= 1 << level
            continue
        at = step.late_check
        while at >= 0:
            at, doubtful = run_checks(mol, program, at, atom)
            if at >= 0:
                answer = match(mol, program, as_int(program.checks[at].low), atom, level + 1)
                doubtful |= answer == UNSURE
                at = follow(program.checks[at], answer)
            in_doubt |= doubtful
        if at == ACCEPT:
            frame.atom = atom
            mol.atoms[atom].matched ^= 1 << level
            depth += 1
            if depth < pattern.size:
                _enter(mol, program, program.steps[first + depth], mol.frames[base + depth], level)
    _toggle_matched(mol, level, depth)
    return UNSURE if in_doubt or mol.steps_left < 0 else YES


@compiled
def match_query(mol: Molecule, program: Program, query: CompiledQuery) -> int:
    """Fragments are tried alone first: together, each placement of the others would be tried before one is missed."""
    mol.steps_left = MAX_MATCH_STEPS
    for index in range(query.first_part, query.last_part):
        if match(mol, program, program.parts[index], ANY_ATOM, 0) == NO:
            return NO
    if query.pattern < 0:
        return UNSURE
    if suits_masks(mol, program.patterns[query.pattern]):  # spares the call of a large function
        return match_by_masks(mol, program, program.patterns[query.pattern], ANY_ATOM, 0)
    return match(mol, program, query.pattern, ANY_ATOM, 0)
