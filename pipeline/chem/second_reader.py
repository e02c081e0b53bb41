"""InChI's reading of a flat drawing. RDKit reads some of its own cramped ones as no other program does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from rdkit import Chem
from rdkit.Chem import rdinchi, rdMolDescriptors

from .stereo import ALLENE, CENTRE, Mark

_CENTRES = re.compile(r"/[tm][^/]*")
_CROWDED = Chem.MolFromSmarts("[x4]")


def is_hard_to_draw(mol: Chem.Mol, marks: Sequence[Mark]) -> bool:
    """It has centres, and bridged rings or a centre with four ring bonds. RDKit cannot tell InChI of an allene."""
    centres = {mark.middle for mark in marks if mark.kind == CENTRE}
    if not centres or any(mark.kind == ALLENE for mark in marks):
        return False
    crowded = chain(*mol.GetSubstructMatches(_CROWDED))
    return rdMolDescriptors.CalcNumBridgeheadAtoms(mol) > 0 or not centres.isdisjoint(crowded)


def clearest(molblocks: Iterator[str], mol: Chem.Mol) -> str:
    """The first in which InChI finds the molecule's centres. If even 3D coordinates fail, no drawing is at fault."""
    bare = Chem.Mol(mol)
    bare.RemoveAllConformers()
    wanted, first = _CENTRES.findall(rdinchi.MolToInchi(bare)[0]), next(molblocks)
    for molblock in chain([first], molblocks):
        if _CENTRES.findall(rdinchi.MolBlockToInchi(molblock)[0]) == wanted:
            return molblock
        if molblock.split("\n", 2)[1].endswith("3D"):
            break
    return first
