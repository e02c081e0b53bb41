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

from .molecules import Molecule, write_molecule

_COUNTS_SOMETHING = re.compile(r"^Num|^fr_|Count$")

_PARSE_SECONDS = 150e-6


@dataclass(frozen=True)
class Descriptor:
    function: Callable[[Molecule], Any]
    kind: type[int | float | str]
    seconds: float
    """Roughly, for a drug."""
    measure: str | None = None
    """Its name in the kernel, if the kernel knows it."""


def _qed(mol: Molecule) -> Any:
    return import_module("rdkit.Chem.QED").qed(mol)


def _scaffold(mol: Molecule) -> Any:
    return import_module(".scaffolds", __package__).scaffold_smiles(mol)


_COMMON = {
    "mw": Descriptor(rdMolDescriptors._CalcMolWt, float, 2e-6, "mw"),
    "clogp": Descriptor(lambda mol: rdMolDescriptors.CalcCrippenDescriptors(mol)[0], float, 3e-4),
    "hbd": Descriptor(rdMolDescriptors.CalcNumHBD, int, 1e-5),
    "hba": Descriptor(rdMolDescriptors.CalcNumHBA, int, 5e-5),
    "tpsa": Descriptor(rdMolDescriptors.CalcTPSA, float, 1e-5),
    "rotatable_bonds": Descriptor(rdMolDescriptors.CalcNumRotatableBonds, int, 1e-4),
    "heavy_atoms": Descriptor(Chem.Mol.GetNumHeavyAtoms, int, 2e-6, "heavy_atoms"),
    "rings": Descriptor(rdMolDescriptors.CalcNumRings, int, 2e-6, "rings"),
    "formula": Descriptor(rdMolDescriptors.CalcMolFormula, str, 5e-6, "formula"),
    "qed": Descriptor(_qed, float, 1e-3),
    "inchi": Descriptor(Chem.MolToInchi, str, 3e-4),
    "inchikey": Descriptor(Chem.MolToInchiKey, str, 3e-4),
    "canonical_smiles": Descriptor(lambda mol: write_molecule(mol, "smiles"), str, 1e-4),
    "scaffold": Descriptor(_scaffold, str, 3e-4),
    "NHOHCount": Descriptor(rdMolDescriptors.CalcNumLipinskiHBD, int, 2e-6, "nh_oh"),
    "NOCount": Descriptor(rdMolDescriptors.CalcNumLipinskiHBA, int, 2e-6, "n_o"),
}
_COMMON |= {"MolWt": _COMMON["mw"], "HeavyAtomCount": _COMMON["heavy_atoms"], "RingCount": _COMMON["rings"]}


def measured_descriptors() -> dict[str, Descriptor]:
    """By their names in the kernel."""
    return {descriptor.measure: descriptor for descriptor in _COMMON.values() if descriptor.measure}


@cache
def all_descriptors() -> dict[str, Descriptor]:
    listed = import_module("rdkit.Chem.Descriptors").descList
    return {
        name: Descriptor(function, int if _COUNTS_SOMETHING.search(name) else float, 2e-4) for name, function in listed
    } | _COMMON


def find_descriptor(name: str) -> Descriptor | None:
    """RDKit's full list is slow to import, so the common ones are tried first."""
    return _COMMON.get(name) or all_descriptors().get(name)


def is_computable(name: str) -> bool:
    return find_descriptor(name) is not None


def seconds_for(names: Iterable[str]) -> float:
    """Roughly what RDKit takes a molecule for those of the names that are computable."""
    slow = [each.seconds for each in map(find_descriptor, dict.fromkeys(names)) if each and not each.measure]
    return sum(slow, _PARSE_SECONDS) if slow else 0.0
