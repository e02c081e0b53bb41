"""Compiled: the stereo for which molbag, without the kernel, does more than take RDKit's molecule and its SMILES."""

from ..layout import (
    ARSENIC,
    CARBON,
    DOUBLE,
    IN_RING,
    NITROGEN,
    NO,
    ORDER_BITS,
    PHOSPHORUS,
    UNSURE,
    WRITTEN_CHIRAL,
    YES,
    Molecule,
)
from ..read.graph import partner
from ..stereo.places import is_cumulated, is_in_small_ring
from ..stereo.ties import ties_around
from ..toolchain.jit import compiled
from .cages import list_cages, opposite_bridgehead
from .layout import Canon


@compiled
def _is_inside_a_chain(mol: Molecule, index: int) -> bool:
    """Of a cumulene, or of an allene between carbons. In a SMILES, that has stereo only if this atom has a mark."""
    atom, first, second = mol.atoms[index], mol.links[index, 0], mol.links[index, 1]
    if not is_cumulated(atom) or atom.element != CARBON or mol.bonds[first.bond].kind & ORDER_BITS != DOUBLE:
        return False
    one, other = mol.atoms[first.atom], mol.atoms[second.atom]
    is_allene = one.element == CARBON == other.element and min(one.degree, other.degree) > 1
    may_be_stated = mol.from_molfile != 0 or atom.flags & WRITTEN_CHIRAL != 0
    is_inside = is_cumulated(one) or is_cumulated(other) or (is_allene and may_be_stated)
    return is_inside and not is_in_small_ring(mol, first.bond)


@compiled
def _is_held_pyramid(mol: Molecule, canon: Canon, index: int) -> bool:
    """A phosphine, or a nitrogen in a cage that has no carbon to speak for it."""
    atom = mol.atoms[index]
    if atom.degree + atom.hydrogens != 3 or atom.valence + atom.hydrogens != 3 or atom.aromatic:
        return False
    cages, carbons = list_cages(mol, canon, index) if atom.element == NITROGEN else 0, 0
    for cage in range(cages):
        carbons += mol.atoms[opposite_bridgehead(canon, cage)].element == CARBON
    return atom.element in (PHOSPHORUS, ARSENIC) or (cages > 0 and not carbons)


@compiled
def _may_be_on_an_axis(mol: Molecule, index: int) -> bool:
    """It joins two rings, or is in a ring and has a double bond that could be cis or trans."""
    atom = mol.atoms[index]
    found = atom.ring_bonds == 4
    for slot in range(atom.degree if atom.ring_bonds and not atom.aromatic else 0):
        link = mol.links[index, slot]
        found |= mol.bonds[link.bond].kind == DOUBLE and mol.atoms[link.atom].degree > 1
    return found


@compiled
def _has_twin_ends(mol: Molecule, index: int) -> bool:
    first, second = mol.atoms[index], mol.atoms[index]
    for slot in range(mol.atoms[index].degree):
        if mol.atoms[mol.links[index, slot].atom].degree == 1:
            first, second = second, mol.atoms[mol.links[index, slot].atom]
    return first.state == second.state and first.isotope == second.isotope and first.degree == 1


@compiled
def may_have_dropped_stereo(mol: Molecule, canon: Canon) -> bool:
    """Whether `chem.dropped_stereo` could put a mark back. One on an axis takes a second tie, or symmetric stereo."""
    stereo, open_ties, has_axis = mol.stereo, 0, False
    if not stereo.stated_bond_count:
        return False
    for index in range(mol.atom_count):
        if _is_inside_a_chain(mol, index):
            return True
    for index in range(mol.atom_count if stereo.dropped_count or mol.spatial else 0):
        atom = stereo.atoms[index]
        is_pyramid = _is_held_pyramid(mol, canon, index)
        if is_pyramid and (atom.is_dropped or (mol.spatial and not atom.hand)):
            return True
        is_open = atom.is_dropped and mol.atoms[index].ring_bonds and not _has_twin_ends(mol, index)
        open_ties += max(ties_around(mol, index, index), 1) if is_open else 0
        has_axis |= is_pyramid or _may_be_on_an_axis(mol, index)
    return has_axis and open_ties > 0 and open_ties + stereo.may_be_symmetric > 1


@compiled
def _is_beside_stereo(mol: Molecule, index: int) -> bool:
    found = False
    for slot in range(mol.atoms[index].degree):
        double = mol.stereo.atoms[mol.links[index, slot].atom].double_bond
        found |= double >= 0 and partner(mol.bonds[double], index) < 0
    return found


@compiled
def has_flanked_double_bond(mol: Molecule) -> int:
    """One without stereo that slashes could fall on at both ends. UNSURE where `chem.stereo` may count otherwise."""
    answer = NO
    for index in range(mol.bond_count if mol.stereo.double_count else 0):
        bond = mol.bonds[index]
        if bond.kind & ORDER_BITS != DOUBLE or mol.stereo.atoms[bond.first].double_bond == index:
            continue
        is_flanked = _is_beside_stereo(mol, bond.first) and _is_beside_stereo(mol, bond.second)
        is_in_cumulene = is_cumulated(mol.atoms[bond.first]) and is_cumulated(mol.atoms[bond.second])
        if is_in_cumulene or (is_flanked and mol.stereo.double_count == 1):
            return UNSURE
        answer = YES if is_flanked else answer
    return answer


@compiled
def may_lose_a_centre(mol: Molecule) -> bool:
    """RDKit writes each component of a mixture with roughly found rings, and may then overlook an amine's centre."""
    found = False
    for index in mol.stereo.centres[: mol.stereo.centre_count * (mol.component_count > 1)]:
        found |= mol.atoms[index].element == NITROGEN and mol.atoms[index].degree + mol.atoms[index].hydrogens == 3
    return found


@compiled
def has_double_bonds_around_a_ring(mol: Molecule) -> bool:
    """Their slashes may contradict each other."""
    found = False
    for index in mol.stereo.doubles[: mol.stereo.double_count]:
        found |= mol.bonds[index].kind & IN_RING != 0
    return found and mol.stereo.double_count > 1
