"""Compiled: what a query can ask of an atom, and the running of a test's checks."""

from ..layout import (
    ACCEPT,
    ACTINIUM,
    ALIPHATIC_HETERO_NEIGHBOURS,
    AROMATIC,
    CARBON,
    CHIRALITY,
    DONOR,
    DOUBLE,
    DUMMY,
    FIRST_LATE_TRAIT,
    HEAVY_DEGREE,
    HYBRIDISATION,
    HYDROGEN,
    NEON,
    NO,
    ORDER_BITS,
    PHOSPHORUS,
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
from ..perceive.aromaticity import free_electrons
from ..toolchain.jit import as_int, compiled

# RDKit's numbers for hybridisations, and the same by the number of orbitals.
UNSPECIFIED, S, SP, SP2, SP3, SP3D, SP3D2 = 0, 1, 2, 3, 4, 6, 7
BY_ORBITALS = (S, S, SP, SP2, SP3, SP3D, SP3D2)
IN_DOUBT = -1


@compiled
def _class_trait(atom: Atom, trait: int) -> int:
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
def _can_conjugate(mol: Molecule, atom: Atom) -> bool:
    facts = mol.periodic[atom.element]
    connections = atom.degree + atom.hydrogens
    if not atom.charge and atom.valence + atom.hydrogens > facts.usual:
        return False
    if atom.element > NEON and (facts.outer_electrons == 5 or (facts.outer_electrons == 6 and connections > 1)):
        return False
    return free_electrons(mol, atom) > 0


@compiled
def _conjugates_at(mol: Molecule, centre: int, end: int) -> bool:
    """Whether an atom has a multiple bond and another, both to atoms that can conjugate, and one of them to `end`.

    A dative bond can give such an atom a fourth connection. It then counts only at the far end of the multiple bond.
    """
    atom = mol.atoms[centre]
    roomy = multiple = crowded_multiple = 0
    reaches_end = False
    for slot in range(atom.degree if atom.degree + atom.hydrogens <= 3 and _can_conjugate(mol, atom) else 0):
        link = mol.links[centre, slot]
        partner = mol.atoms[link.atom]
        if _can_conjugate(mol, partner):
            is_multiple = DOUBLE <= mol.bonds[link.bond].kind & ORDER_BITS <= AROMATIC
            if partner.degree + partner.hydrogens > 3:
                crowded_multiple += is_multiple
            else:
                roomy += 1
                multiple += is_multiple
                reaches_end |= end == centre or end == link.atom
    return reaches_end and (crowded_multiple > 0 or (multiple > 0 and roomy > 1))


@compiled
def _is_conjugated(mol: Molecule, index: int) -> bool:
    found = mol.atoms[index].aromatic != 0
    for slot in range(mol.atoms[index].degree + 1):
        centre = mol.links[index, slot - 1].atom if slot else index
        found = found or _conjugates_at(mol, centre, index)
    return bool(found)


@compiled
def _count_orbitals(mol: Molecule, atom: Atom) -> int:
    bonded = atom.degree + atom.hydrogens - (atom.flags & DONOR != 0)
    if atom.element == HYDROGEN or atom.element >= ACTINIUM:
        return int(bonded)
    outer = mol.periodic[atom.element].outer_electrons - atom.charge
    valence = atom.valence + atom.hydrogens
    radicals = atom.radicals if valence + outer < 8 else 0
    paired = outer - valence - radicals
    return int(bonded + radicals + (paired + (paired < 0)) // 2)  # RDKit's division rounds towards zero


@compiled
def _hybridisation(mol: Molecule, index: int) -> int:
    atom = mol.atoms[index]
    if index >= mol.atom_count or atom.element == DUMMY:
        return UNSPECIFIED
    connections = atom.degree + atom.hydrogens
    orbitals = _count_orbitals(mol, atom)
    # A chiral tag overrules the count, and a molfile's tags come from its coordinates.
    if mol.from_molfile:
        if (connections == 4 and orbitals != 4) or (mol.spatial and atom.element >= PHOSPHORUS and connections > 2):
            return IN_DOUBT
    elif connections == 4 and atom.flags & WRITTEN_CHIRAL:
        return SP3
    if orbitals == 4 and connections < 4 and _is_conjugated(mol, index):
        return SP2
    return BY_ORBITALS[orbitals] if 0 <= orbitals < len(BY_ORBITALS) else UNSPECIFIED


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
    value = _hybridisation(mol, index) if trait == HYBRIDISATION else _count_neighbours(mol, index, trait)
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
        if check.trait >= FIRST_LATE_TRAIT:
            at = check.if_true
        else:
            at = follow(check, check.low <= _class_trait(atom, check.trait) <= check.high)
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
            answer = YES if check.low <= _class_trait(mol.atoms[index], check.trait) <= check.high else NO
        in_doubt |= answer == UNSURE
        at = follow(check, answer)
    return at, in_doubt
