"""The patterns by which the installed RDKit defines Crippen's atom types, QED and the MACCS keys."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from rdkit import RDConfig

from .layout import CRIPPEN_TYPES, QED_ALERTS

# RDKit's file has the paper's spelling of two types of hydrogen. Its compiled table also rules out aromatic atoms.
_AS_COMPILED = {"[#1]O[!C;!N;!O;!S]": "[#1]O[!#6;!#7;!#8;!#16]", "[#1][!C;!N;!O]": "[#1][!#6;!#7;!#8]"}
_NO_PATTERN = "?"


class CrippenType(NamedTuple):
    smarts: str
    """Its first atom is the one that gets the type."""
    logp: float
    molar_refractivity: float


class MaccsKey(NamedTuple):
    bit: int
    smarts: str
    least: int
    """How many matches set the bit."""


def crippen_types() -> list[CrippenType]:
    """An atom has the first that it matches."""
    lines = Path(RDConfig.RDDataDir, "Crippen.txt").read_text().splitlines()
    rows = (line.split("\t") for line in lines if line.strip() and not line.startswith("#"))
    return [
        CrippenType(_AS_COMPILED.get(smarts, smarts), float(logp), float(refractivity or 0))
        for _, smarts, logp, refractivity, *_ in rows
    ]


def maccs_keys() -> list[MaccsKey]:
    """Some bits have several, of which any sets it."""
    keys = sorted(import_module("rdkit.Chem.MACCSkeys").smartsPatts.items())
    listed = (MaccsKey(bit, smarts, more_than + 1) for bit, (smarts, more_than) in keys if smarts != _NO_PATTERN)
    return [part for key in listed for part in _alternatives(key)]


def _alternatives(key: MaccsKey) -> list[MaccsKey]:
    """The parts of `[$(A),$(B)]` are matched sooner as queries of their own, each from its rarest atom."""
    if not key.smarts.startswith("[$("):
        return [key]
    parts = key.smarts.removeprefix("[$(").removesuffix(")]").split("),$(")
    if key.least == 1:
        return [key._replace(smarts=part) for part in parts]
    chain, ring = parts  # the one such key that wants two atoms: the chain has one at each end
    return [MaccsKey(key.bit, chain, 1), key._replace(smarts=f"[$({ring})]")]


def smarts_of(which: int) -> list[str]:
    if which == CRIPPEN_TYPES:
        return [f"[$({each.smarts})]" for each in crippen_types()]
    if which == QED_ALERTS:
        return list(import_module("rdkit.Chem.QED").StructuralAlertSmarts)
    return [key.smarts for key in maccs_keys()]
