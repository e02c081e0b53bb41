"""Brings a molecule that has been edited to the state in which RDKit would have read it."""

from __future__ import annotations

from collections.abc import Callable

from rdkit import Chem

from .annotations import without_abbreviations
from .dropped_stereo import droppable_among, forget_dropped_stereo, restored_from
from .removal import after_removal
from .stereo import (
    DOUBLE_BOND,
    STEREO_DONE,
    Mark,
    atoms_of,
    bonds_of,
    ends_of,
    flanked_double_bonds,
    marks_of,
    put_mark,
)

_SLASHES = (Chem.BondDir.ENDUPRIGHT, Chem.BondDir.ENDDOWNRIGHT)
_NITROGEN = Chem.MolFromSmarts("[#7]")


def sanitized(mol: Chem.Mol) -> Chem.Mol:
    """Changes the molecule itself."""
    tags = _nitrogen_tags(mol)
    Chem.SanitizeMol(mol)
    return _with_nitrogen_tags(mol, tags)


def without_hydrogens(mol: Chem.Mol, remove: Callable[[Chem.Mol], Chem.Mol]) -> Chem.Mol:
    return _with_nitrogen_tags(after_removal(mol, remove), _nitrogen_tags(mol))


def _nitrogen_tags(mol: Chem.Mol) -> dict[int, Chem.ChiralType]:
    """Sanitizing clears the tag of a nitrogen on an aromatic ring, even in a cage. Each is by its place among them."""
    atoms = enumerate(_nitrogens(mol))
    return {place: atom.GetChiralTag() for place, atom in atoms if atom.GetChiralTag() and atom.GetDegree() == 3}


def _with_nitrogen_tags(mol: Chem.Mol, tags: dict[int, Chem.ChiralType]) -> Chem.Mol:
    for place, tag in tags.items():
        if (atom := _nitrogens(mol)[place]).GetDegree() == 3:
            atom.SetChiralTag(tag)
    return mol


def _nitrogens(mol: Chem.Mol) -> list[Chem.Atom]:
    return [mol.GetAtomWithIdx(index) for (index,) in mol.GetSubstructMatches(_NITROGEN, maxMatches=mol.GetNumAtoms())]


def without_idle_slashes(mol: Chem.Mol) -> Chem.Mol:
    """A copy without the slashes of double bonds whose stereo has been cleared, which would bring it back.

    As in RDKit's writer, slashes still count in a molecule whose stereo has yet to be perceived.
    """
    mol = Chem.Mol(mol)
    if mol.HasProp(STEREO_DONE):
        specified = {atom for mark in marks_of(mol) if mark.kind == DOUBLE_BOND for atom in mark.atoms}
        for bond in bonds_of(mol):
            if bond.GetBondDir() in _SLASHES and specified.isdisjoint(ends_of(bond)):
                bond.SetBondDir(Chem.BondDir.NONE)
    return mol


def with_stereo_perceived(mol: Chem.Mol) -> Chem.Mol:
    """A copy without the stereo marks that have lost their purpose."""
    given, marks, mol = mol, marks_of(mol), Chem.Mol(mol)
    droppable = droppable_among(given, marks)
    forget_dropped_stereo(mol)
    for bond in flanked_double_bonds(mol, marks):
        bond.SetStereo(Chem.BondStereo.STEREOANY)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    # RDKit starts from the slashes on single bonds, which edits lose, or leave in contradiction.
    if _restore(mol, [mark for mark in marks if mark.kind == DOUBLE_BOND and mark not in droppable]):
        Chem.SetDoubleBondNeighborDirections(mol)
    return restored_from(given, droppable, mol)


def _restore(mol: Chem.Mol, doubles: list[Mark]) -> bool:
    """Put back those of the marks that still mean something. Returns whether any was gone or wrong."""
    indices = range(mol.GetNumAtoms())
    now = {mark.atoms: mark.value(indices) for mark in marks_of(mol)} if doubles else {}
    lost = [mark for mark in doubles if now.get(mark.atoms) != mark.value(indices)]
    possible = Chem.FindPotentialStereo(Chem.Mol(mol)) if lost else ()
    bonds = {each.centeredOn for each in possible if each.type == Chem.StereoType.Bond_Double}
    lost = [mark for mark in lost if mol.GetBondBetweenAtoms(*mark.atoms).GetIdx() in bonds]
    for mark in lost:
        put_mark(mol, mark)
    return bool(lost)


def without_idle_hydrogens(mol: Chem.Mol) -> Chem.Mol:
    """A copy whose only hydrogen atoms are those that a SMILES needs, such as the one that makes an imine E or Z."""
    mol = with_stereo_perceived(mol)
    hydrogens = [atom for atom in atoms_of(mol) if atom.GetAtomicNum() == 1]
    if not hydrogens:
        return mol
    in_stereo: set[int] = set()
    for mark in (mark for mark in marks_of(mol) if mark.kind == DOUBLE_BOND):
        if any(_plain_hydrogens(mol.GetAtomWithIdx(end)) > 1 for end in mark.atoms):  # once it was a CHD
            mol.GetBondBetweenAtoms(*mark.atoms).SetStereo(Chem.BondStereo.STEREONONE)
        else:
            in_stereo.update(*mark.sides)
    for bond in (bond for atom in hydrogens if atom.GetIdx() not in in_stereo for bond in atom.GetBonds()):
        bond.SetBondDir(Chem.BondDir.NONE)
    return with_stereo_perceived(without_hydrogens(without_abbreviations(mol), Chem.RemoveHs))


def _plain_hydrogens(atom: Chem.Atom) -> int:
    drawn = sum(other.GetAtomicNum() == 1 and not other.GetIsotope() for other in atom.GetNeighbors())
    return int(atom.GetTotalNumHs()) + drawn
