"""3D conformers from RDKit's ETKDG, and the note by which those of one molecule know each other."""

from __future__ import annotations

import re
import zlib

from rdkit import Chem
from rdkit.Chem import rdDistGeom

from ..errors import RecordError
from .molblock_writing import with_header_line, write_molblock
from .molecules import Molecule

NOTE = re.compile(rb"[^\n]*\n[^\n]*\nmolbag conformer (?P<number>\d{1,9}) of (?P<parent>[0-9a-f]{8})")
"""Matches the start of a molblock from `embed`. In the comment line it survives any SD file, whatever the titles."""


def embed(mol: Molecule, as_drawn: Molecule, count: int, seed: int, min_rmsd: float) -> list[str]:
    """Up to `count` molblocks, with all hydrogens and no title. `as_drawn` may have more stereo than `mol`."""
    if not mol.GetNumAtoms():
        raise RecordError("it has no atoms")
    if len(Chem.GetMolFrags(mol)) > 1:  # RDKit would put them on top of each other
        raise RecordError("it has several fragments, which have no one shape; put the `standardize` stage first")
    whole, shaped = Chem.AddHs(mol), Chem.AddHs(as_drawn)
    options = rdDistGeom.ETKDGv3()
    options.randomSeed, options.pruneRmsThresh = seed, min_rmsd or -1
    made = list(rdDistGeom.EmbedMultipleConfs(shaped, count, options))
    if not made:  # a start from random coordinates is slower, and succeeds for more large molecules
        options.useRandomCoords = True
        made = list(rdDistGeom.EmbedMultipleConfs(shaped, count, options))
    molblocks, reason = [], "RDKit cannot embed it in 3D; its stereo may be impossible"
    for conformer in made:
        whole.RemoveAllConformers()
        whole.AddConformer(shaped.GetConformer(conformer))
        try:
            molblocks.append(write_molblock(Chem.Mol(shaped, confId=conformer), read_as=whole))
        except RecordError as error:  # RDKit's own check lets a few with the wrong stereo through
            reason = f"RDKit embeds it, but {error}"
    if not molblocks:
        raise RecordError(reason)
    parent = zlib.crc32(Chem.MolToSmiles(mol).encode())
    return [
        with_header_line(molblock, 2, f"molbag conformer {number} of {parent:08x}")
        for number, molblock in enumerate(molblocks, 1)
    ]
