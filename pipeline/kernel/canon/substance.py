"""Compiled: the key of a substance. Each step stands for one in `chem.identity`, which defines it."""

from .. import deferrals as why
from ..layout import CARBON, HYDROGEN, NITROGEN, NO, NONE, OXYGEN, SELENIUM, SULFUR, UNSURE, Molecule
from ..stereo.hands import count_repeats, mirrored
from ..stereo.perception import perceive_again
from ..structs import Bytes
from ..toolchain.jit import compiled
from .cages import complete_cages, find_cages
from .doubts import has_double_bonds_around_a_ring, has_flanked_double_bond, may_have_dropped_stereo, may_lose_a_centre
from .groups import has_relative_groups
from .layout import LAYERED, MARKED, Canon
from .smiles import read_again, start
from .text import compare, write_text


@compiled
def _has_idle_hydrogen(mol: Molecule) -> bool:
    """One that the key leaves out. It keeps isotopes, lone ions, and that of an imine with stereo."""
    found = False
    for index in range(mol.atom_count if mol.has_hydrogen_atoms else 0):
        atom = mol.atoms[index]
        if atom.element == HYDROGEN and not atom.isotope:
            host = mol.links[index, 0].atom
            is_on_imine = atom.degree == 1 and mol.atoms[host].element == NITROGEN and not mol.atoms[host].hydrogens
            has_stereo = mol.stereo.double_count > 0 and mol.stereo.atoms[host].double_bond != NONE
            found |= atom.degree > 0 if atom.charge else not (is_on_imine and has_stereo)
    return found


@compiled
def _perceive_again(mol: Molecule, canon: Canon) -> None:
    if not canon.doubt and (not perceive_again(mol) or may_have_dropped_stereo(mol, canon)):
        canon.doubt = why.STEREO


@compiled
def _is_inverted_by_a_proton(mol: Molecule, index: int) -> bool:
    count = 0
    for slot in range(mol.atoms[index].degree):
        neighbour = mol.atoms[mol.links[index, slot].atom]
        mol.stereo.keys[count] = neighbour.isotope << 8 | neighbour.element
        count += neighbour.degree == 1 and neighbour.element in (OXYGEN, SULFUR, SELENIUM)
    return count_repeats(mol.stereo.keys[:count]) > 0


@compiled
def _is_fixed_by_a_carbon(mol: Molecule, canon: Canon, index: int) -> bool:
    found = False
    for other in mol.stereo.centres[: mol.stereo.centre_count]:
        found |= mol.atoms[other].element == CARBON and canon.atoms[other].cage == canon.atoms[index].cage != NONE
    return found


@compiled
def _drop_idle_heteroatoms(mol: Molecule, canon: Canon) -> None:
    has_cages = has_dropped = False
    for index in mol.stereo.centres[: mol.stereo.centre_count]:
        if mol.atoms[index].element != CARBON:
            if not has_cages:
                find_cages(mol, canon)
                has_cages = True
            if _is_inverted_by_a_proton(mol, index) or _is_fixed_by_a_carbon(mol, canon, index):
                mol.stereo.atoms[index].hand, mol.stereo.atoms[index].group, has_dropped = 0, 0, True
    if has_dropped:
        _perceive_again(mol, canon)


@compiled
def _mirror_cage(mol: Molecule, canon: Canon, cage: int) -> None:
    for index in mol.stereo.centres[: mol.stereo.centre_count]:
        if canon.atoms[index].cage == cage:
            mol.stereo.atoms[index].hand = mirrored(mol.stereo.atoms[index].hand)


@compiled
def _is_idle_cage(mol: Molecule, canon: Canon, cage: int) -> bool:
    """Whether inverting it gives the same substance."""
    own = canon.spare_text[: write_text(mol, canon, canon.spare_text[:], LAYERED)]
    if not canon.has_symmetric_stereo:
        return False
    _mirror_cage(mol, canon, cage)
    other = canon.other_text[: write_text(mol, canon, canon.other_text[:], LAYERED)]
    _mirror_cage(mol, canon, cage)
    return not compare(own, other)


@compiled
def _drop_idle_cage(mol: Molecule, canon: Canon) -> None:
    """With several, the order in which they are tried could matter."""
    find_cages(mol, canon)
    centres, cages, idle = mol.stereo.centres[: mol.stereo.centre_count], 0, NONE
    for index in centres:
        if canon.atoms[index].cage == index:
            cages, idle = cages + 1, index if _is_idle_cage(mol, canon, index) else idle
    if idle == NONE:
        return
    if cages > 1:
        canon.doubt = why.STEREO
    for index in centres:
        if canon.atoms[index].cage == idle:
            mol.stereo.atoms[index].hand = mol.stereo.atoms[index].group = 0
    _perceive_again(mol, canon)


@compiled
def _settle_centres(mol: Molecule, canon: Canon) -> None:
    """Add the marks that follow from others, and drop those that no stereoisomer differs in."""
    if complete_cages(mol, canon):
        _perceive_again(mol, canon)
    if not canon.doubt:
        _drop_idle_heteroatoms(mol, canon)
    if mol.stereo.may_be_symmetric and has_relative_groups(mol):
        canon.doubt = why.STEREO
    if mol.stereo.may_be_symmetric and not canon.doubt:
        _drop_idle_cage(mol, canon)


@compiled
def _write_key(mol: Molecule, canon: Canon, text: Bytes) -> int:
    """RDKit's SMILES if the stereo is ordinary, and otherwise the SMILES without stereo, with layers."""
    has_groups, flanking = has_relative_groups(mol), has_flanked_double_bond(mol)
    if flanking == UNSURE or (has_groups and mol.component_count > 1):
        canon.doubt = why.STEREO
    needs_layers = has_groups or flanking != NO or has_double_bonds_around_a_ring(mol) or may_lose_a_centre(mol)
    if needs_layers or mol.stereo.may_be_symmetric:
        size = write_text(mol, canon, text, LAYERED)
        if needs_layers or canon.has_symmetric_stereo:
            return size
    return write_text(mol, canon, text, MARKED)


@compiled
def _summary(mol: Molecule) -> tuple[int, int, int]:
    """What RDKit's reader could change in an odd molecule: its double bonds with stereo, charges and aromatic atoms."""
    charged = aromatic = 0
    for index in range(mol.atom_count):
        charged, aromatic = charged + (mol.atoms[index].charge != 0), aromatic + mol.atoms[index].aromatic
    return mol.stereo.double_count, charged, aromatic


@compiled
def _read_without_hydrogens(mol: Molecule, canon: Canon) -> None:
    """From its SMILES into the second reading, if that text is sure to hold all its stereo."""
    back = canon.second_reading
    if mol.stereo.may_be_symmetric or mol.has_extension or has_flanked_double_bond(mol) != NO or may_lose_a_centre(mol):
        canon.doubt = why.HYDROGENS
    text = canon.spare_text[: write_text(mol, canon, canon.spare_text[:], MARKED)]
    is_read = not canon.doubt and read_again(back, text, False) and start(back, canon)
    if not is_read or _has_idle_hydrogen(back) or _summary(back) != _summary(mol):
        canon.doubt = why.HYDROGENS


@compiled
def write_substance_key(mol: Molecule, canon: Canon, text: Bytes) -> int:
    substance = mol
    if start(mol, canon) and _has_idle_hydrogen(mol):
        _read_without_hydrogens(mol, canon)
        substance = canon.second_reading
    if substance.stereo.centre_count and not canon.doubt:
        _settle_centres(substance, canon)
    size = 0 if canon.doubt else _write_key(substance, canon, text)
    mol.doubt = canon.doubt
    return size
