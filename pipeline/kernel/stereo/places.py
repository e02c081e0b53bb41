"""Compiled: the atoms and bonds at which RDKit allows stereo."""

from ..layout import (
    AROMATIC,
    ARSENIC,
    HYDROGEN,
    IN_RING,
    NITROGEN,
    ORDER_BITS,
    PHOSPHORUS,
    SELENIUM,
    SINGLE,
    SULFUR,
    Atom,
    Molecule,
    Ring,
)
from ..perceive.hybridisation import SP3, hybridisation
from ..read.graph import partner
from ..toolchain.jit import compiled

SMALLEST_RING_WITH_STEREO = 8


@compiled
def _has_bond(mol: Molecule, ring: Ring, bond: int) -> bool:
    found = False
    for member in mol.members[ring.start : ring.start + ring.size]:
        found |= member == bond
    return found


@compiled
def _has_atom(mol: Molecule, ring: Ring, atom: int) -> bool:
    found = False
    for member in mol.members[ring.start : ring.start + ring.size]:
        found |= partner(mol.bonds[member], atom) >= 0
    return found


@compiled
def is_in_small_ring(mol: Molecule, bond: int) -> bool:
    for place in range(mol.ring_count if mol.bonds[bond].kind & IN_RING else 0):
        if mol.rings[place].size < SMALLEST_RING_WITH_STEREO and _has_bond(mol, mol.rings[place], bond):
            return True
    return False


@compiled
def _is_bridged_at(mol: Molecule, own: int, atom: int) -> bool:
    """Whether a ring shares two bonds with another that has the atom."""
    ring = mol.rings[own]
    for other in range(mol.ring_count):
        shared = 0
        for member in mol.members[ring.start : ring.start + ring.size * (other != own)]:
            shared += _has_bond(mol, mol.rings[other], member)
        if shared > 1 and _has_atom(mol, mol.rings[other], atom):
            return True
    return False


@compiled
def holds_its_hand(mol: Molecule, index: int) -> bool:
    """Whether a nitrogen with three neighbours is in a ring of three, or is a bridgehead in all its rings."""
    atom = mol.atoms[index]
    is_bridgehead = atom.ring_bonds > 2
    for place in range(mol.ring_count if is_bridgehead else 0):
        is_bridgehead &= not _has_atom(mol, mol.rings[place], index) or _is_bridged_at(mol, place, index)
    return is_bridgehead or atom.smallest_ring == 3


@compiled
def _has_protium(mol: Molecule, index: int) -> bool:
    found = False
    for slot in range(mol.atoms[index].degree if mol.atoms[index].hydrogen_neighbours else 0):
        neighbour = mol.atoms[mol.links[index, slot].atom]
        found |= (neighbour.element == HYDROGEN) & (neighbour.isotope == 0)
    return found


@compiled
def can_be_centre(mol: Molecule, index: int) -> bool:
    atom = mol.atoms[index]
    connections, is_phosphine_like = atom.degree + atom.hydrogens, atom.element in (PHOSPHORUS, ARSENIC)
    if not 3 <= connections <= 4:
        return False
    if atom.degree < 3:
        return is_phosphine_like
    if connections == 4:
        return atom.degree == 4 or not _has_protium(mol, index)
    if atom.element == NITROGEN:
        return holds_its_hand(mol, index) and hybridisation(mol, index) == SP3
    if atom.element in (SULFUR, SELENIUM):
        return atom.valence == 4 or (atom.valence == 3 and atom.charge == 1)
    return is_phosphine_like


@compiled
def is_cumulated(atom: Atom) -> bool:
    return (atom.degree == 2) & (atom.valence == 4)


@compiled
def is_plain_end(mol: Molecule, end: int, double: int) -> bool:
    """Of a double bond: it has at most two other neighbours, and no other multiple bond."""
    is_plain = mol.atoms[end].degree + mol.atoms[end].hydrogens <= 3
    for slot in range(mol.atoms[end].degree):
        index = mol.links[end, slot].bond
        is_plain &= index == double or mol.bonds[index].kind & ORDER_BITS in (SINGLE, AROMATIC)
    return is_plain
