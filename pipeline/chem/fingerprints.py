"""RDKit's bit fingerprints, as bytes in which bit `n` is bit `n % 8` of byte `n // 8`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from rdkit import DataStructs
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from .molecules import RDKIT_VERSION, Molecule

_MACCS_BITS = 167  # key `n` is bit `n`, so bit 0 is never set


@dataclass(frozen=True)
class Fingerprinter:
    kind: Literal["morgan", "rdkit", "maccs"]
    size: int
    radius: int
    chirality: bool

    @property
    def bits(self) -> int:
        return _MACCS_BITS if self.kind == "maccs" else self.size

    @cached_property
    def _generate(self) -> Callable[[Molecule], Any]:
        return _generator(self)

    def __call__(self, mol: Molecule) -> bytes:
        return bytes(DataStructs.BitVectToBinaryText(self._generate(mol)))

    def description(self) -> dict[str, str]:
        """The metadata of an FPS file, with chemfp's name for the type where its bits are the same."""
        types = {
            "morgan": f"RDKit-Morgan/1 radius={self.radius} fpSize={self.size} useFeatures=0 "
            f"useChirality={self.chirality:d} useBondTypes=1",
            "rdkit": f"RDKit-Fingerprint/2 minPath=1 maxPath=7 fpSize={self.size} nBitsPerHash=2 useHs=1",
            "maccs": "RDKit-MACCS167/1",
        }
        return {"num_bits": str(self.bits), "type": types[self.kind], "software": f"RDKit/{RDKIT_VERSION}"}


@cache  # RDKit's generators cannot be pickled, so each process makes its own
def _generator(wanted: Fingerprinter) -> Callable[[Molecule], Any]:
    generate: Callable[[Molecule], Any]
    if wanted.kind == "morgan":
        generate = rdFingerprintGenerator.GetMorganGenerator(
            radius=wanted.radius, fpSize=wanted.size, includeChirality=wanted.chirality
        ).GetFingerprint
    elif wanted.kind == "rdkit":
        generate = rdFingerprintGenerator.GetRDKitFPGenerator(fpSize=wanted.size).GetFingerprint
    else:
        generate = rdMolDescriptors.GetMACCSKeysFingerprint
    return generate
