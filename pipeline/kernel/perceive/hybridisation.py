"""Compiled: RDKit's hybridisation of an atom, once aromaticity is known."""

from ..layout import (
    ACTINIUM,
    AROMATIC,
    DONOR,
    DOUBLE,
    DUMMY,
    HYDROGEN,
    NEON,
    ORDER_BITS,
    PHOSPHORUS,
    WRITTEN_CHIRAL,
    Atom,
    Molecule,
)
from ..toolchain.jit import compiled
from .aromaticity import free_electrons

# RDKit's numbers for hybridisations, and the same by the number of orbitals.
UNSPECIFIED, S, SP, SP2, SP3, SP3D, SP3D2 = 0, 1, 2, 3, 4, 6, 7
BY_ORBITALS = (S, S, SP, SP2, SP3, SP3D, SP3D2)
IN_DOUBT = -1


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
def hybridisation(mol: Molecule, index: int) -> int:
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
