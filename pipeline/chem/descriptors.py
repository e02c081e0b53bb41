"""What RDKit can compute of one molecule, by name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from .molecules import PARSE_SECONDS, Molecule, write_molecule

_COUNTS_SOMETHING = re.compile(r"^Num|^fr_|Count$")


@dataclass(frozen=True)
class Descriptor:
    name: str
    """One that has several names has the same here under each."""
    function: Callable[[Molecule], Any]
    kind: type[int | float | str]
    seconds: float
    """Roughly, for a drug."""


def _qed(mol: Molecule) -> Any:
    return import_module("rdkit.Chem.QED").qed(mol)


def _scaffold(mol: Molecule) -> Any:
    return import_module(".scaffolds", __package__).scaffold_smiles(mol)


def _generic_scaffold(mol: Molecule) -> Any:
    return import_module(".scaffolds", __package__).generic_scaffold_smiles(mol)


def _stated_stereocentres(mol: Molecule) -> Any:
    return rdMolDescriptors.CalcNumAtomStereoCenters(mol) - rdMolDescriptors.CalcNumUnspecifiedAtomStereoCenters(mol)


_RING_COUNTS = [
    "NumHeterocycles",
    *(
        f"Num{kind}{rings}"
        for kind in ("Aromatic", "Aliphatic", "Saturated")
        for rings in ("Rings", "Carbocycles", "Heterocycles")
    ),
]
_COMMON = {
    descriptor.name: descriptor
    for descriptor in (
        Descriptor("mw", rdMolDescriptors._CalcMolWt, float, 2e-6),
        Descriptor("clogp", lambda mol: rdMolDescriptors.CalcCrippenDescriptors(mol)[0], float, 3e-4),
        Descriptor("hbd", rdMolDescriptors.CalcNumHBD, int, 1e-5),
        Descriptor("hba", rdMolDescriptors.CalcNumHBA, int, 5e-5),
        Descriptor("tpsa", rdMolDescriptors.CalcTPSA, float, 1e-5),
        Descriptor("rotatable_bonds", rdMolDescriptors.CalcNumRotatableBonds, int, 1e-4),
        Descriptor("heavy_atoms", Chem.Mol.GetNumHeavyAtoms, int, 2e-6),
        Descriptor("formal_charge", Chem.GetFormalCharge, int, 2e-6),
        Descriptor("rings", rdMolDescriptors.CalcNumRings, int, 2e-6),
        Descriptor("formula", rdMolDescriptors.CalcMolFormula, str, 5e-6),
        Descriptor("qed", _qed, float, 1e-3),
        Descriptor("inchi", Chem.MolToInchi, str, 3e-4),
        Descriptor("inchikey", Chem.MolToInchiKey, str, 3e-4),
        Descriptor("canonical_smiles", lambda mol: write_molecule(mol, "smiles"), str, 1e-4),
        Descriptor("scaffold", _scaffold, str, 3e-4),
        Descriptor("generic_scaffold", _generic_scaffold, str, 5e-4),
        Descriptor("stated_stereocentres", _stated_stereocentres, int, 2e-6),
        Descriptor("unstated_stereocentres", rdMolDescriptors.CalcNumUnspecifiedAtomStereoCenters, int, 2e-6),
        Descriptor("NumAtomStereoCenters", rdMolDescriptors.CalcNumAtomStereoCenters, int, 2e-6),
        Descriptor("NHOHCount", rdMolDescriptors.CalcNumLipinskiHBD, int, 2e-6),
        Descriptor("NOCount", rdMolDescriptors.CalcNumLipinskiHBA, int, 2e-6),
        Descriptor("MolMR", lambda mol: rdMolDescriptors.CalcCrippenDescriptors(mol)[1], float, 3e-4),
        Descriptor("ExactMolWt", rdMolDescriptors.CalcExactMolWt, float, 2e-6),
        Descriptor("FractionCSP3", rdMolDescriptors.CalcFractionCSP3, float, 2e-6),
        Descriptor("NumHeteroatoms", rdMolDescriptors.CalcNumHeteroatoms, int, 1e-5),
        *(Descriptor(name, getattr(rdMolDescriptors, f"Calc{name}"), int, 2e-6) for name in _RING_COUNTS),
    )
}
_RDKIT_NAMES = {
    "MolWt": "mw",
    "MolLogP": "clogp",
    "NumHDonors": "hbd",
    "NumHAcceptors": "hba",
    "TPSA": "tpsa",
    "NumRotatableBonds": "rotatable_bonds",
    "HeavyAtomCount": "heavy_atoms",
    "RingCount": "rings",
    "NumUnspecifiedAtomStereoCenters": "unstated_stereocentres",
}
_COMMON |= {name: _COMMON[own_name] for name, own_name in _RDKIT_NAMES.items()}


def listed_by_rdkit() -> dict[str, Callable[[Molecule], Any]]:
    """Those of `CalcMolDescriptors`, in its order."""
    return dict(import_module("rdkit.Chem.Descriptors").descList)


@cache
def all_descriptors() -> dict[str, Descriptor]:
    return {
        name: Descriptor(name, function, int if _COUNTS_SOMETHING.search(name) else float, 2e-4)
        for name, function in listed_by_rdkit().items()
    } | _COMMON


def common_descriptor(name: str) -> Descriptor | None:
    return _COMMON.get(name)


def find_descriptor(name: str) -> Descriptor | None:
    """RDKit's full list is slow to import, so the common ones are tried first."""
    return common_descriptor(name) or all_descriptors().get(name)


def is_computable(name: str) -> bool:
    return find_descriptor(name) is not None


def depends_on_stereo(name: str) -> bool:
    """The texts that spell a structure, the counts of centres, and the spacial score."""
    found = find_descriptor(name)
    return bool(found and (found.kind is str or "stereo" in name.lower() or name == "SPS") and name != "formula")


def seconds_for(names: Iterable[str]) -> float:
    """Roughly what RDKit takes a molecule for those of the names that are computable."""
    slow = [each.seconds for each in map(find_descriptor, dict.fromkeys(names)) if each]
    return sum(slow, PARSE_SECONDS) if slow else 0.0
