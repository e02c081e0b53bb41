"""Compiled: RDKit's canonical SMILES, where that is also what `chem.smiles_writing` gives."""

from .. import deferrals as why
from ..layout import CARBON, NITROGEN, NO, OXYGEN, SULFUR, UNSURE, Molecule
from ..perceive.perception import certify, perceive
from ..read.graph import find_components
from ..stereo.hands import mirrored
from ..stereo.perception import perceive_stereo
from ..structs import Bytes
from ..toolchain.jit import address_of_bytes, compiled
from .describing import first_key
from .doubts import has_flanked_double_bond, may_have_dropped_stereo, may_lose_a_centre
from .groups import has_relative_groups
from .layout import GROUPED, LAYERED, MARKED, MAX_WRITTEN_ATOMS, Canon
from .text import compare, write_text


@compiled
def start(mol: Molecule, canon: Canon) -> bool:
    """Perceive the stereo. Return whether it is sure to be all that the record states of the substance."""
    canon.doubt = why.TOO_LARGE if mol.atom_count > MAX_WRITTEN_ATOMS else perceive_stereo(mol)
    if not canon.doubt and may_have_dropped_stereo(mol, canon):
        canon.doubt = why.STEREO
    find_components(mol)
    return not canon.doubt


@compiled
def read_again(mol: Molecule, text: Bytes, keeps_hydrogens: bool) -> bool:
    """A SMILES that the kernel has written. Return whether it is decided."""
    mol.text, mol.text_size, mol.keeps_hydrogens = address_of_bytes(text), len(text), keeps_hydrogens
    return not (certify(mol, text) or perceive(mol))


@compiled
def has_plain_aromatic_atoms(mol: Molecule) -> bool:
    """With others, a SMILES may be read back with other bonds."""
    is_plain = True
    for index in range(mol.atom_count):
        atom = mol.atoms[index]
        valence, connections = atom.valence + atom.hydrogens - atom.charge, atom.degree + atom.hydrogens
        is_usual = (valence == mol.periodic[atom.element].usual) & (atom.valence - atom.degree < 2) & (connections < 4)
        is_plain &= (atom.aromatic == 0) | (is_usual & (atom.element in (CARBON, NITROGEN, OXYGEN, SULFUR)))
    return is_plain


@compiled
def _needs_no_reading(mol: Molecule, canon: Canon) -> bool:
    """`chem.smiles_writing` reads no simple text back. One with centres passes if its aromatic atoms are plain."""
    is_plain = canon.has_common_atoms != 0 and not canon.has_slashes
    return is_plain and (mol.stereo.centre_count == 0 or has_plain_aromatic_atoms(mol))


@compiled
def _reads_back(mol: Molecule, canon: Canon) -> bool:
    """Whether the text that was last written gives the same atoms and bonds. Odd aromatic rings do not."""
    back = canon.second_reading
    if not read_again(back, canon.text[: canon.written_size - 1], True):
        return False
    is_same = True
    for place, index in enumerate(canon.visits[: canon.visit_count]):
        is_same &= first_key(back, place) == first_key(mol, index)
        is_same &= back.atoms[place].aromatic == mol.atoms[index].aromatic
        is_same &= back.atoms[place].radicals == mol.atoms[index].radicals
    return is_same


@compiled
def _mirror_as_written(mol: Molecule, centres: Bytes) -> None:
    for place, index in enumerate(mol.stereo.centres[: mol.stereo.centre_count]):
        if centres[place]:
            mol.stereo.atoms[index].hand = mirrored(mol.stereo.atoms[index].hand)


@compiled
def _check_symmetric_stereo(mol: Molecule, canon: Canon) -> None:
    """The text that was last written must have the molecule's own stereo layers. A mirrored ring set may not."""
    is_mirrored, centres = canon.has_mirrored_rings, canon.mirrored_centres[:]
    for place, index in enumerate(mol.stereo.centres[: mol.stereo.centre_count]):
        centres[place] = canon.atoms[index].is_mirrored
    own = canon.spare_text[: write_text(mol, canon, canon.spare_text[:], LAYERED)]
    if is_mirrored:
        _mirror_as_written(mol, centres)
        if compare(own, canon.other_text[: write_text(mol, canon, canon.other_text[:], LAYERED)]):
            canon.doubt = why.STEREO
        _mirror_as_written(mol, centres)


@compiled
def write_smiles(mol: Molecule, canon: Canon, text: Bytes) -> int:
    """After `start`. Return its length, unless there is a doubt."""
    has_groups, flanking = has_relative_groups(mol), has_flanked_double_bond(mol)
    is_unsure_mixture = mol.component_count > 1 and (has_groups or flanking != NO or may_lose_a_centre(mol))
    if is_unsure_mixture or flanking == UNSURE or (has_groups and mol.stereo.may_be_symmetric):
        canon.doubt = why.STEREO
    size = write_text(mol, canon, text, GROUPED if has_groups else MARKED)
    if not (canon.doubt or _needs_no_reading(mol, canon) or _reads_back(mol, canon)):
        canon.doubt = why.UNWRITTEN
    if not canon.doubt and mol.stereo.may_be_symmetric:
        _check_symmetric_stereo(mol, canon)
    return size


@compiled
def write_canonical_smiles(mol: Molecule, canon: Canon, text: Bytes) -> int:
    size = write_smiles(mol, canon, text) if start(mol, canon) else 0
    mol.doubt = canon.doubt
    return size
