"""The `r` of a CXSMILES, which stands for a molblock's chiral flag of 0. RDKit reads past it, and never writes it."""

from __future__ import annotations

import re

from rdkit import Chem

from .smiles_text import with_fields

CHIRAL_FLAG = "_MolFileChiralFlag"
_BLOCK = "_CXSMILES_Data"
_FLAG = re.compile(r"[|,]r[,|]")


def has_relative_flag(mol: Chem.Mol) -> bool:
    """Stereo groups outweigh it."""
    return bool(mol.HasProp(_BLOCK) and _FLAG.search(mol.GetProp(_BLOCK)) and not mol.GetStereoGroups())


def forget_flag(mol: Chem.Mol) -> None:
    mol.ClearProp(_BLOCK)


def pass_flag_on(whole: Chem.Mol, part: Chem.Mol) -> None:
    """What RDKit makes of a molecule, such as a fragment or a reaction's product, forgets its `r`."""
    if has_relative_flag(whole) and not part.HasProp(_BLOCK):
        part.SetProp(_BLOCK, "|r|")


def with_flag_of(mol: Chem.Mol, smiles: str) -> str:
    """`smiles` spells what has been made of the molecule."""
    has_centres = "@" in smiles or "wU:" in smiles or "wD:" in smiles
    if not has_centres or not has_relative_flag(mol) or _FLAG.search(smiles):
        return smiles
    return with_fields(smiles, ["r"])
