"""One text for each substance, however it was spelled."""

from __future__ import annotations

import re

from rdkit import Chem

from .molecules import Molecule, read_molecule

_FIELDS = Chem.CXSmilesFields
_TELLS_SUBSTANCES_APART = (
    _FIELDS.CX_ENHANCEDSTEREO | _FIELDS.CX_BOND_ATROPISOMER | _FIELDS.CX_POLYMER | _FIELDS.CX_LINKNODES
)
_WRITING = Chem.SmilesWriteParams()
_MAP_NUMBER = re.compile(r":\d+\]")


def full_smiles(mol: Molecule) -> str:
    """The canonical SMILES, with a CXSMILES part only where a plain one would mean another substance."""
    if not all(map(_is_relative, mol.GetStereoGroups())):  # a centre in no group is absolute too
        mol = Chem.RWMol(mol)
        mol.SetStereoGroups([group for group in mol.GetStereoGroups() if _is_relative(group)])
    if mol.GetNumConformers():  # the wedges of an atropisomer would follow the drawing
        mol = Chem.Mol(mol)
        mol.RemoveAllConformers()
    smiles = str(Chem.MolToCXSmiles(mol, _WRITING, _TELLS_SUBSTANCES_APART))
    if "*" in smiles:  # R1 is not R2
        return str(Chem.MolToCXSmiles(mol, _WRITING, _TELLS_SUBSTANCES_APART | _FIELDS.CX_ATOM_LABELS))
    return smiles


def _is_relative(group: Chem.StereoGroup) -> bool:
    return bool(group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE)


def substance_key(mol: Molecule) -> str:
    """Equal only for the same substance."""
    smiles = full_smiles(mol)
    if _MAP_NUMBER.search(smiles):
        # Read again, since the numbers can make a stereocentre of an atom that is none.
        smiles = full_smiles(read_molecule(full_smiles(_without_map_numbers(mol)).encode(), "smiles"))
    # SMILES has only `*` and `~` for a drawing's atom lists and query bonds.
    return f"{smiles} {Chem.MolToSmarts(mol)}" if mol.HasQuery() else smiles


def _without_map_numbers(mol: Molecule) -> Molecule:
    """Those of attachment points stay, as they say what is attached where."""
    mol = Chem.Mol(mol)
    for atom in mol.GetAtoms():
        if atom.GetAtomicNum():
            atom.SetAtomMapNum(0)
    return mol
