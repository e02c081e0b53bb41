"""The lists of the installed ChEMBL Structure Pipeline."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.resources import files

from rdkit import Chem, rdBase

LISTS = ("solvents", "salts")
_PACKAGE = "chembl_structure_pipeline"


def pipeline_version() -> str:
    with rdBase.BlockLogs():
        return str(import_module(_PACKAGE).__version__)


@cache
def listed_patterns(name: str) -> list[Chem.Mol]:
    """Of one of the lists. A component is on that if a pattern matches all its atoms and bonds."""
    with rdBase.BlockLogs():
        lines = (files(_PACKAGE) / "data" / f"{name}.smi").read_text().splitlines()
    rows = (line.strip().split("\t") for line in lines if not line.startswith("#"))
    return [Chem.MolFromSmarts(row[1]) for row in rows if len(row) == 2]


def whole_component_smarts(name: str) -> str:
    """For an atom of a component that is on one of the lists. With the degrees of all its atoms, a match is whole."""
    options = Chem.AdjustQueryParameters.NoAdjustments()
    options.adjustDegree, options.adjustDegreeFlags = True, Chem.AdjustQueryWhichFlags.ADJUST_IGNORENONE
    patterns = (Chem.AdjustQueryProperties(pattern, options) for pattern in listed_patterns(name))
    return f"[{','.join(f'$({Chem.MolToSmarts(pattern)})' for pattern in patterns)}]"


def excluded_metals() -> list[int]:
    """The pipeline does not tidy a molecule that has one, or strip its salts."""
    with rdBase.BlockLogs():
        symbols = import_module(f"{_PACKAGE}.exclude_flag").METAL_LIST
    return [Chem.GetPeriodicTable().GetAtomicNumber(symbol) for symbol in symbols]
