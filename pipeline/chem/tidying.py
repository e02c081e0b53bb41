"""Brings a molecule that has been edited to the state in which RDKit would have read it."""

from __future__ import annotations

from rdkit import Chem

from .annotations import without_abbreviations
from .stereo import DOUBLE_BOND, atoms_of, flanked_double_bonds, marks_of


def with_stereo_perceived(mol: Chem.Mol) -> Chem.Mol:
    """A copy without the stereo marks that have lost their purpose."""
    mol = Chem.Mol(mol)
    marks = marks_of(mol)
    if any(mark.kind == DOUBLE_BOND for mark in marks):  # RDKit starts from the bonds' slashes, which edits lose
        for bond in flanked_double_bonds(mol, marks):
            bond.SetStereo(Chem.BondStereo.STEREOANY)
        Chem.SetDoubleBondNeighborDirections(mol)
    Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
    return mol


def without_idle_hydrogens(mol: Chem.Mol) -> Chem.Mol:
    """A copy whose only hydrogen atoms are those that a SMILES needs, such as the one that makes an imine E or Z."""
    mol = with_stereo_perceived(mol)
    hydrogens = [atom for atom in atoms_of(mol) if atom.GetAtomicNum() == 1]
    if not hydrogens:
        return mol
    in_stereo = {atom for mark in marks_of(mol) if mark.kind == DOUBLE_BOND for side in mark.sides for atom in side}
    for bond in (bond for atom in hydrogens if atom.GetIdx() not in in_stereo for bond in atom.GetBonds()):
        bond.SetBondDir(Chem.BondDir.NONE)
    return with_stereo_perceived(Chem.RemoveHs(without_abbreviations(mol)))
