"""RDKit's fingerprints. As bytes, bit `n` is bit `n % 8` of byte `n // 8`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rdkit import DataStructs
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors

from .molecules import RDKIT_VERSION, Molecule

Metric = Literal["tanimoto", "dice", "cosine"]
Words = NDArray[np.uint64]
"""A row for each fingerprint."""
Scores = NDArray[np.float64]

# Numerator and denominator, from the bits in common and the bits in each.
_METRICS: dict[Metric, Callable[[Scores, Scores, Scores], tuple[Scores, Scores]]] = {
    "tanimoto": lambda both, one, other: (both, one + other - both),
    "dice": lambda both, one, other: (2 * both, one + other),
    "cosine": lambda both, one, other: (both, np.sqrt(one * other)),
}
_MACCS_BITS = 167  # key `n` is bit `n`, so bit 0 is never set
_SECONDS = {"morgan": 5e-5, "atom_pairs": 2e-4, "rdkit": 1.5e-3, "maccs": 1e-3}


@dataclass(frozen=True)
class Fingerprinter:
    kind: str
    """morgan, atom_pairs, rdkit or maccs."""
    size: int = 2048
    radius: int = 2
    chirality: bool = False

    @property
    def bits(self) -> int:
        return _MACCS_BITS if self.kind == "maccs" else self.size

    @property
    def byte_count(self) -> int:
        return -(-self.bits // 8)

    @property
    def word_count(self) -> int:
        return -(-self.bits // 64)

    @property
    def seconds(self) -> float:
        """Roughly, for a drug."""
        return _SECONDS[self.kind]

    def __call__(self, mol: Molecule) -> bytes:
        if self.kind == "maccs":
            return bytes(DataStructs.BitVectToBinaryText(rdMolDescriptors.GetMACCSKeysFingerprint(mol)))
        return bytes(DataStructs.BitVectToBinaryText(self._generator().GetFingerprint(mol)))

    def hex(self, mol: Molecule) -> str:
        return self(mol).hex()

    def counts(self, mol: Molecule) -> list[tuple[int, int]]:
        """Each index that has a count, in ascending order, with that count."""
        return sorted(self._generator().GetCountFingerprint(mol).GetNonzeroElements().items())

    def _generator(self) -> Any:
        return _generator(self.kind, self.size, self.radius, self.chirality)

    def description(self) -> dict[str, str]:
        """The metadata of an FPS file, with chemfp's name for the type where its bits are the same."""
        types = {
            "morgan": f"RDKit-Morgan/1 radius={self.radius} fpSize={self.size} useFeatures=0 "
            f"useChirality={self.chirality:d} useBondTypes=1",
            "atom_pairs": f"RDKit-AtomPairGenerator/1 fpSize={self.size} maxDistance=30 countSimulation=1",
            "rdkit": f"RDKit-Fingerprint/2 minPath=1 maxPath=7 fpSize={self.size} nBitsPerHash=2 useHs=1",
            "maccs": "RDKit-MACCS167/1",
        }
        return {"num_bits": str(self.bits), "type": types[self.kind], "software": f"RDKit/{RDKIT_VERSION}"}


MORGAN = Fingerprinter("morgan")
"""The default, and the one that an index stores."""


@cache  # RDKit's generators cannot be pickled, so each process makes its own
def _generator(kind: str, size: int, radius: int, chirality: bool) -> Any:
    if kind == "morgan":
        return rdFingerprintGenerator.GetMorganGenerator(radius=radius, fpSize=size, includeChirality=chirality)
    if kind == "atom_pairs":
        return rdFingerprintGenerator.GetAtomPairGenerator(fpSize=size)
    return rdFingerprintGenerator.GetRDKitFPGenerator(fpSize=size)


def as_words(fingerprints: Sequence[bytes], byte_count: int) -> Words:
    padded = byte_count + -byte_count % 8
    data = b"".join(fingerprint.ljust(padded, b"\0") for fingerprint in fingerprints)
    return np.frombuffer(data, np.uint64).reshape(len(fingerprints), padded // 8)


def bit_counts(words: Words) -> NDArray[np.float64]:
    return np.asarray(np.bitwise_count(words).sum(axis=1), float)


def scores_of(metric: Metric, words: Words, queries: Words) -> Scores:
    """By fingerprint and query, in the very arithmetic that RDKit uses."""
    shared = np.zeros((len(words), len(queries)), np.uint32)
    for own, others in zip(words.T, queries.T, strict=True):
        shared += np.bitwise_count(own[:, None] & others)
    return scores_from_counts(metric, shared, bit_counts(words)[:, None], bit_counts(queries))


def scores_from_counts(metric: Metric, shared: ArrayLike, one: ArrayLike, other: ArrayLike) -> Scores:
    above, below = _METRICS[metric](*(np.asarray(counts, float) for counts in (shared, one, other)))
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
