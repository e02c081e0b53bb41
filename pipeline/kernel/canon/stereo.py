"""Compiled: the centres and double bonds of a molecule, if all its stereo is ordinary.

Ordinary stereo is what RDKit keeps as it was written, and needs no other stereo to be told from its mirror image. Then
`chem.identity` takes RDKit's SMILES for the key of the substance. Each test here stands for one of its exceptions.
"""

from ..layout import (
    AROMATIC,
    ARSENIC,
    BORON,
    CARBON,
    DOUBLE,
    IN_RING,
    NITROGEN,
    ORDER_BITS,
    OXYGEN,
    PHOSPHORUS,
    SELENIUM,
    SILICON,
    SINGLE,
    SULFUR,
    WRITTEN_CHIRAL,
    Atom,
    Molecule,
)
from ..perceive.hybridisation import SP3, hybridisation
from ..read.graph import partner
from ..read.smiles_stereo import (
    CONFLICT,
    FIRST_BRANCH,
    has_ring_mark_after_branch,
    has_stereo_symbols,
    place_in_text,
    starts_fragment,
    written_slash,
)
from ..toolchain.jit import compiled
from .cages import may_imply_a_centre
from .cip import rank_until_settled
from .layout import ANTICLOCKWISE, CLOCKWISE, NONE, Canon, E, Z
from .ordering import hand_by_keys, has_repeats, mirrored

SMALLEST_RING_WITH_STEREO = 8


@compiled
def is_written_mirrored(atom: Atom, is_first: bool, ring_marks: int) -> bool:
    """In a SMILES, a centre's hydrogen or lone pair can stand where it reverses the sense."""
    if atom.degree != 3:
        return False
    return is_first if atom.hydrogens else ring_marks == 1 and atom.valence == atom.degree


@compiled
def _can_be_centre(mol: Molecule, index: int) -> bool:
    atom = mol.atoms[index]
    if atom.degree + atom.hydrogens == 4:
        return atom.degree >= 3 and atom.element in (BORON, CARBON, NITROGEN, SILICON, PHOSPHORUS, SULFUR)
    if atom.degree != 3 or atom.hydrogens or hybridisation(mol, index) != SP3:
        return False
    if atom.element in (SULFUR, SELENIUM):
        return atom.valence == 4 or (atom.valence == 3 and atom.charge == 1)
    return atom.element in (PHOSPHORUS, ARSENIC)


@compiled
def _may_be_idle_heteroatom(mol: Molecule, canon: Canon, index: int) -> bool:
    """A proton can invert it, as in a phosphate, or a cage may fix its hand."""
    count = 0
    for slot in range(mol.atoms[index].degree):
        neighbour = mol.atoms[mol.links[index, slot].atom]
        canon.keys[count] = neighbour.element
        count += neighbour.degree == 1 and neighbour.element in (OXYGEN, SULFUR, SELENIUM)
    return mol.atoms[index].ring_bonds > 2 or has_repeats(canon.keys[:count])


@compiled
def _read_centre(mol: Molecule, canon: Canon, index: int) -> bool:
    atom, ring_marks = mol.atoms[index], 0
    if not _can_be_centre(mol, index) or (atom.element != CARBON and _may_be_idle_heteroatom(mol, canon, index)):
        return False
    for slot in range(atom.degree):
        canon.keys[slot] = place = place_in_text(mol, index, mol.links[index, slot].atom)
        ring_marks += 0 < place < FIRST_BRANCH
    hand = hand_by_keys(canon, atom.degree, CLOCKWISE if atom.is_clockwise else ANTICLOCKWISE)
    is_mirrored = is_written_mirrored(atom, starts_fragment(atom), ring_marks)
    canon.atoms[index].hand = mirrored(hand) if is_mirrored else hand
    canon.centres[canon.centre_count] = index
    canon.centre_count += 1
    return True


@compiled
def _is_in_small_ring(mol: Molecule, index: int) -> bool:
    found = False
    for place in range(mol.ring_count if mol.bonds[index].kind & IN_RING else 0):
        ring = mol.rings[place]
        for member in mol.members[ring.start : ring.start + ring.size * (ring.size < SMALLEST_RING_WITH_STEREO)]:
            found |= member == index
    return found


@compiled
def _written_lean(mol: Molecule, end: int, double: int, towards: int) -> int:
    """Whether the slashes put a neighbour above an end of a double bond (1) or below (-1), or say nothing (0)."""
    lean = 0
    for slot in range(mol.atoms[end].degree):
        link = mol.links[end, slot]
        slash = written_slash(mol, end, link.atom) if link.bond != double else 0
        own = slash if link.atom == towards else -slash
        if slash == CONFLICT or lean * own < 0:
            return CONFLICT
        lean = own or lean
    return lean


@compiled
def _has_slash(mol: Molecule, end: int, double: int) -> bool:
    return _written_lean(mol, end, double, NONE) != 0


@compiled
def _is_plain_end(mol: Molecule, end: int, double: int) -> bool:
    is_plain = mol.atoms[end].degree + mol.atoms[end].hydrogens <= 3
    for slot in range(mol.atoms[end].degree):
        index = mol.links[end, slot].bond
        is_plain &= index == double or mol.bonds[index].kind & ORDER_BITS in (SINGLE, AROMATIC)
    return is_plain


@compiled
def _note_double_bond(mol: Molecule, canon: Canon, index: int) -> bool:
    bond = mol.bonds[index]
    canon.doubles[canon.double_count] = index
    canon.double_count += 1
    for end in (bond.first, bond.second):
        if not _is_plain_end(mol, end, index):
            return False
        canon.atoms[end].double_bond = index
        for slot in range(mol.atoms[end].degree):
            link = mol.links[end, slot]
            canon.atoms[link.atom].is_beside_stereo |= link.bond != index
    return not _is_in_small_ring(mol, index)


@compiled
def _is_cumulated(atom: Atom) -> bool:
    return atom.degree == 2 and atom.valence == 4


@compiled
def _list_double_bonds(mol: Molecule, canon: Canon) -> bool:
    """Those with a slash at both ends. Return False if RDKit would drop one, or a slash is on a cumulene."""
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        if bond.kind & ORDER_BITS != DOUBLE:
            continue
        at_first, at_second = _has_slash(mol, bond.first, index), _has_slash(mol, bond.second, index)
        if (at_first and _is_cumulated(mol.atoms[bond.second])) or (at_second and _is_cumulated(mol.atoms[bond.first])):
            return False
        if at_first and at_second and not _note_double_bond(mol, canon, index):
            return False
    return True


@compiled
def _slashes_can_mislead(mol: Molecule, canon: Canon) -> bool:
    """They could fall on both ends of another double bond, or contradict each other around a ring."""
    for index in range(mol.bond_count if canon.double_count else 0):
        bond = mol.bonds[index]
        if bond.kind & ORDER_BITS != DOUBLE:
            continue
        if canon.atoms[bond.first].double_bond == index:
            if bond.kind & IN_RING and canon.double_count > 1:
                return True
            continue
        beside = canon.atoms[bond.first].is_beside_stereo + canon.atoms[bond.second].is_beside_stereo
        if beside == 2 or (beside and (_is_cumulated(mol.atoms[bond.first]) or _is_cumulated(mol.atoms[bond.second]))):
            return True
    return False


@compiled
def _senior_neighbour(mol: Molecule, canon: Canon, end: int, other_end: int) -> int:
    senior, highest = NONE, -1
    for slot in range(mol.atoms[end].degree):
        neighbour = mol.links[end, slot].atom
        if neighbour != other_end and canon.atoms[neighbour].rank > highest:
            senior, highest = neighbour, canon.atoms[neighbour].rank
    return senior


@compiled
def _label_double_bond(mol: Molecule, canon: Canon, index: int) -> bool:
    """Return False if its slashes contradict each other."""
    bond, product = mol.bonds[index], 1
    for end in (bond.first, bond.second):
        canon.atoms[end].senior = senior = _senior_neighbour(mol, canon, end, partner(bond, end))
        product *= _written_lean(mol, end, index, senior)
    canon.bonds[index].stereo = Z if product > 0 else E
    return abs(product) == 1


@compiled
def _read_smiles_stereo(mol: Molecule, canon: Canon) -> bool:
    if mol.has_lost_atoms or has_ring_mark_after_branch(mol):
        return False
    for index in range(mol.atom_count):
        if mol.atoms[index].flags & WRITTEN_CHIRAL and not _read_centre(mol, canon, index):
            return False
    if not _list_double_bonds(mol, canon) or _slashes_can_mislead(mol, canon):
        return False
    if canon.centre_count and may_imply_a_centre(mol, canon):
        return False
    is_ordinary = rank_until_settled(mol, canon)
    for index in canon.doubles[: canon.double_count]:
        is_ordinary = is_ordinary and _label_double_bond(mol, canon, index)
    return is_ordinary


@compiled
def _drawing_has_no_stereo(mol: Molecule) -> bool:
    for index in range(mol.bond_count):
        bond = mol.bonds[index]
        has_sides = min(mol.atoms[bond.first].degree, mol.atoms[bond.second].degree) > 1
        if bond.kind & ORDER_BITS == DOUBLE and has_sides and not _is_in_small_ring(mol, index):
            return False
    return not (mol.spatial or mol.has_stereo_bonds)


@compiled
def read_stereo(mol: Molecule, canon: Canon) -> bool:
    """Give the centres their hands, and the double bonds their labels. Return False unless all that is ordinary."""
    if mol.from_molfile:
        return _drawing_has_no_stereo(mol)
    return not has_stereo_symbols(mol) or _read_smiles_stereo(mol, canon)
