"""Compiled: what a query can ask of an atom, and the running of a test's checks."""

from ..layout import (
    ACCEPT,
    ALIPHATIC_HETERO_NEIGHBOURS,
    CARBON,
    CHIRALITY,
    FIRST_LATE_TRAIT,
    HEAVY_DEGREE,
    HYBRIDISATION,
    HYDROGEN,
    NO,
    ON_CYCLE,
    RECURSIVE,
    RING_SIZE,
    UNKNOWN,
    UNSURE,
    WRITTEN_CHIRAL,
    YES,
    Atom,
    Check,
    Molecule,
    Program,
)
from ..perceive.hybridisation import IN_DOUBT, hybridisation
from ..toolchain.jit import as_int, compiled


@compiled
def class_trait(atom: Atom, trait: int) -> int:
    in_order_of_traits = (
        as_int(atom.element),
        as_int(atom.aromatic),
        as_int(atom.charge),
        as_int(atom.degree),
        atom.degree + atom.hydrogens,
        as_int(atom.hydrogens),
        atom.hydrogens + atom.hydrogen_neighbours,
        atom.valence + atom.hydrogens,
        as_int(atom.ring_bonds),
        as_int(atom.ring_count),
        as_int(atom.smallest_ring),
        as_int(atom.isotope),
        as_int(atom.radicals),
    )
    return int(in_order_of_traits[trait])


@compiled
def _class_answer(check: Check, atom: Atom) -> int:
    if check.trait == ON_CYCLE:
        return YES if atom.cycle_lengths >> check.low & 1 else NO
    return YES if check.low <= class_trait(atom, check.trait) <= check.high else NO


@compiled
def _count_neighbours(mol: Molecule, index: int, trait: int) -> int:
    count = 0
    for slot in range(mol.atoms[index].degree):
        neighbour = mol.atoms[mol.links[index, slot].atom]
        if trait == HEAVY_DEGREE:
            count += neighbour.element != HYDROGEN or neighbour.isotope > 1
        elif not (trait == ALIPHATIC_HETERO_NEIGHBOURS and neighbour.aromatic):
            count += neighbour.element != HYDROGEN and neighbour.element != CARBON
    return count


@compiled
def _is_in_ring_of_size(mol: Molecule, index: int, low: int, high: int) -> bool:
    found = False
    for ring_index in range(mol.ring_count if mol.atoms[index].ring_bonds else 0):
        ring = mol.rings[ring_index]
        for place in range(ring.start, ring.start + (ring.size if low <= ring.size <= high else 0)):
            bond = mol.bonds[mol.members[place]]
            found |= (bond.first == index) | (bond.second == index)
    return found


@compiled
def _late_answer(mol: Molecule, check: Check, index: int) -> int:
    """The answer to a check that the atom's class does not settle, before any negation."""
    atom, trait = mol.atoms[index], check.trait
    if trait == UNKNOWN:
        return UNSURE
    if trait == CHIRALITY:
        return UNSURE if mol.from_molfile or atom.flags & WRITTEN_CHIRAL else NO
    if trait == RING_SIZE:
        return YES if _is_in_ring_of_size(mol, index, check.low, check.high) else NO
    value = hybridisation(mol, index) if trait == HYBRIDISATION else _count_neighbours(mol, index, trait)
    if value == IN_DOUBT:
        return UNSURE
    return YES if check.low <= value <= check.high else NO


@compiled
def follow(check: Check, answer: int) -> int:
    """The next check. Negation applies to single checks only, so taking a doubtful one as true loses no match."""
    return int(check.if_true if answer == UNSURE or answer != check.negated else check.if_false)


@compiled
def class_may_pass(program: Program, at: int, atom: Atom) -> bool:
    while at >= 0:
        check = program.checks[at]
        at = check.if_true if check.trait >= FIRST_LATE_TRAIT else follow(check, _class_answer(check, atom))
    return at == ACCEPT


@compiled
def run_checks(mol: Molecule, program: Program, at: int, index: int) -> tuple[int, bool]:
    """Run checks up to the end or to a recursive one. Return where that is, and whether any was in doubt."""
    in_doubt = False
    while at >= 0 and program.checks[at].trait != RECURSIVE:
        check = program.checks[at]
        if check.trait >= FIRST_LATE_TRAIT:
            answer = _late_answer(mol, check, index)
        else:
            answer = _class_answer(check, mol.atoms[index])
        in_doubt |= answer == UNSURE
        at = follow(check, answer)
    return at, in_doubt
