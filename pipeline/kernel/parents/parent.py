"""Compiled: a molecule's parent, as a canonical SMILES, or nothing if it is its own.

The molecule itself is changed, written, and read again, so that its aromaticity and stereo are perceived anew.
"""

from .. import deferrals as why
from ..canon.doubts import has_flanked_double_bond, may_lose_a_centre
from ..canon.layout import MARKED
from ..canon.smiles import has_plain_aromatic_atoms, read_again, start, write_smiles
from ..canon.text import write_text
from ..layout import (
    BORON,
    CARBON,
    DATIVE,
    DOUBLE,
    DUMMY,
    HYDROGEN,
    IN_RING,
    NITROGEN,
    NO,
    NONE,
    OXYGEN,
    SINGLE,
    SULFUR,
    WRITTEN_CHIRAL,
    Molecule,
)
from ..perceive.perception import certify
from ..read.graph import find_components
from ..structs import Bytes
from ..toolchain.jit import bytes_at, compiled
from .charges import LEFT_ALONE, UNUSUAL, role_of, uncharge
from .layout import Parent
from .salts import is_excluded, leave_out_salts

# What a molecule has that the pipeline may change.
ION, ISOTOPE, HYDROGEN_ATOM, SULFOXIDE, RARITY = 1, 2, 4, 8, 16
ALKALI_METALS, HALOGENS = (3, 11, 19), (9, 17, 35, 53)
MOST_BORONS = 7
TARTARIC_ACID = 10, 6  # its atoms, and its oxygens


@compiled
def _bond_to(mol: Molecule, index: int, kind: int, element: int) -> int:
    """Or NONE."""
    found = NONE
    for slot in range(mol.atoms[index].degree):
        link = mol.links[index, slot]
        if mol.bonds[link.bond].kind == kind and mol.atoms[link.atom].element == element:
            found = link.bond
    return found


@compiled
def _sign_at_sulfur(mol: Molecule, index: int) -> int:
    """A sulfinic acid or its ester is left as it is drawn."""
    atom, oxygens = mol.atoms[index], 0
    if _bond_to(mol, index, DOUBLE | IN_RING, OXYGEN) != NONE:
        return RARITY
    if atom.degree > 3 or _bond_to(mol, index, DOUBLE, OXYGEN) == NONE:
        return 0
    for slot in range(atom.degree):
        neighbour = mol.atoms[mol.links[index, slot].atom]
        oxygens += neighbour.element == OXYGEN
        if neighbour.element == OXYGEN and neighbour.aromatic:
            return RARITY
    if atom.degree < 3 or atom.valence != 4 or atom.charge or atom.hydrogens or atom.aromatic or atom.radicals:
        return RARITY
    return SULFOXIDE if oxygens == 1 else 0


@compiled
def _is_on_imidic_acid(mol: Molecule, index: int) -> bool:
    host = mol.links[index, 0].atom
    return mol.atoms[host].element == CARBON and _bond_to(mol, host, DOUBLE, NITROGEN) != NONE


@compiled
def _signs_at(mol: Molecule, index: int) -> int:
    atom = mol.atoms[index]
    signs = ISOTOPE * (atom.isotope != 0)
    if atom.radicals and atom.flags & WRITTEN_CHIRAL:  # with its mark it lost its count of hydrogens
        return RARITY
    if atom.degree == 3 and atom.valence > 4:  # the pipeline loses the stereo of its double bonds
        return RARITY
    if atom.charge:
        role = role_of(mol, index)
        signs |= RARITY if role == UNUSUAL else ION * (role != LEFT_ALONE)
    if atom.element == SULFUR:
        return signs | _sign_at_sulfur(mol, index)
    if atom.element == OXYGEN:
        return signs | RARITY * (atom.degree == 1 and atom.hydrogens == 1 and _is_on_imidic_acid(mol, index))
    if atom.element == HYDROGEN:
        return signs | (
            HYDROGEN_ATOM if atom.isotope and atom.degree == 1 and not atom.charge + atom.hydrogens else RARITY
        )
    is_lone_halogen = not atom.degree + atom.hydrogens and not atom.charge and atom.element in HALOGENS
    return signs | RARITY * (
        is_lone_halogen or atom.element == DUMMY or (atom.degree > 0 and atom.element in ALKALI_METALS)
    )


@compiled
def _signs_of_work(mol: Molecule) -> int:
    signs = borons = 0
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        if (atom.element not in (CARBON, NITROGEN)) | (atom.charge | atom.isotope | atom.radicals != 0):
            signs |= _signs_at(mol, index)
            borons += atom.element == BORON
    return signs | RARITY * (borons > MOST_BORONS)


@compiled
def _has_double_bond_beside(mol: Molecule, index: int) -> bool:
    """One with stereo."""
    found = False
    for slot in range(mol.atoms[index].degree if mol.stereo.double_count else 0):
        found |= mol.stereo.atoms[mol.links[index, slot].atom].double_bond != NONE
    return found


@compiled
def _separate_sulfoxides(mol: Molecule, parent: Parent) -> None:
    """The pipeline redraws them by a reaction, which can lose the slashes beside them."""
    for index in range(mol.atom_count):
        if mol.atoms[index].element == SULFUR and _sign_at_sulfur(mol, index) == SULFOXIDE:
            bond = mol.bonds[_bond_to(mol, index, DOUBLE, OXYGEN)]
            sulfur, oxygen = mol.atoms[index], mol.atoms[bond.first + bond.second - index]
            parent.is_unusual |= _has_double_bond_beside(mol, index) or oxygen.degree > 1 or oxygen.charge != 0
            sulfur.charge, sulfur.valence, oxygen.charge, oxygen.valence = 1, 3, -1, 1
            bond.kind, parent.is_changed = SINGLE, True


@compiled
def _may_keep_tartaric_acid(mol: Molecule, parent: Parent) -> bool:
    """With centres, which it would lose."""
    for centre in mol.stereo.centres[: mol.stereo.centre_count]:
        component, oxygens = mol.components[centre], 0
        for index in range(mol.atom_count):
            oxygens += mol.components[index] == component and mol.atoms[index].element == OXYGEN
        if not parent.canon.is_left_out[component] and (mol.component_sizes[component], oxygens) == TARTARIC_ACID:
            return True
    return False


@compiled
def _change(mol: Molecule, parent: Parent, signs: int) -> None:
    """The steps of `chem.parents.parent_of`."""
    if not is_excluded(mol, parent):
        if signs & SULFOXIDE:
            _separate_sulfoxides(mol, parent)
        if signs & ION:
            uncharge(mol, parent)
    if signs & ISOTOPE and not parent.keeps_isotopes:
        parent.is_changed = True
        parent.is_unusual |= signs & HYDROGEN_ATOM and (
            signs & ION or mol.component_count > 1 or mol.stereo.double_count
        )
        for index in range(mol.atom_count):
            mol.atoms[index].isotope = 0
    if mol.component_count > 1:
        leave_out_salts(mol, parent, signs & ION != 0 or parent.is_changed != 0)
    if signs & ION:
        uncharge(mol, parent)


@compiled
def _count_charged(mol: Molecule, parent: Parent) -> int:
    """Among the atoms that are kept."""
    count = 0
    for index in range(mol.atom_count):
        count += mol.atoms[index].charge != 0 and not parent.canon.is_left_out[mol.components[index]]
    return count


@compiled
def _write_changed(mol: Molecule, parent: Parent, text: Bytes) -> int:
    """Where a SMILES depends on the order of the atoms, the parent's would have to be RDKit's."""
    canon, reread, charges = parent.canon, parent.reread, _count_charged(mol, parent)
    changed = parent.text[: write_text(mol, canon, parent.text[:], MARKED)]
    for component in range(mol.component_count):
        canon.is_left_out[component] = False
    if canon.doubt or not (
        has_plain_aromatic_atoms(mol) and read_again(reread, changed, False) and start(reread, canon)
    ):
        parent.is_unusual = True
        return 0
    size = write_smiles(reread, canon, text)
    may_lose_double_bond = reread.stereo.dropped_count and mol.stereo.double_count
    parent.is_unusual |= canon.doubt or reread.stereo.may_be_symmetric or may_lose_double_bond
    parent.is_unusual |= _count_charged(reread, parent) != charges  # RDKit's reader has redrawn an oxide
    return size


@compiled
def _is_plain(mol: Molecule, parent: Parent) -> bool:
    """Whether its own SMILES is sure to hold all of it, in any order."""
    is_plain = start(mol, parent.canon) and not mol.stereo.may_be_symmetric and has_flanked_double_bond(mol) == NO
    is_plain = is_plain and not may_lose_a_centre(mol)
    for index in range(mol.bond_count):
        is_plain &= mol.bonds[index].kind != DATIVE
    return is_plain and not (mol.has_extension or mol.has_map_numbers)


@compiled
def _may_be_tartaric_acid(mol: Molecule) -> bool:
    return mol.atom_count == TARTARIC_ACID[0] and not mol.cycle_count and mol.stereo.stated_bond_count > 0


@compiled
def write_parent(mol: Molecule, parent: Parent, text: Bytes) -> int:
    """A molblock that changes is deferred, since it keeps its drawing."""
    signs, size = _signs_of_work(mol), 0
    find_components(mol)
    if not signs and mol.component_count == 1 and not _may_be_tartaric_acid(mol):
        return 0
    parent.is_changed, parent.is_unusual = False, signs & RARITY or not _is_plain(mol, parent)
    if not parent.is_unusual:
        _change(mol, parent, signs)
        parent.is_unusual |= _may_keep_tartaric_acid(mol, parent) or (parent.is_changed and mol.from_molfile)
        size = _write_changed(mol, parent, text) if parent.is_changed and not parent.is_unusual else 0
        for component in range(mol.component_count):
            parent.canon.is_left_out[component] = False
    if parent.is_changed:  # for the operations after this one
        certify(mol, bytes_at(mol.text, mol.text_size))
    mol.doubt = why.PARENT if parent.is_unusual else why.DECIDED
    return size
