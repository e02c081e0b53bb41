"""The kernel's descriptors and fingerprints against RDKit's, which are asked of RDKit here."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from kernel.differential import Outcome, read
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import Descriptors, MACCSkeys, rdMolDescriptors
from rdkit.Chem import rdFingerprintGenerator as generators

from molbag import kernel
from molbag.chem.fingerprints import Fingerprinter
from molbag.kernel.fingerprints.operations import FingerprintBits, FingerprintCounts
from molbag.kernel.operations import Column, Operation
from molbag.records.batch import Notation, Spans

Expected = list[dict[str, Any] | None]
"""By record, RDKit's value for each column. None if it refuses the record."""


class Check(NamedTuple):
    operation: Operation
    expected: Callable[[Chem.Mol], Any]


def _digest(value: str | np.ndarray) -> int:
    """A million fingerprints can then be kept."""
    return zlib.crc32(value.encode() if isinstance(value, str) else value.tobytes())


def bits(generate: Callable[[Chem.Mol], Any], *settings: Any) -> Check:
    return Check(
        FingerprintBits(Fingerprinter(*settings)), lambda mol: _digest(DataStructs.BitVectToFPSText(generate(mol)))
    )


def counts(generator: Any, *settings: Any) -> Check:
    def expected(mol: Chem.Mol) -> int:
        return _digest(np.array(sorted(generator.GetCountFingerprint(mol).GetNonzeroElements().items()), np.int32))

    return Check(FingerprintCounts(Fingerprinter(*settings)), expected)


_RINGS = [
    f"Num{kind}{rings}"
    for kind in ("Aromatic", "Aliphatic", "Saturated")
    for rings in ("Rings", "Carbocycles", "Heterocycles")
]
_NAMED_BY_RDKIT = """MolWt ExactMolWt HeavyAtomCount NumHeteroatoms FractionCSP3 NOCount NHOHCount NumHDonors
    NumHAcceptors NumRotatableBonds TPSA MolLogP MolMR qed RingCount NumHeterocycles NumAtomStereoCenters
    NumUnspecifiedAtomStereoCenters"""
_MORGAN, _PAIRS = generators.GetMorganGenerator, generators.GetAtomPairGenerator

CHECKS = {
    **{name: Check(Column.named(name), getattr(Descriptors, name)) for name in (*_NAMED_BY_RDKIT.split(), *_RINGS)},
    "formal_charge": Check(Column.named("formal_charge"), Chem.GetFormalCharge),
    "stated_stereocentres": Check(
        Column.named("stated_stereocentres"),
        lambda mol: sum(atom.HasProp("_CIPCode") for atom in mol.GetAtoms()),
    ),
    "formula": Check(Column.named("formula"), rdMolDescriptors.CalcMolFormula),
    "morgan": bits(_MORGAN(radius=2, fpSize=2048).GetFingerprint, "morgan", 2048, 2),
    "morgan counts": counts(_MORGAN(radius=4, fpSize=65521), "morgan", 65521, 4),
    "maccs": bits(MACCSkeys.GenMACCSKeys, "maccs"),
    "atom pairs": bits(_PAIRS(fpSize=8190).GetFingerprint, "atom_pairs", 8190),
    "paths": bits(generators.GetRDKitFPGenerator(fpSize=65536).GetFingerprint, "rdkit", 65536),
}


def kernel_values(texts: Sequence[str], notation: Notation, operations: Iterable[Operation]) -> list[list[Any]]:
    """By operation, in one call. None stands for a deferral."""
    operations = list(operations)
    scan, columns = kernel.load().scanner(notation, operations).scan(Spans.from_texts(texts)), []
    for operation in operations:
        findings = scan.findings(operation)
        if isinstance(operation, FingerprintCounts):
            edges, entries = findings.result
            values = [_digest(entries[start:end]) for start, end in pairwise(edges)]
        else:
            values = findings.result.to_pylist()
            values = list(map(_digest, values)) if isinstance(operation, FingerprintBits) else values
        columns.append(
            [None if deferred else value for value, deferred in zip(values, findings.undecided, strict=True)]
        )
    return columns


def rdkit_values(texts: Sequence[str], notation: Notation, checks: dict[str, Check] = CHECKS) -> Expected:
    """Paths are left out where the kernel defers them, since RDKit can take hours over a cage."""
    slow = {name: kernel_values(texts, notation, [checks[name].operation])[0] for name in checks if "paths" in name}

    def values(row: int, mol: Chem.Mol) -> dict[str, Any]:
        wanted = (name for name in checks if name not in slow or slow[name][row] is not None)
        return {name: _value_or_error(checks[name].expected, mol) for name in wanted}

    with rdBase.BlockLogs():
        return [values(row, mol) if (mol := read(text, notation)) else None for row, text in enumerate(texts)]


def _value_or_error(compute: Callable[[Chem.Mol], Any], mol: Chem.Mol) -> Any:
    try:
        return compute(mol)
    except (RuntimeError, ValueError, IndexError) as error:
        return repr(error)


def compare_columns(
    texts: Sequence[str], notation: Notation, checks: dict[str, Check] = CHECKS, expected: Expected | None = None
) -> Outcome:
    """Each column alone, where it perceives least, and all in one call. Counts pairs of a record and a column."""
    expected, outcome = expected or rdkit_values(texts, notation, checks), Outcome()
    together = kernel_values(texts, notation, (check.operation for check in checks.values()))
    for (name, check), among_others in zip(checks.items(), together, strict=True):
        (alone,) = kernel_values(texts, notation, [check.operation])
        for text, known, *found in zip(texts, expected, alone, among_others, strict=True):
            outcome.valid += known is not None
            outcome.decided += found[0] is not None
            wanted = known.get(name) if known else "a refusal"
            if wrong := [value for value in found if value is not None and repr(value) != repr(wanted)]:
                outcome.differences.append(f"{name} is {wanted!r}, not {wrong[0]!r}: {text!r}")
    return outcome
