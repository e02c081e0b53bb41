"""3D conformers from RDKit's ETKDG, and the note by which those of one molecule know each other."""

from __future__ import annotations

import re
import zlib
from typing import NamedTuple

from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from ..errors import RecordError
from .cages import fixed_by_a_carbon
from .chain_geometry import twist_chains
from .molblock_writing import with_header_line, write_molblock
from .molecules import Molecule
from .stereo import CENTRE, atoms_of, is_conjugated_nitrogen, marks_of

NOTE = re.compile(rb"[^\n]*\n[^\n]*\nmolbag conformer (?P<number>\d{1,9}) of (?P<parent>[0-9a-f]{8})")
"""Matches the start of a molblock from `embed`. In the comment line it survives any SD file, whatever the titles."""


_MOST_STEPS = 10_000


class Conformer(NamedTuple):
    molblock: str
    """With all hydrogens and no title."""
    energy: float | None
    """By MMFF94 in kcal/mol, if it has been minimised."""


def embed(mol: Molecule, count: int, seed: int, min_rmsd: float, minimize: bool = False) -> list[Conformer]:
    """Up to `count` of them."""
    if not mol.GetNumAtoms():
        raise RecordError("it has no atoms")
    if len(Chem.GetMolFrags(mol)) > 1:  # RDKit would put them on top of each other
        advice = "put the `standardize` stage first, with `largest_fragment` for mixtures"
        raise RecordError(f"it has several fragments, which have no one shape; {advice}")
    whole = Chem.AddHs(mol)
    if minimize and not rdForceFieldHelpers.MMFFHasAllMoleculeParams(whole):
        raise RecordError("MMFF94 has no parameters for some of its atoms")
    _free_cage_nitrogens(whole)
    model = _with_nitrogens_held(whole)
    options = rdDistGeom.ETKDGv3()
    options.randomSeed, options.pruneRmsThresh = seed, min_rmsd or -1
    # A start from random coordinates is slower, and succeeds for more large molecules. RDKit's check of the centres
    # fails the flat bridgeheads of a bicyclo[1.1.1]pentane, and the writer has a check of its own.
    for options.useRandomCoords, options.enforceChirality in (False, True), (True, True), (False, False):
        if made := list(rdDistGeom.EmbedMultipleConfs(model, count, options)):
            break
    whole.RemoveAllConformers()
    for conformer in model.GetConformers():
        own = Chem.Conformer(whole.GetNumAtoms())
        own.SetPositions(conformer.GetPositions()[: whole.GetNumAtoms()])
        own.SetId(conformer.GetId())
        whole.AddConformer(own)
    twist_chains(whole)
    written, reason = [], "RDKit cannot embed it in 3D; its stereo may be impossible"
    for conformer in made:
        try:
            shaped = Chem.Mol(whole, confId=conformer)
            energy = _minimize(shaped) if minimize else None
            written.append((write_molblock(shaped), energy))
        except RecordError as error:  # RDKit's own check lets a few with the wrong stereo through
            reason = f"RDKit embeds it, but {error}" if options.enforceChirality else reason
    if not written:
        raise RecordError(reason)
    parent = zlib.crc32(Chem.MolToSmiles(mol).encode())
    return [
        Conformer(with_header_line(molblock, 2, f"molbag conformer {number} of {parent:08x}"), energy)
        for number, (molblock, energy) in enumerate(written, 1)
    ]


def _minimize(mol: Molecule) -> float:
    """Moves the atoms of its one conformer, and returns the energy."""
    model = Chem.Mol(mol)  # MMFF94 gives the molecule an aromaticity of its own
    ((is_unfinished, energy),) = rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(model, maxIters=_MOST_STEPS)
    if is_unfinished:
        raise RecordError(f"MMFF94 finds no minimum in {_MOST_STEPS:,} steps")
    mol.GetConformer().SetPositions(model.GetConformer().GetPositions())
    return float(energy)


def _free_cage_nitrogens(mol: Molecule) -> None:
    """Toolkits spell the one of quinine opposite ways, and a carbon gives its hand."""
    for index in fixed_by_a_carbon(mol, [mark.middle for mark in marks_of(mol) if mark.kind == CENTRE]):
        if (atom := mol.GetAtomWithIdx(index)).GetSymbol() == "N" and atom.GetDegree() == 3:
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)


def _with_nitrogens_held(mol: Molecule) -> Molecule:
    """A copy to embed, with a proton on each marked nitrogen that RDKit would flatten. The protons come last."""
    model = Chem.RWMol(mol)
    for atom in [atom for atom in atoms_of(model) if atom.GetChiralTag() and is_conjugated_nitrogen(atom)]:
        atom.SetFormalCharge(1)
        model.AddBond(atom.GetIdx(), model.AddAtom(Chem.Atom(1)), Chem.BondType.SINGLE)
    if model.GetNumAtoms() > mol.GetNumAtoms():
        Chem.SanitizeMol(model)
    return model
