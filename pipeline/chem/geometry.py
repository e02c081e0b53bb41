"""The centres on which 3D coordinates and RDKit's reading of them part ways."""

from __future__ import annotations

from collections.abc import Sequence

from rdkit import Chem

from .dropped_stereo import droppable_marks
from .stereo import CENTRE, DOUBLE_BOND, Mark, marks_of
from .tidying import with_stereo_perceived

_READ_WITH_A_LONE_PAIR = ("S", "Se")
_LEAST_VOLUME = 0.1  # cubic ångströms; RDKit's own limit for a flat centre


def is_3d(mol: Chem.Mol) -> bool:
    return bool(mol.GetNumConformers() and mol.GetConformer().Is3D())


def as_read_from_3d(mol: Chem.Mol) -> Chem.Mol:
    """What is read from a right molblock with the molecule's 3D coordinates. Mostly that is `mol` itself.

    The nitrogen of an aziridine or a quinuclidine is not read, so it is checked here. And a centre that is not
    specified is read if no wavy bond can say so.
    """
    marks = marks_of(mol)
    tags = {atom.GetIdx(): tag_shown(atom) for atom in _open_among_double_bonds(mol, marks)}
    for atom in (mol.GetAtomWithIdx(mark.atoms[0]) for mark in marks if mark.kind == CENTRE):
        if _is_not_read(atom) and atom.GetChiralTag() == tag_shown(atom):
            tags[atom.GetIdx()] = Chem.ChiralType.CHI_UNSPECIFIED
    if not tags:
        return mol
    mol = Chem.Mol(mol)
    for index, tag in tags.items():
        mol.GetAtomWithIdx(index).SetChiralTag(tag)
    return with_stereo_perceived(mol)


def _is_not_read(centre: Chem.Atom) -> bool:
    if _corners(centre) != 3 or centre.GetSymbol() in _READ_WITH_A_LONE_PAIR:
        return False
    return all(mark.atoms != (centre.GetIdx(),) for mark in droppable_marks(centre.GetOwningMol()))


def _corners(centre: Chem.Atom) -> int:
    """A dative bond that starts at the centre is its lone pair."""
    return int(centre.GetTotalNumHs()) + sum(bond.GetValenceContrib(centre) > 0 for bond in centre.GetBonds())


def _open_among_double_bonds(mol: Chem.Mol, marks: Sequence[Mark]) -> list[Chem.Atom]:
    """Each of their single bonds ends at a specified double bond, which RDKit takes as open beside a wavy bond."""
    doubles = [mark for mark in marks if mark.kind == DOUBLE_BOND]
    ends = {atom for mark in doubles for atom in mark.atoms}
    beside = map(mol.GetAtomWithIdx, {atom for mark in doubles for side in mark.sides for atom in side})
    return [
        atom
        for atom in beside
        if atom.GetDegree() >= 3 and not atom.GetChiralTag() and not _is_not_read(atom)
        if all(
            bond.GetOtherAtomIdx(atom.GetIdx()) in ends
            for bond in atom.GetBonds()
            if bond.GetBondType() == Chem.BondType.SINGLE
        )
    ]


def tag_shown(centre: Chem.Atom) -> Chem.ChiralType:
    """The hand that the coordinates give to the centre's first three bonds."""
    if centre.GetDegree() < 3:
        return Chem.ChiralType.CHI_UNSPECIFIED
    place, index = centre.GetOwningMol().GetConformer().GetAtomPosition, centre.GetIdx()
    first, second, third, *_ = (place(bond.GetOtherAtomIdx(index)) - place(index) for bond in centre.GetBonds())
    volume = first.DotProduct(second.CrossProduct(third))
    if abs(volume) < _LEAST_VOLUME:
        return Chem.ChiralType.CHI_UNSPECIFIED
    return Chem.ChiralType.CHI_TETRAHEDRAL_CCW if volume > 0 else Chem.ChiralType.CHI_TETRAHEDRAL_CW
