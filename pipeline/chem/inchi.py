"""Molecules from InChI."""

import re

from rdkit import Chem

from ..errors import RecordError
from .molecules import Molecule, quietly

_GROUPS = {"2": Chem.StereoGroupType.STEREO_OR, "3": Chem.StereoGroupType.STEREO_AND}
_STEREO_TYPE = re.compile(r"/s([23])")
_DOUBLE_BONDS = re.compile(r"/b[^/]*")
_AFTER_CONSTITUTION = re.compile(r"/[btmsifr].*")
_SMALLEST_STEREO_RING = 8


def read_inchi(inchi: str) -> Molecule:
    """RDKit's reading, if that has the same InChI: some lose a charge or a stereocentre on the way."""
    mol = quietly(lambda: Chem.MolFromInchi(inchi, logLevel=None))
    if mol is None:
        raise RecordError("RDKit cannot read the InChI")
    again = quietly(lambda: Chem.MolToInchi(mol, logLevel=None))
    if _comparable(again, inchi, mol) != _comparable(inchi, inchi, mol):
        raise RecordError("the molecule that RDKit makes of the InChI has another InChI")
    return _with_group(mol, _GROUPS[kind[1]]) if (kind := _STEREO_TYPE.search(inchi)) else mol


def _comparable(inchi: str, given: str, mol: Molecule) -> str:
    layers = inchi.partition("/")[2]
    if not given.startswith("InChI=1S/"):  # its other layers depend on options that it does not state
        return _AFTER_CONSTITUTION.sub("", layers)
    # InChI gives the bonds of a porphyrin a geometry, and RDKit calls them aromatic.
    return _DOUBLE_BONDS.sub("", layers) if "/b" in given and _has_aromatic_macrocycle(mol) else layers


def _has_aromatic_macrocycle(mol: Molecule) -> bool:
    rings = (ring for ring in mol.GetRingInfo().BondRings() if len(ring) >= _SMALLEST_STEREO_RING)
    return any(mol.GetBondWithIdx(bond).GetIsAromatic() for ring in rings for bond in ring)


def _with_group(mol: Molecule, kind: Chem.StereoGroupType) -> Molecule:
    """RDKit reads relative and racemic stereo as absolute."""
    grouped = Chem.RWMol(mol)
    centres = [atom.GetIdx() for atom in mol.GetAtoms() if atom.GetChiralTag() != Chem.ChiralType.CHI_UNSPECIFIED]
    grouped.SetStereoGroups([Chem.CreateStereoGroup(kind, grouped, centres)] if centres else [])
    return grouped.GetMol()
